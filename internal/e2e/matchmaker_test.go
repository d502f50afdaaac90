//go:build real

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// dialCirrus connects as a cirrus on this port whose engine is ready.
func dialCirrus(t *testing.T, addr string, port int, viewers bool) net.Conn {
	t.Helper()
	c := must(net.Dial("tcp", addr))(t)
	t.Cleanup(func() { _ = c.Close() })
	must(fmt.Fprintf(c, `{"type":"connect","address":"gpu.test","port":%d,"ready":true,"playerConnected":%t}`, port, viewers))(t)
	return c
}

func cirrusSays(t *testing.T, c net.Conn, event string) {
	t.Helper()
	must(fmt.Fprintf(c, `{"type":%q}`, event))(t)
}

type matchmaker struct {
	*rig.Process
	visitors, servers, admin, token string
}

var matchmakerBanner = regexp.MustCompile(`Visitors +(\S+)\s+Servers +(\S+)\s+Hosts +(\S+)/hosts .*password (\w+)`)

func startMatchmaker(t *testing.T, args ...string) (m matchmaker) {
	t.Helper()
	m.Process = rig.Command{Args: append([]string{"matchmaker", "--Bind", "127.0.0.1", "--adminport=0"}, args...)}.Start(t)
	testenv.Eventually(t, rig.Patience, func() error {
		found := matchmakerBanner.FindStringSubmatch(m.Output())
		if !m.Running() {
			t.Fatalf("%s has exited:\n%s", m, m.Log())
		} else if found == nil {
			return fmt.Errorf("%s has not printed its addresses", m)
		}
		m.visitors, m.servers, m.admin, m.token = found[1], found[2], found[3], found[4]
		return nil
	})
	return m
}

func TestTheMatchmakerServesBothKindsOfServerAndDrainsOne(t *testing.T) {
	dir := t.TempDir()
	file, log := filepath.Join(dir, "config.json"), filepath.Join(dir, "logs", "m.log")
	check(t, os.WriteFile(file, fmt.Appendf(nil, "\uFEFF"+`{ // ours
		"server": {"httpPort": 1, "matchmakerPort": 0}, "matchmaking": {"heartbeatTimeout": 600000, "cooldownPeriod": 600000}, "logging": {"file": %q}}`, log), 0o600))
	m := startMatchmaker(t, "--configFile", file, "--HttpPort", "0")
	wantText(t, fetchAs(t, http.StatusOK, "GET", m.visitors+"/signallingserver", "Origin", "https://any.test").body, "No signalling servers")

	cirrus := dialCirrus(t, m.servers, 81, false)
	awaitMetrics(t, m.admin, `muster_entrance_hosts{app="default",state="idle"} 1`)
	const report = `{"serverId":"b<i>","publicIp":"10.0.0.7","httpPort":82,"status":"Idle","currentConnections":0,"maxConnections":1,"timestamp":1}`
	if f := must(fetchOnce(patient(t), "POST", "http://"+m.servers+"/heartbeat", report))(t); f.status != http.StatusOK {
		t.Fatalf("a heartbeat is answered with %d %s", f.status, f.body)
	}
	drain, bearer := m.admin+"/v1/hosts/default/gpu.test:81/drain", "Bearer "+m.token
	fetchAs(t, http.StatusUnauthorized, "PUT", drain)
	fetchAs(t, http.StatusNotFound, "PUT", m.admin+"/v1/hosts/default/other/drain", "Authorization", bearer)
	fetchAs(t, http.StatusNoContent, "PUT", drain, "Authorization", bearer)
	fetchAs(t, http.StatusOK, "HEAD", m.visitors)
	wantText(t, fetchAs(t, http.StatusFound, "GET", m.visitors+"/?app=x").location.String(), "http://10.0.0.7:82/player.html?app=x")
	fetchAs(t, http.StatusOK, "GET", m.visitors)
	wantText(t, fetchAs(t, http.StatusOK, "GET", m.admin+"/v1/hosts", "Authorization", bearer).body, `"state":"draining"`, `"state":"connecting"`)

	fetchAs(t, http.StatusUnauthorized, "GET", m.admin+"/hosts")
	fetchAs(t, http.StatusForbidden, "POST", m.admin+"/hosts", "Sec-Fetch-Site", "cross-site")
	browse(t, "nodes/battlemgr/internal/entrance/testdata/hosts.mjs", m.admin+"/#"+m.token) // it resumes the cirrus
	wantText(t, fetchAs(t, http.StatusFound, "GET", m.visitors).location.String(), "http://gpu.test:81/")
	cirrusSays(t, cirrus, "clientConnected")
	cirrusSays(t, cirrus, "clientDisconnected")
	awaitSeat(t, m.visitors)

	m.Stop()
	wantText(t, string(must(os.ReadFile(log))(t)), "cirrus joined")
	if strings.Contains(m.Log(), m.token) {
		t.Error("the log shows the token")
	}
}

func TestTheMatchmakerRedirectsToHTTPS(t *testing.T) {
	cert, plain := testenv.WriteCertificate(t, t.TempDir()), testenv.FreePort(t)
	m := startMatchmaker(t, "--UseHTTPS", "--HTTPSCertFile", cert.CertFile, "--HTTPSKeyFile", cert.KeyFile, "--HttpsPort=0", "--MatchmakerPort=0", fmt.Sprint("--HttpPort=", plain))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: cert.Client}}
	response := must(client.Get(fmt.Sprintf("http://127.0.0.1:%d/?a=b", plain)))(t) //nolint:bodyclose // it is, just below
	defer response.Body.Close()
	wantText(t, response.Request.URL.String(), m.visitors+"/?a=b", "https://")
	wantText(t, response.Header.Get("Set-Cookie"), "Secure")
	wantText(t, string(must(io.ReadAll(response.Body))(t)), "Your place in the queue")
	wantFailure(t, rig.Command{Args: []string{"matchmaker", "--Bind=127.0.0.1", "--MatchmakerPort=0", "--UseHTTPS=true"}}, "--HTTPSCertFile", "client-cert.pem")
}

func TestARestartedBattleMgrKeepsCooldownsAndCountsNoViewerBelowZero(t *testing.T) {
	port := testenv.FreePort(t)
	servers := fmt.Sprint("127.0.0.1:", port)
	const app = "stream.apps.legacy.external."
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.default_app=legacy", fmt.Sprint(app, "port=", port), app+"allow=127.0.0.1", app+"cooldown=10m")
	wantFailure(t, c.Command([]string{"run", "battlemgr"}, app+"allow=[]"), "stream.apps.legacy.external", "allow")
	first := c.Run(cluster.BattleMgr)
	busy := dialCirrus(t, servers, 81, false)
	cirrusSays(t, busy, "clientConnected")
	cirrusSays(t, busy, "clientConnected")
	awaitMetrics(t, c.Admin, `muster_entrance_viewers{app="legacy"} 2`)
	dialCirrus(t, servers, 82, false)
	wantText(t, awaitSeat(t, c.Entrance), "gpu.test:82")

	first.Stop()
	c.Run(cluster.BattleMgr)
	busy = dialCirrus(t, servers, 81, true)
	dialCirrus(t, servers, 82, false)
	awaitMetrics(t, c.Admin, `muster_entrance_hosts{app="legacy",state="active"} 1`, `muster_entrance_hosts{app="legacy",state="connecting"} 1`)
	fetchAs(t, http.StatusOK, "GET", c.Entrance)
	cirrusSays(t, busy, "clientDisconnected")
	cirrusSays(t, busy, "clientDisconnected")
	wantText(t, awaitSeat(t, c.Entrance), "gpu.test:81")
	cirrusSays(t, busy, "clientConnected")
	awaitMetrics(t, c.Admin, `muster_entrance_viewers{app="legacy"} 1`)
}
