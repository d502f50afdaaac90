package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type doorman struct{ *pass.Door }

func (d doorman) Admit(_ context.Context, _ *gate.Link, shown string) (gate.Session, error) {
	_, err := d.Door.Admit(shown, time.Now())
	return nil, err
}

// worker is the door of one, on loopback.
func worker(t *testing.T, keys *pass.Keys, id string) *patient {
	g, err := gate.Listen(gate.Options{NodeID: id, Bind: "127.0.0.1", MaxLinks: 10, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(), Front: new(front.Front)})
	must(t, err)
	t.Cleanup(func() { _ = g.Close(context.Background()) })
	must(t, g.ListenUDP(0, "battle.udp_port"))
	g.Serve(doorman{pass.NewDoor(keys, id)}, nil)
	p := entry(cluster.Battle, id, "")
	p.PublicAddr, p.WebSocketURL, p.UDPPort = fmt.Sprint("127.0.0.1:", g.Port()), fmt.Sprint("ws://127.0.0.1:", g.HTTPPort(), link.WebPath), g.UDPPort()
	p.told.ExpiredPass, p.told.UDPProbe = keys.Sign(pass.Claims{Door: id, Expires: time.Unix(1, 0)}), g.ExpectProbe()
	return p
}

func TestAnAddressMustLeadToItsOwnNode(t *testing.T) {
	keys, err := pass.NewKeys([]string{pass.NewSecret()})
	must(t, err)
	a, b := worker(t, keys, "battle-a"), worker(t, keys, "battle-b")
	expect(t, examOf(a, b), (*exam).addresses, OK, "2 TCP, 2 UDP, 2 WebSocket")

	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	changed := func(change func(*patient)) *exam {
		p, told := *a, *a.told
		p.told = &told
		return examOf(with(&p, change))
	}
	expect(t, changed(func(p *patient) { p.PublicAddr = b.PublicAddr }), (*exam).addresses, Fail, "over TCP is unreachable: another node answers there")
	expect(t, changed(func(p *patient) { p.WebSocketURL = b.WebSocketURL }), (*exam).addresses, Fail, "WebSocket", "another node answers there")
	expect(t, changed(func(p *patient) { p.WebSocketURL = "ws://" + web.Listener.Addr().String() }), (*exam).addresses, Fail, "404 Not Found, and opens no WebSocket")
	expect(t, changed(func(p *patient) { p.TLS = true }), (*exam).addresses, Fail, "told to speak TLS")
	expect(t, changed(func(p *patient) { p.told.Apps = []node.AppDiagnosis{{Page: web.URL + "/stream/"}} }), (*exam).addresses, Fail, "404", "stream.worker_url")
	expect(t, changed(func(p *patient) { p.Modes, p.Apps, p.PublicAddr = nil, []string{"cars"}, b.PublicAddr }), (*exam).addresses, Warn, "only streams")

	// The other's port keeps silent, as one behind a firewall would.
	blocked := changed(func(p *patient) { p.UDPPort = b.UDPPort })
	blocked.Timeout = time.Second
	expect(t, blocked, (*exam).addresses, Fail, fmt.Sprintf("UDP address 127.0.0.1:%d is unreachable: no answer within 1s", b.UDPPort), "battle.udp_port")
}

func TestCertificatesAreJudged(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	manager := entry(cluster.BattleMgr, "battlemgr-1", "127.0.0.1")
	manager.told.Entrance = server.URL
	e, leaf := examOf(manager), server.Certificate()
	e.Roots = x509.NewCertPool()
	expect(t, e, (*exam).addresses, OK, "1 HTTP")
	expect(t, e, (*exam).certificates, Fail, "not trusted")
	e.Roots.AddCert(leaf)
	expect(t, e, (*exam).certificates, OK, "valid on 1 port")

	at := func(addr string, now time.Time) func(*exam, context.Context) string {
		return func(e *exam, _ context.Context) string {
			e.judge(addr, []*x509.Certificate{leaf}, now)
			return "well"
		}
	}
	expect(t, e, at("127.0.0.1:1", leaf.NotAfter.Add(time.Hour)), Fail, "expired")
	expect(t, e, at("127.0.0.1:1", leaf.NotAfter.Add(-time.Hour)), Warn, "expires")
	expect(t, e, at("other.test:1", time.Now()), Fail, "and not for other.test")
}

func TestTURNServersMustGiveARelay(t *testing.T) {
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	quiet := &logging.DefaultLoggerFactory{Writer: io.Discard}
	relays := &turn.RelayAddressGeneratorStatic{RelayAddress: net.IPv4(127, 0, 0, 1), Address: "127.0.0.1"}
	server, err := turn.NewServer(turn.ServerConfig{
		Realm: "test", LoggerFactory: quiet, AuthHandler: turn.LongTermTURNRESTAuthHandler("right", quiet.NewLogger("turn")),
		PacketConnConfigs: []turn.PacketConnConfig{{PacketConn: udp, RelayAddressGenerator: relays}},
		ListenerConfigs:   []turn.ListenerConfig{{Listener: tcp, RelayAddressGenerator: relays}},
	})
	must(t, err)
	defer func() { _ = server.Close() }()
	using := func(secret string, urls ...string) *exam {
		p := entry(cluster.Battle, "battle-1", "")
		p.Apps, p.told.ICE = []string{"cars"}, seat.ICE{URLs: urls, Secret: secret, TTL: time.Hour}.For("doctor", time.Now()).Servers
		return examOf(p)
	}
	overUDP := "turn:" + udp.LocalAddr().String()
	expect(t, using("right", overUDP, "stun:"+udp.LocalAddr().String(), "turn:"+tcp.Addr().String()+"?transport=tcp"), (*exam).turn, OK, "stun:", "transport=tcp")
	expect(t, using("wrong", overUDP), (*exam).turn, Fail, "battle-1: TURN server", "refuses the credentials")

	outside := using("right", overUDP)
	outside.widest = public
	expect(t, outside, (*exam).turn, Fail, "relays at the loopback address", "external-ip")

	closed := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	down := using("right", "stun:"+closed, "turn:"+closed+"?transport=tcp")
	down.Timeout = time.Second
	expect(t, down, (*exam).turn, Fail, "STUN server stun:"+closed+" is unreachable", "transport=tcp is unreachable")
}

func TestASeatWhoseSocketFailsIsNamedAndGivenBack(t *testing.T) {
	returned := make(chan string, 1)
	entrance := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			_, _ = fmt.Fprintf(w, `{"token":"mine","websocketUrl":"ws://%s/signal?pass=secret"}`, r.Host)
		case http.MethodDelete:
			returned <- r.URL.Path
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer entrance.Close()
	manager := entry(cluster.BattleMgr, "battlemgr-1", "")
	manager.told.Entrance, manager.told.Apps = entrance.URL, []node.AppDiagnosis{{Name: "cars", External: true, Free: 1}}
	expect(t, examOf(manager), (*exam).journey, Fail, "app cars: could not open the seat's socket", "502")
	if len(returned) == 0 || <-returned != "/api/queue/mine" {
		t.Error("the seat was not given back")
	}
}
