package doctor

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
)

const patience = 30 * time.Second

// entry is a well node as data. Only tests that give it a loopback host may dial it.
func entry(role cluster.Role, id, host string) *patient {
	p := &patient{Entry: cluster.Entry{ID: id, Role: role, Zone: "eu", State: cluster.Serving, Build: "v1", Capacity: 10, Band: cluster.Low}, told: &node.Diagnosis{Binary: "v1"}}
	if role == cluster.Battle || role == cluster.BattleMgr {
		p.Modes = []string{"duel"}
	}
	if host != "" {
		p.PublicAddr, p.WebSocketURL = host+":7100", "ws://"+host+":7180/ws"
	}
	return p
}

func examOf(nodes ...*patient) *exam {
	e := &exam{Options: Options{Timeout: patience}, nodes: nodes, chains: map[string][]*x509.Certificate{}}
	e.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		addr, err := netip.ParseAddr(map[string]string{"play.example.com": "203.0.113.7", "inside.example.com": "10.1.1.1"}[host])
		if err != nil {
			return nil, err
		}
		return []netip.Addr{addr}, nil
	}
	e.purpose = e.findPurpose()
	return e
}

// expect runs one check, and requires that its gravest finding has this status and these words.
func expect(t *testing.T, e *exam, check func(*exam, context.Context) string, status Status, words ...string) {
	t.Helper()
	e.report = Report{}
	e.check(t.Context(), "check", func(ctx context.Context) string { return check(e, ctx) })
	var text strings.Builder
	_ = WriteText(&text, e.report.Findings)
	gravest := merged(e.report.Findings)[0]
	if gravest.Status != status || (status == Fail || status == Warn) && gravest.Fix == "" ||
		slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text.String(), w) }) {
		t.Errorf("want %s with %q and a fix, and got:\n%s", status, words, &text)
	}
}

func game() (nodes []*patient) {
	for _, role := range cluster.Roles() {
		nodes = append(nodes, entry(role, string(role)+"-1", ""))
	}
	return nodes
}

func with(p *patient, change func(*patient)) *patient {
	change(p)
	return p
}

func TestEachRoleMustServeInEachZone(t *testing.T) {
	expect(t, examOf(game()...), (*exam).roles, OK, "1 login, 1 playermgr")
	for i, role := range cluster.Roles() {
		nodes := game()
		nodes[i].State = cluster.Draining
		expect(t, examOf(nodes...), (*exam).roles, Fail, fmt.Sprintf("no %s node is serving", role))
	}
	elsewhere := with(entry(cluster.Lobby, "lobby-2", ""), func(p *patient) { p.Zone = "us" })
	expect(t, examOf(append(game(), elsewhere)...), (*exam).roles, Fail, "no battlemgr node is serving in zone us", "no battle node is serving in zone us")

	manager := entry(cluster.BattleMgr, "battlemgr-1", "")
	expect(t, examOf(manager), (*exam).roles, Fail, "no login node")
	manager.told.Apps = []node.AppDiagnosis{{Name: "cars", External: true, Free: 1}}
	expect(t, examOf(manager), (*exam).roles, OK)
	expect(t, examOf(manager), (*exam).workers, OK, "1 free instance for cars")
}

func TestAWorkerMustHaveRoomForEachMode(t *testing.T) {
	for band, status := range map[cluster.Band]Status{cluster.Middle: OK, cluster.High: Warn, cluster.Full: Fail} {
		nodes := game()
		nodes[4].Band = band
		expect(t, examOf(nodes...), (*exam).workers, status)
	}
	nodes := game()
	nodes[3].Modes = []string{"duel", "race"}
	expect(t, examOf(nodes...), (*exam).workers, Fail, "mode race: no worker in zone eu has it")
	expect(t, examOf(game()[:4]...), (*exam).workers, Fail, "no free worker")
}

func TestAPoolThatHasScaledToZeroIsNoFailure(t *testing.T) {
	nodes := game()
	nodes[3].told.Apps, nodes[3].told.OnDemand = []node.AppDiagnosis{{Name: "cars"}}, []string{"duel", "cars"}
	nodes[4].State, nodes[4].Standby = cluster.Draining, true
	expect(t, examOf(nodes...), (*exam).roles, OK)
	expect(t, examOf(nodes...), (*exam).health, OK)
	expect(t, examOf(nodes...), (*exam).workers, Warn, "mode duel", "app cars", "only when somebody waits")
	nodes[3].told.OnDemand = []string{"cars"}
	expect(t, examOf(nodes...), (*exam).workers, Fail, "mode duel")
}

func TestANodeThatIsNotReadyIsNamed(t *testing.T) {
	nodes := game()
	expect(t, examOf(nodes...), (*exam).health, OK, "5 nodes ready")
	nodes[1].peerFault = errors.New("refused")
	nodes[2].told.NotReady = "its lease has lapsed"
	expect(t, examOf(nodes...), (*exam).health, Fail, "lobby-1: is not ready: its lease has lapsed", "playermgr-1: address for other nodes")
}

func TestVersionsMustAgreeAmongServingNodes(t *testing.T) {
	for name, c := range map[string]struct {
		change func(nodes []*patient)
		status Status
		words  string
	}{
		"the same":          {func([]*patient) {}, OK, "runs v1"},
		"a Lobby's binary":  {func(n []*patient) { n[2].Build = "v2" }, Fail, "v2 on lobby-1"},
		"a worker's binary": {func(n []*patient) { n[4].told.Binary = "v2" }, Fail, "v2 on battle-1"},
		"one that drains":   {func(n []*patient) { n[2].Build, n[2].State = "v0", cluster.Draining }, OK, "runs v1"},
		"battle.build":      {func(n []*patient) { n[4].Build = "r77" }, Warn, "r77"},
		"a Lobby's content": {func(n []*patient) { n[2].Content = "maps-2" }, Fail, "maps-2 on lobby-1; none on battle-1"},
		"workers' content":  {func(n []*patient) { n[4].Content = "maps-2" }, OK, ""},
		"unreadable":        {func(n []*patient) { n[0].Entry, n[0].told = cluster.Entry{ID: "login-9"}, nil }, Fail, "login-9: version mismatch"},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := game()
			c.change(nodes)
			expect(t, examOf(nodes...), (*exam).versions, c.status, c.words)
		})
	}
}

func TestAPrivateOrLoopbackAddressBehindAPublicLoginFails(t *testing.T) {
	for _, c := range []struct {
		login, lobby string
		status       Status
		words        string
	}{
		{"203.0.113.7", "198.51.100.9", OK, "public"},
		{"203.0.113.7", "10.0.0.5", Fail, "lobby-1: 10.0.0.5 is a private address behind a public Login"},
		{"203.0.113.7", "100.64.1.1", Fail, "private"},
		{"[2001:db8::1]", "[fd00::5]", Fail, "private"},
		{"play.example.com", "127.0.0.1", Fail, "loopback address behind a public Login"},
		{"play.example.com", "localhost", Fail, "loopback"},
		{"play.example.com", "lobby-0.muster.svc.cluster.local", Fail, "private"},
		{"play.example.com", "inside.example.com", Warn, "resolves here to a private address"},
		{"192.168.1.20", "127.0.0.1", Fail, "loopback address behind a private Login"},
		{"192.168.1.20", "192.168.1.21", OK, "private"},
		{"127.0.0.1", "127.0.0.1", OK, "loopback"},
		{"unknown.example.com", "10.0.0.5", Skip, ""},
	} {
		expect(t, examOf(entry(cluster.Login, "login-1", c.login), entry(cluster.Lobby, "lobby-1", c.lobby)), (*exam).reach, c.status, c.words)
	}

	balanced := examOf(entry(cluster.Login, "login-1", "10.0.0.4"), entry(cluster.Lobby, "lobby-1", "10.0.0.5"))
	balanced.Login = "wss://play.example.com"
	expect(t, balanced, (*exam).reach, Fail, "lobby-1")
	balanced.nodes[1].WebSocketURL = "wss://play.example.com/lobby/ws"
	expect(t, balanced, (*exam).reach, OK)

	manager, worker := entry(cluster.BattleMgr, "battlemgr-1", "203.0.113.7"), entry(cluster.Battle, "battle-1", "10.0.0.5")
	manager.told.Entrance, worker.told.Apps = "https://203.0.113.7", []node.AppDiagnosis{{Page: "http://10.0.0.5:7180/stream/"}}
	expect(t, examOf(manager, worker), (*exam).reach, Fail, "behind a public entrance", "stream.worker_url")
	expect(t, examOf(manager, worker), (*exam).certificates, Fail, "battle-1: has no TLS")

	plain := examOf(entry(cluster.Login, "login-1", "203.0.113.7"), with(worker, func(p *patient) { p.Apps = []string{"cars"} }))
	plain.widest = public
	expect(t, plain, (*exam).certificates, Warn, "without TLS")
	expect(t, plain, (*exam).turn, Warn, "no TURN server")
}

// answering serves a diagnosis from a clock that is off by skew.
func answering(t *testing.T, id string, skew time.Duration, stores map[string]string) cluster.Entry {
	e := entry(cluster.PlayerMgr, id, "").Entry
	told := node.Diagnosis{Entry: e, Stores: stores}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		told.Received, told.Sent = time.Now().Add(skew), time.Now().Add(skew)
		_ = json.NewEncoder(w).Encode(told)
	}))
	t.Cleanup(server.Close)
	e.OpsAddr = server.Listener.Addr().String()
	return e
}

func listed(t *testing.T, status Status, words string, entries ...cluster.Entry) *exam {
	t.Helper()
	e := examOf()
	e.Token, e.Registry, e.List = "token", "ZooKeeper", func(context.Context) ([]cluster.Entry, error) { return entries, nil }
	expect(t, e, func(e *exam, ctx context.Context) string {
		summary, _ := e.stores(ctx)
		return summary
	}, status, words)
	return e
}

func TestASkewedClockIsNamed(t *testing.T) {
	clocks := func(skews ...time.Duration) *exam {
		var entries []cluster.Entry
		for i, skew := range skews {
			entries = append(entries, answering(t, fmt.Sprint("node-", i), skew, nil))
		}
		return listed(t, OK, "", entries...)
	}
	expect(t, clocks(0, 0, 0), (*exam).clocks, OK)
	expect(t, clocks(0, -time.Hour, 0), (*exam).clocks, Fail, "node-1: clock skew", "behind the other nodes", "NTP")
	expect(t, clocks(time.Hour, 0), (*exam).clocks, Fail, "node-0: clock skew", "ahead of")
	expect(t, clocks(time.Hour, time.Hour), (*exam).clocks, Warn, "this machine's clock")

	slow := examOf(game()...)
	slow.nodes[0].offset, slow.nodes[0].doubt = 2*time.Second, 2*time.Second
	expect(t, slow, (*exam).clocks, OK)
}

func TestAStoreThatOnlyOneNodeCannotReachIsNamed(t *testing.T) {
	listed(t, Fail, "node-1: gets no answer from shard 1: timeout",
		answering(t, "node-0", 0, map[string]string{"shard 1": ""}), answering(t, "node-1", 0, map[string]string{"shard 1": "timeout"}))
}

func TestStoresThatHangCostOneTimeoutTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		released := make(chan struct{})
		defer close(released)
		hang := func(context.Context) error { <-released; return nil }
		began := time.Now()
		report := Run(t.Context(), Options{
			Timeout: 5 * time.Second, Stores: []Store{{"Redis", hang}, {"MySQL", hang}}, Registry: "ZooKeeper",
			List: func(ctx context.Context) ([]cluster.Entry, error) { return nil, hang(ctx) },
		})
		if first := report.Findings[0]; report.OK || len(first.Subjects) != 3 || first.Detail != "no answer within 5s" || time.Since(began) > 6*time.Second {
			t.Errorf("after %v: %+v", time.Since(began), report)
		}
	})
}

func TestANodesTextCannotForgeALine(t *testing.T) {
	var text strings.Builder
	_ = WriteText(&text, []Finding{{Check: "nodes", Status: Fail, Subjects: []string{"a\rb"}, Detail: "x\nok    journey\x1b[2J"}})
	if want := `FAIL  nodes         a\rb: x\nok    journey\x1b[2J` + "\n"; text.String() != want {
		t.Errorf("it printed %q", &text)
	}
}
