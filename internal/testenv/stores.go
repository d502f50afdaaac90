package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ZooKeeper starts a ZooKeeper server. It grants session timeouts from 400 ms to
// 60 s, and expires a session up to 200 ms late.
func ZooKeeper(t T) *Server {
	t.Helper()
	jars := []string{"/usr/share/java/zookeeper.jar", "/usr/share/java/slf4j-simple.jar"}
	for _, jar := range jars {
		if _, err := os.Stat(jar); err != nil {
			missing(t, jar, "zookeeper")
		}
	}
	java := program(t, "zookeeper", "java")
	return newServer(t, recipe{
		name: "ZooKeeper",
		command: func(s *Server) *exec.Cmd {
			config := filepath.Join(s.dir, "zoo.cfg")
			text := strings.Join([]string{
				"tickTime=200", "maxSessionTimeout=60000", "maxClientCnxns=0",
				"dataDir=" + s.data(), "forceSync=no", "preAllocSize=1024",
				"clientPortAddress=127.0.0.1", "clientPort=" + strconv.Itoa(s.port),
				"admin.enableServer=false", "4lw.commands.whitelist=ruok,srvr", "",
			}, "\n")
			if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
				t.Fatalf("ZooKeeper: %v", err)
			}
			return exec.Command(java, "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
				"-cp", strings.Join(jars, ":"), "org.apache.zookeeper.server.ZooKeeperServerMain", config)
		},
		ready: func(s *Server) error { return s.exchange("srvr", "Mode:", time.Second) },
	})
}

// Redis starts a Redis server. It writes a snapshot only when it is stopped or told to.
func Redis(t T) *Server {
	t.Helper()
	server := program(t, "redis-server", "redis-server")
	return newServer(t, recipe{
		name: "Redis",
		command: func(s *Server) *exec.Cmd {
			return exec.Command(server, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.port),
				"--dir", s.data(), "--save", "", "--appendonly", "no")
		},
		ready: func(s *Server) error { return s.exchange("PING\r\nQUIT\r\n", "+PONG", time.Second) },
		flush: func(s *Server) error { return s.exchange("SAVE\r\nQUIT\r\n", "+OK\r\n+OK", time.Minute) },
	})
}

// MariaDB starts a MariaDB server whose root user has no password.
func MariaDB(t T) *Server {
	t.Helper()
	install := program(t, "mariadb-server", "mariadb-install-db")
	server := program(t, "mariadb-server", "mariadbd")
	options := func(s *Server, more ...string) []string {
		// Servers that share a tmpdir delete each other's temporary tables at start.
		all := []string{"--no-defaults", "--datadir=" + s.data(), "--tmpdir=" + s.dir, "--innodb-log-file-size=8M"}
		if os.Geteuid() == 0 {
			all = append(all, "--user=root")
		}
		return append(all, more...)
	}
	return newServer(t, recipe{
		name: "MariaDB",
		prepare: func(s *Server) {
			cmd := exec.Command(install, options(s, "--auth-root-authentication-method=normal", "--skip-test-db")...)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("mariadb-install-db: %v\n%s", err, out)
			}
		},
		command: func(s *Server) *exec.Cmd {
			return exec.Command(server, options(s, "--socket="+s.socket(), "--pid-file="+filepath.Join(s.dir, "pid"),
				"--bind-address=127.0.0.1", "--port="+strconv.Itoa(s.port), "--character-set-server=utf8mb4")...)
		},
		ready: func(s *Server) error { return s.sql("select 1") },
	})
}

// Database creates a database on a MariaDB server, unless it exists, and returns its DSN.
func (s *Server) Database(name string) (dsn string) {
	s.t.Helper()
	if err := s.sql("create database if not exists `" + strings.ReplaceAll(name, "`", "``") + "`"); err != nil {
		s.t.Fatalf("%s on %s: create database %q: %v", s.recipe.name, s.Addr, name, err)
	}
	return fmt.Sprintf("root@tcp(%s)/%s", s.Addr, name)
}

func (s *Server) socket() string { return filepath.Join(s.dir, "s.sock") }

func (s *Server) sql(statement string) error {
	s.t.Helper()
	client := program(s.t, "mariadb-server", "mariadb")
	out, err := exec.Command(client, "--no-defaults", "--protocol=socket", "-uroot", "-S", s.socket(), "-e", statement).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
