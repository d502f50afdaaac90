package limits

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// memoryCap is how much a process may grow. The race detector keeps several bytes for each.
func memoryCap() int {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 1 << 30
	}
	return 256 << 20
}

type site struct {
	*rig.Cluster
	process *rig.Process
	token   string
	ports   map[string]string // addresses, by setting
	nodes   []node.Summary
}

// start runs `muster dev` under a memory cap, with a free port for each of these settings.
func start(t *testing.T, growth int, ports []string, set ...string) *site {
	s := &site{ports: map[string]string{}}
	for _, key := range ports {
		port := testenv.FreePort(t)
		s.ports[key], set = fmt.Sprint("127.0.0.1:", port), append(set, fmt.Sprint(key, "=", port))
	}
	s.Cluster = rig.Dev(t, set...)
	s.Binary = must(os.Executable())(t)
	empty := t.TempDir() + "/empty.yaml" // so that no stand-in is started
	check(t, os.WriteFile(empty, nil, 0o600))
	s.process = s.StartDev("--config", empty)
	s.token, s.nodes = must(pass.NewKeys([]string{s.Secret}))(t).AdminToken(), s.Status()
	s.process.CapMemory(growth)
	return s
}

// Open Match has a process of its own, since it lets garbage gather.
func TestOpenMatchHoldsItsLimitsUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	var ports []string
	for _, service := range []string{"frontend", "backend", "query"} {
		ports = append(ports, "openmatch.ports."+service, "openmatch.ports."+service+"_http")
	}
	start(t, 2*memoryCap(), ports, "openmatch.enabled=true", "openmatch.allow=127.0.0.1", "openmatch.function_hosts=127.0.0.1").openMatch(t)
}

func TestThePortsHoldTheirLimitsUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	s := start(t, memoryCap(), []string{"stream.apps.dial.streamer_port", "stream.apps.dial.player_port", "stream.apps.outer.external.port"},
		"lobby.request_rate=1000", "lobby.chat_rate=100", "battle.join_timeout=10m", "modes.solo.queue.interval=100ms", "stream.default_app=dial", "stream.silence_timeout=10m",
		"stream.apps.dial.require_pass=false", "stream.apps.outer.external.allow=127.0.0.1", "stream.apps.outer.external.heartbeat_timeout=1h")
	bystander := s.player(t)
	check(t, bystander.Call(t.Context(), &dataSize{Value: 100}, nil))
	for _, step := range []struct {
		name string
		try  func(*testing.T)
	}{
		{"frames", s.frames}, {"nesting", s.nesting}, {"floods", s.floods}, {"chunks", s.chunks}, {"expansion", s.expansion},
		{"sign-in", s.signIns}, {"party", s.party}, {"lobby", s.lobbyRequests}, {"fields", s.everyField}, {"watching", s.watching}, {"sdk", s.sdkQueues}, {"checkpoint", s.crowdedBattle},
		{"headers", s.headers}, {"admin", s.adminRequests}, {"tasks", s.tasks}, {"streams", s.streams},
	} {
		t.Run(step.name, step.try)
		var before dataSize
		if err := bystander.Call(t.Context(), &dataSize{Value: 100}, &before); err != nil || before.GetValue() != 100 {
			t.Fatalf("after %s, another player has %v and gets %v", step.name, &before, err)
		}
	}
}

func (s *site) player(t *testing.T) *client.Session {
	t.Helper()
	p := must(client.Login(t.Context(), s.Login, client.Guest(client.NewDeviceID(), ""), client.WithRelogin(rig.Patience)))(t)
	t.Cleanup(p.Close)
	return p
}

func (s *site) loginDoors() map[string]rig.Door {
	return rig.Doors(&musterv1.Hop{PublicAddr: s.Login, WebsocketUrl: "ws" + s.Page[len("http"):] + "/ws"}, nil)
}

func enter(t *testing.T, door rig.Door, shown string) *rig.Wire {
	t.Helper()
	w := door.Dial(t)
	must(w.Hello(&musterv1.Hello{Pass: shown}))(t)
	return w
}

func (s *site) signIn(t *testing.T) *musterv1.SignedIn {
	t.Helper()
	w, in := enter(t, s.loginDoors()["tcp"], ""), new(musterv1.SignedIn)
	defer w.Close()
	check(t, w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_Guest{Guest: &musterv1.Guest{DeviceId: client.NewDeviceID()}}}, in))
	return in
}

func (s *site) lobby(t *testing.T, carrier string) (*rig.Wire, *musterv1.SignedIn) {
	t.Helper()
	in := s.signIn(t)
	return enter(t, rig.Doors(in.GetLobby(), nil)[carrier], in.GetLobby().GetPass()), in
}

func (s *site) assign(t *testing.T, mode string) (*client.Session, *musterv1.Assigned) {
	t.Helper()
	p := s.player(t)
	check(t, p.Queue(t.Context(), mode))
	return p, must(p.Assignment(t.Context()))(t)
}

func (s *site) opsOf(role cluster.Role) (addrs []string) {
	for _, n := range s.nodes {
		if n.Role == role {
			addrs = append(addrs, n.OpsAddr)
		}
	}
	return addrs
}

// send writes an HTTP request that may lie about its length, and reads the answer meanwhile.
func (s *site) send(t *testing.T, addr, route, header string, length int, body string) (status int, answer string) {
	t.Helper()
	conn := must(net.DialTimeout("tcp", strings.TrimPrefix(addr, "http://"), rig.Patience))(t)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	go fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%sContent-Length: %d\r\n\r\n%s", route, s.token, header, length, body)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a refusal may end with a reset
	return response.StatusCode, string(text)
}

// request gives a refusal the code TOO_LARGE if it has this status, for edge.
func (s *site) request(t *testing.T, addr, route, body string, refusal int) error {
	t.Helper()
	switch status, answer := s.send(t, addr, route, "", len(body), body); {
	case status == refusal:
		return musterv1.Errorf(tooLarge, "%.300s", answer)
	case status >= http.StatusBadRequest:
		return fmt.Errorf("%d: %.300s", status, answer)
	}
	return nil
}
