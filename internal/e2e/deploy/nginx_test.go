//go:build deploy

package deploy

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// The nodes listen only on their private addresses, so whatever reaches one came through nginx.
func TestDeployNginxCarriesEveryHop(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	public := s.address()
	origin := "https://" + public + ":8443" // 443 needs root
	cert := testenv.WriteCertificate(t, dir, net.ParseIP(public))
	here := s.etc("nginx/cluster.yaml", public, "//play.example.com", "//"+public+":8443", `"10.0.0.1"`, `"127.0.0.1"`,
		"listen 443", "listen "+public+":8443", "listen ", "listen "+public+":",
		"/etc/letsencrypt/live/play.example.com/fullchain.pem", cert.CertFile, "/etc/letsencrypt/live/play.example.com/privkey.pem", cert.KeyFile,
		"user www-data;", "", "worker_rlimit_nofile 65536;", "", "/run/", dir+"/", "/var/log/nginx/", dir+"/",
		"\nhttp {", "\nhttp { client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;")
	write(t, filepath.Join(dir, "nginx.conf"), here.Replace(read(t, rig.Config(t, "nginx/nginx.conf"))))
	nginx := []string{"-p", dir, "-e", "stderr", "-c", filepath.Join(dir, "nginx.conf")}
	must(run(exec.Command(testenv.DeployTool(t, "nginx"), append(nginx, "-t")...)))(t)
	testenv.Spawn(t, exec.Command(testenv.DeployTool(t, "nginx"), append(nginx, "-g", "daemon off; master_process off;")...))

	var nodes []*rig.Process
	for _, line := range []string{
		"battle --set node.bind=10.0.0.21",
		"battle --set node.bind=10.0.0.22 --set battle.port=7301 --set battle.udp_port=7301 --set battle.http_port=7381",
		"lobby --set node.bind=10.0.0.11",
		"lobby --set node.bind=10.0.0.12 --set lobby.port=7201 --set lobby.http_port=7281",
		"login playermgr battlemgr --set node.bind=10.0.0.11", // those of 10.0.0.12 are down
	} {
		args := strings.Fields(here.Replace("run " + line + " --config /etc/muster/cluster.yaml"))
		nodes = append(nodes, rig.Command{Args: args, Env: []string{shortDuels}}.Start(t))
	}
	for _, p := range nodes {
		s.ready(p)
	}
	testenv.Eventually(t, rig.Patience, func() error {
		if n := len(s.entries()); n != 7 {
			return fmt.Errorf("%d nodes are listed", n)
		}
		return nil
	})
	web, trust := browser(t, cert.Client), "SSL_CERT_FILE="+cert.CertFile
	native, socket := "tls://"+public+":7100", strings.Replace(origin, "https", "wss", 1)

	t.Run("every WebSocket is on the one port", func(t *testing.T) {
		for _, e := range s.entries() {
			if e.WebSocketURL == "" {
				continue
			}
			ping := "https" + strings.TrimSuffix(strings.TrimPrefix(e.WebSocketURL, "wss"), "/ws") + "/ping"
			if _, code, _ := get(t, web, ping); code != http.StatusNoContent || !strings.HasPrefix(ping, origin+"/") {
				t.Errorf("%s answers %d", ping, code)
			}
		}
		page, _, html := get(t, web, origin)
		loadScript(t, web, page, html)
	})

	t.Run("bots play on every carrier", func(t *testing.T) {
		// In turn, or one worker might get only the battles that use no UDP.
		played(t, bots(t, 8, native, trust))
		played(t, bots(t, 8, socket, trust))
		for _, e := range s.entries() {
			if e.Role == cluster.Battle && metric(t, e, `muster_gate_datagrams_total{fate="in"`) == 0 {
				t.Errorf("no datagram reached %s", e.PublicAddr)
			}
		}
	})

	t.Run("a stream plays", func(t *testing.T) {
		if page, _ := watch(t, web, origin+"/watch"); !strings.HasPrefix(page.String(), origin+"/door/") {
			t.Errorf("the player page is %s", page)
		}
		if log := read(t, filepath.Join(dir, "access.log")); strings.Contains(log, "pass=") || !strings.Contains(log, "/watch/") {
			t.Errorf("the access log holds:\n%s", log)
		}
	})

	t.Run("a path cannot lead to another port", func(t *testing.T) {
		other := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		check(t, other.Listener.Close())
		other.Listener = must(net.Listen("tcp", s.block+"11:7299"))(t)
		other.Start()
		defer other.Close()
		for _, path := range []string{"/door/7299/", "/door/7190/metrics"} {
			if _, code, _ := get(t, web, origin+path); code != http.StatusNotFound {
				t.Errorf("%s answers %d", path, code)
			}
		}
	})

	t.Run("Login tells clients apart", func(t *testing.T) {
		for i, login := range []string{native, socket} {
			name := fmt.Sprint("ada", i)
			must(client.Login(t.Context(), login, client.Register(name, "the right one"), client.WithTLS(cert.Client)))(t).Close()
			guesser := s.address()
			testenv.Eventually(t, rig.Patience, func() error {
				if code := guess(t, login, cert.Client, guesser, name); code != musterv1.Code_CODE_RATE_LIMITED {
					return fmt.Errorf("a guess gets %s", code)
				}
				return nil
			})
			if code := guess(t, login, cert.Client, s.address(), name); code == musterv1.Code_CODE_RATE_LIMITED {
				t.Errorf("at %s, one client's guesses count against another", login)
			}
		}
	})

	s.drainDuringPlay(socket, nodes[:2], trust)
}

// guess tries a wrong password from an address.
func guess(t *testing.T, login string, trust *tls.Config, from, name string) musterv1.Code {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	_, err := client.Login(t.Context(), login, client.Password(name, "a wrong one"), client.WithTLS(trust), client.WithDialer(dialer.DialContext))
	return musterv1.CodeOf(err)
}
