package testenv

import (
	"crypto/tls"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file starts stores as they are run in production: replicated, and over TLS.

// Peer is a server of a ZooKeeper ensemble.
type Peer struct {
	*Server
	// SecureAddr takes TLS from clients that show a certificate.
	SecureAddr string
}

// Leads reports whether it is the ensemble's leader.
func (p Peer) Leads() bool { return p.exchange("srvr", "Mode: leader", 5*time.Second) == nil }

// Ensemble starts three ZooKeeper servers, and waits until they have a leader.
func Ensemble(t T, a Authority) []Peer {
	t.Helper()
	java := program(t, "zookeeper", "java")
	jars := []string{"zookeeper", "slf4j-simple", "netty-codec", "netty-resolver", "netty-transport-native-unix-common"}
	shared := []string{
		// A follower may be 20 s late, as it can be on a busy machine.
		"tickTime=200", "initLimit=300", "syncLimit=100", "maxSessionTimeout=60000", "maxClientCnxns=0", "forceSync=no", "preAllocSize=1024",
		"admin.enableServer=false", "4lw.commands.whitelist=ruok,srvr", "clientPortAddress=127.0.0.1", "secureClientPortAddress=127.0.0.1",
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + a.bundle, "ssl.trustStore.location=" + a.CAFile,
	}
	peers := make([]Peer, 3)
	for i := range peers {
		shared = append(shared, fmt.Sprintf("server.%d=127.0.0.1:%d:%d", i+1, FreePort(t), FreePort(t)))
	}
	for i := range peers {
		securePort := FreePort(t)
		peers[i] = Peer{SecureAddr: loopback(securePort), Server: newServer(t, recipe{
			name:    "ZooKeeper",
			prepare: func(s *Server) { write(t, s.data(), "myid", []byte(strconv.Itoa(i+1))) },
			command: func(s *Server) *exec.Cmd {
				own := []string{"dataDir=" + s.data(), "clientPort=" + strconv.Itoa(s.port), "secureClientPort=" + strconv.Itoa(securePort)}
				return exec.Command(java, "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
					"-cp", "/usr/share/java/"+strings.Join(jars, ".jar:/usr/share/java/")+".jar",
					"org.apache.zookeeper.server.quorum.QuorumPeerMain", writeLines(t, s.dir, "zoo.cfg", shared, own))
			},
			ready: func(s *Server) error { return s.exchange("ruok", "imok", time.Second) },
		})}
	}
	for _, p := range peers {
		Eventually(t, startTimeout, func() error { return p.exchange("srvr", "Mode:", time.Second) })
	}
	return peers
}

func writeLines(t T, dir, name string, lines ...[]string) (path string) {
	t.Helper()
	return write(t, dir, name, []byte(strings.Join(slices.Concat(lines...), "\n")+"\n"))
}

// SecureRedis starts a Redis that speaks only TLS, to clients that show a certificate. lines
// are added to its configuration; one that begins with "sentinel" makes it a Sentinel.
func SecureRedis(t T, a Authority, lines ...string) *Server {
	t.Helper()
	server := program(t, "redis-server", "redis-server")
	return newServer(t, recipe{
		name: "Redis",
		command: func(s *Server) *exec.Cmd {
			own := []string{
				"bind 127.0.0.1", "port 0", "tls-port " + strconv.Itoa(s.port), "dir " + s.data(), "tls-replication yes",
				"tls-ca-cert-file " + a.CAFile, "tls-cert-file " + a.CertFile, "tls-key-file " + a.KeyFile,
			}
			if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "sentinel ") }) {
				return exec.Command(server, writeLines(t, s.dir, "redis.conf", own, lines), "--sentinel")
			}
			return exec.Command(server, writeLines(t, s.dir, "redis.conf", own, []string{`save ""`, "repl-diskless-sync-delay 0"}, lines))
		},
		ready: func(s *Server) error {
			conn, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Second}, "tcp", s.Addr, a.Client)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	})
}

// RequireTLS restarts a MariaDB server so that it takes nothing but TLS over TCP.
func (s *Server) RequireTLS(a Authority) {
	s.t.Helper()
	plain := s.recipe.command
	s.recipe.command = func(s *Server) *exec.Cmd {
		cmd := plain(s)
		cmd.Args = append(cmd.Args, "--require-secure-transport=ON", "--ssl-ca="+a.CAFile, "--ssl-cert="+a.CertFile, "--ssl-key="+a.KeyFile)
		return cmd
	}
	s.Restart()
}

// SQL runs statements on a MariaDB server as its root user.
func (s *Server) SQL(statements string) {
	s.t.Helper()
	if err := s.sql(statements); err != nil {
		s.t.Fatalf("%s on %s: %v", s.recipe.name, s.Addr, err)
	}
}
