package gate

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// patience only bounds a test that has already failed.
const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// fixture is a gate on one carrier. Its handler echoes requests, unless the hooks say otherwise.
type fixture struct {
	*testing.T
	gate     *Gate
	web      bool
	codec    link.Codec
	registry *prometheus.Registry
	sessions chan *session

	// What dial does beyond the carrier's needs.
	preamble string
	tls      *tls.Config
	header   http.Header

	onAdmit   func(ctx context.Context, l *Link, pass string) error
	onReceive func(ctx context.Context, l *Link, r *musterv1.Request)
}

// onEachCarrier runs test with a gate that listens but does not serve yet.
func onEachCarrier(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	for _, name := range []string{"tcp", "tcp without event loops", "websocket", "websocket with json"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			switch name {
			case "tcp without event loops":
				if f.gate.loops != nil {
					f.gate.loops.stop()
					f.gate.loops = nil
				}
			case "websocket":
				f.web = true
			case "websocket with json":
				f.web, f.codec = true, link.JSON
			}
			test(f)
		})
	}
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, codec: link.Proto, registry: prometheus.NewRegistry(), sessions: make(chan *session, 16)}
	var err error
	f.gate, err = Listen(Options{NodeID: "door-1", Bind: "127.0.0.1", Log: slog.New(slog.DiscardHandler), Metrics: f.registry})
	if err != nil {
		t.Fatal(err)
	}
	// A test that expects a hang-up must not pass by waiting for these.
	f.gate.timing = timing{hello: time.Hour, heartbeat: time.Hour, linger: time.Hour}
	t.Cleanup(f.closeGate)
	return f
}

func (f *fixture) serve() { f.gate.Serve(f, nil) }

func (f *fixture) closeGate() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := f.gate.Close(ctx); err != nil {
		f.Error(err)
	}
}

func (f *fixture) Admit(ctx context.Context, l *Link, pass string) (Session, error) {
	if f.onAdmit != nil {
		if err := f.onAdmit(ctx, l, pass); err != nil {
			return nil, err
		}
	}
	s := &session{f, l, make(chan *musterv1.Error, 1)}
	f.sessions <- s
	return s, nil
}

// closes reads the counter of links closed for this reason.
func (f *fixture) closes(code musterv1.Code) int {
	families, err := f.registry.Gather()
	if err != nil {
		f.Fatal(err)
	}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "muster_gate_closes_total" && m.GetLabel()[0].GetValue() == code.Name() {
				return int(m.GetCounter().GetValue())
			}
		}
	}
	return 0
}

type session struct {
	f      *fixture
	link   *Link
	reason chan *musterv1.Error
}

func (s *session) Receive(ctx context.Context, r *musterv1.Request) {
	if len(s.reason) > 0 {
		s.f.Error("Receive after Closed")
	}
	if s.f.onReceive != nil {
		s.f.onReceive(ctx, s.link, r)
		return
	}
	m, err := r.GetMessage().UnmarshalNew()
	s.link.Reply(r, m, err)
}

func (s *session) Closed(reason *musterv1.Error) {
	select {
	case s.reason <- reason:
	default:
		s.f.Error("Closed twice")
	}
}

func (s *session) wantClosed(code musterv1.Code) {
	s.f.Helper()
	reason := await(s.f.T, s.reason)
	s.reason <- reason
	if reason.GetCode() != code {
		s.f.Errorf("the session closed with %v, want %v", reason, code)
	}
}

// beat makes a heartbeat pass.
func (s *session) beat() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	s.link.beatLocked()
}

func await[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return v
}

// peer is a client that does only what the test tells it to.
type peer struct {
	*fixture
	raw            net.Conn
	socket         socket.Socket
	sent, received uint64
	welcome        *musterv1.Welcome
}

func (f *fixture) dial() *peer {
	f.Helper()
	port := f.gate.Port()
	if f.web {
		port = f.gate.HTTPPort()
	}
	raw, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(socket.Stream(raw).Close)
	_, _ = raw.Write([]byte(f.preamble))
	if f.tls != nil {
		f.tls.ServerName = "127.0.0.1"
		raw = tls.Client(raw, f.tls)
	}
	p := &peer{fixture: f, raw: raw, socket: socket.Stream(raw)}
	if f.web {
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return raw, nil }}
		ws, _, err := websocket.Dial(f.Context(), "ws://"+raw.RemoteAddr().String()+link.WebPath, &websocket.DialOptions{ //nolint:bodyclose // the library owns it
			HTTPClient: &http.Client{Transport: transport}, HTTPHeader: f.header, Subprotocols: []string{"other", string(f.codec)},
		})
		if err != nil {
			f.Fatal(err)
		}
		p.socket = socket.Web(ws, raw)
	}
	return p
}

// join dials and is admitted.
func (f *fixture) join() (*peer, *session) {
	f.Helper()
	p := f.dial()
	p.hello("")
	p.wantWelcome()
	return p, await(f.T, f.sessions)
}

func (p *peer) hello(pass string) {
	p.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version, Pass: pass}}})
}

func (p *peer) encode(f *musterv1.Frame) []byte {
	p.Helper()
	if f.Ack = p.received; link.Reliable(f) {
		p.sent++
		f.Seq = p.sent
	}
	stream, err := link.Append(nil, p.codec, f, 1<<30)
	if err != nil {
		p.Fatal(err)
	}
	return stream
}

// send ignores a socket that the gate has hung up on: what the peer reads says why.
func (p *peer) send(f *musterv1.Frame) { _ = p.socket.Write(p.encode(f)) }

// sendBytes sends data as one frame.
func (p *peer) sendBytes(data string) {
	n := len(data)
	_ = p.socket.Write(append([]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}, data...))
}

func (p *peer) pack(m proto.Message) *anypb.Any {
	packed, err := musterv1.Pack(m)
	if err != nil {
		p.Fatal(err)
	}
	return packed
}

func requestFrame(id uint32, m *anypb.Any) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: id, Message: m}}}
}

func (p *peer) request(id uint32, m proto.Message) { p.send(requestFrame(id, p.pack(m))) }

// read checks the numbering, and skips the link's probes without answering them.
func (p *peer) read() *musterv1.Frame {
	p.Helper()
	f := p.readAny()
	for f.GetPing().GetToken() != 0 {
		f = p.readAny()
	}
	return f
}

func (p *peer) readAny() *musterv1.Frame {
	p.Helper()
	_ = p.raw.SetReadDeadline(time.Now().Add(patience))
	data, err := p.socket.Read(link.MaxServerFrame)
	if err != nil {
		p.Fatalf("read a frame: %v", err)
	}
	f, fault := p.codec.Decode(data)
	if fault != nil {
		p.Fatal(fault)
	}
	if link.Reliable(f) {
		if p.received++; f.GetSeq() != p.received {
			p.Fatalf("got seq %d, want %d", f.GetSeq(), p.received)
		}
	}
	return f
}

func (p *peer) wantWelcome() {
	p.Helper()
	f := p.read()
	if p.welcome = f.GetWelcome(); p.welcome.GetNodeId() != "door-1" {
		p.Fatalf("got %v, want the Welcome", f)
	}
}

func (p *peer) wantEvent(m proto.Message) {
	p.Helper()
	if f := p.read(); !proto.Equal(f.GetEvent(), p.pack(m)) {
		p.Fatalf("got %.200v, want the event %.200v", f, m)
	}
}

func (p *peer) wantRefusal(id uint32, code musterv1.Code) (message string) {
	p.Helper()
	r := p.read().GetResponse()
	if r.GetId() != id || r.GetError().GetCode() != code {
		p.Fatalf("got %v, want %v for request %d", r, code, id)
	}
	return r.GetError().GetMessage()
}

// wantEcho proves that the link still works.
func (p *peer) wantEcho() {
	p.Helper()
	p.request(99, note("echo"))
	if f := p.read(); f.GetResponse().GetId() != 99 || !proto.Equal(f.GetResponse().GetMessage(), p.pack(note("echo"))) {
		p.Fatalf("got %v, want an echo", f)
	}
}

// wantClose expects the reason next, and that it was counted.
func (p *peer) wantClose(code musterv1.Code) *musterv1.Error {
	p.Helper()
	f := p.read()
	if f.GetClose().GetCode() != code {
		p.Fatalf("got %.200v, want a close with %v", f, code)
	}
	if p.closes(code) == 0 {
		p.Errorf("the close with %v is not in the metrics", code)
	}
	return f.GetClose()
}

// wantHangUp expects the end of the input.
func (p *peer) wantHangUp() {
	p.Helper()
	deadline := time.Now().Add(patience)
	_ = p.raw.SetReadDeadline(deadline)
	if data, err := p.socket.Read(link.MaxServerFrame); err == nil || !time.Now().Before(deadline) {
		p.Fatalf("got %q and %v, want the socket to end", data, err)
	}
}

func note(text string) proto.Message { return &musterv1.Member{Name: text} }
