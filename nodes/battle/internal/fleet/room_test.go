package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// visit reserves the battle "b" for the visitor "host".
func (r *rig) visit(with Reservation) Seat {
	r.t.Helper()
	with.App, with.Battle, with.Viewers, with.Visited = "show", "b", []string{"host"}, true
	seats, err := r.Reserve(with)
	if err != nil {
		r.t.Fatal(err)
	}
	return seats[0]
}

func (r *rig) join(viewer string, returning bool, want musterv1.Code) Seat {
	r.t.Helper()
	s, err := r.Join("b", viewer, returning)
	if musterv1.CodeOf(err) != want {
		r.t.Fatalf("%s got %v, want %v", viewer, err, want)
	}
	return s
}

const granted = musterv1.Code_CODE_UNSPECIFIED

// say sends text, and waits until it has been handled.
func (p *peer) say(text string) {
	p.t.Helper()
	if err := wsjson.Write(p.t.Context(), p.Conn, json.RawMessage(text)); err != nil {
		p.t.Fatal(err)
	}
	p.send(message{Type: "ping"})
	p.expect("pong")
}

// raw returns the next message as it came.
func (p *peer) raw() string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	_, data, err := p.Read(ctx)
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

func (p *peer) expectText(parts ...string) {
	p.t.Helper()
	got := p.raw()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.t.Fatalf("got %s, want %s in it", got, part)
		}
	}
}

func (r *rig) readyPuppet() *peer {
	r.t.Helper()
	_, streamerURL := r.nextPuppet()
	return r.engine(streamerURL, "car")
}

func TestARoomSeatsGuestsUpToItsSizeAndKnowsThoseWhoReturn(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Viewers = 2 })
	r.readyPuppet()
	r.join("host", false, musterv1.Code_CODE_NOT_FOUND)
	first, _ := r.watch(r.visit(Reservation{Room: "r"}))
	r.join("ann", true, musterv1.Code_CODE_NOT_FOUND)
	r.join("ann", false, granted)
	r.join("ann", false, granted)
	r.join("bob", false, musterv1.Code_CODE_FULL)
	r.watch(r.join("host", true, granted))
	first.expectClose("replaced: ")
	if got := r.Seats("show"); got.GetFree() != 0 || len(got.GetBattles()) != 1 ||
		fmt.Sprint(got.GetBattles()[0].GetRoom(), got.GetBattles()[0].GetViewers(), got.GetBattles()[0].GetConnected()) != "r[host ann] 1" {
		t.Fatalf("the report is %v", got)
	}

	r.Leave("b", "ann")
	<-r.Changed("show")
	r.Leave("b", "host")
	<-r.Changed("show")
	if got := r.Seats("show"); got.GetFree() != 1 || len(got.GetBattles()) != 0 {
		t.Fatalf("the report is %v", got)
	}
}

func TestOnlyTheHostTakesInputAwayAndRemovesGuests(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Viewers, a.ReconnectGrace = 3, 0 })
	engine := r.readyPuppet()
	host, _ := r.watch(r.visit(Reservation{Invitation: "https://example.com/?roomId=r"}))
	engine.expectText(`"dataChannel":true`)
	annsSeat := r.join("ann", false, granted)
	ann, _ := r.watch(annsSeat)
	engine.expectText(`"dataChannel":true`)
	r.join("bob", false, granted)
	ann.say(`{"type":"muster.remove","seat":3}`)
	ann.say(`{"type":"muster.input","seat":1,"input":false}`)
	r.join("bob", true, granted)

	host.say(`{"type":"muster.input","seat":2,"input":false}`)
	ann.expectStatus(websocket.StatusTryAgainLater, "conflict: ")
	engine.expect("playerDisconnected")
	ann, _ = r.watch(annsSeat)
	engine.expectText(`"dataChannel":false`)
	ann.send(message{Type: "offer", SDP: "m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\n"})
	engine.expectText("m=application 0 ")

	host.say(`{"type":"muster.remove","seat":3}`)
	r.join("bob", false, musterv1.Code_CODE_FORBIDDEN)
	host.send(message{Type: "muster.hello"})
	host.expectText(`"you":1`, `"invitation":"https://example.com/?roomId=r"`, `{"seat":2,"connected":true,"input":false}]`)

	// The next in line is host, and so has input.
	host.send(message{Type: "muster.leave"})
	host.expectClose("left: ")
	ann.expectStatus(websocket.StatusTryAgainLater, "conflict: ")
	ann = r.dial(annsSeat.SocketURL)
	ann.expect("config")
	ann.send(message{Type: "muster.hello"})
	ann.expectText(`"seats":[{"seat":2,"connected":true,"input":true}]`, `"invitation"`)
}

func TestOnlyFiguresThatCanBeTrueReachTheMetrics(t *testing.T) {
	r := newRig(t, "puppet", nil)
	r.readyPuppet()
	viewer, _ := r.watch(r.visit(Reservation{}))
	viewer.say(`{"type":"muster.stats","fps":30,"loss":7,"rtt":-1,"height":null,"bitrate":"1"}`)
	for name, f := range r.metrics.figures {
		if counted := testutil.CollectAndCount(f) == 1; counted != (name == "fps") {
			t.Errorf("%s counted: %v", name, counted)
		}
	}
}

func TestASessionEndsAtItsLimit(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.SessionLimit = 50 * time.Millisecond })
	r.readyPuppet()
	viewer := r.dial(r.visit(Reservation{}).SocketURL)
	viewer.expect("config")
	viewer.expectClose("finished: this session has reached its time limit")
}

// A peer that does not read answers no ping, like one whose machine has gone.
func TestAViewerAndAnEngineThatVanishAreNoticed(t *testing.T) {
	r := newRigWith(t, "puppet", func(s *seat.Settings, a *seat.App) {
		s.SilenceTimeout, a.Warm, a.ReconnectGrace = 2*time.Second, 0, 0
	})
	seats, done := r.reserve(1)
	r.dial(seats[0].SocketURL)
	done()
	r.readyPuppet()
	r.awaitSlots(seat.Cold, 1)
	for _, peer := range []string{"viewer", "instance"} {
		if testutil.ToFloat64(r.metrics.closes.WithLabelValues(peer, "timed_out")) != 1 {
			t.Errorf("the %s was not closed for its silence", peer)
		}
	}
}

func TestAViewerWithoutAPassTakesTheSeatThatTheEntranceReservedAndNoOtherOne(t *testing.T) {
	r := newRig(t, "dial-in", nil)
	r.engine(r.streamerURL, "car")
	r.engine(r.streamerURL, "boat")
	if s := r.visit(Reservation{}); !strings.HasPrefix(s.SocketURL, r.playerURL+"/") {
		t.Fatalf("the seat is at %s", s.SocketURL)
	}
	for _, want := range []string{"car", "boat"} {
		if _, shown := r.watch(Seat{SocketURL: r.playerURL}); shown != want {
			t.Fatalf("shown %s, want %s", shown, want)
		}
	}
}

func TestAnAddressOffTheListsIsRefusedOnBothPorts(t *testing.T) {
	r := newRig(t, "dial-in", func(a *seat.App) {
		a.Allow = make(seat.Networks, 1)
		if err := a.Allow[0].UnmarshalText([]byte("127.0.0.2")); err != nil {
			t.Fatal(err)
		}
	})
	if _, answer, err := websocket.Dial(t.Context(), r.streamerURL, nil); err == nil || answer.StatusCode != 403 { //nolint:bodyclose // Dial closes it.
		t.Errorf("the streamer got %v", err)
	}
	r.dial(r.playerURL).expectClose("pass_invalid: ")
}

func TestOnlySeatsAndEnginesGetTURNCredentials(t *testing.T) {
	r := newRigWith(t, "puppet", func(s *seat.Settings, _ *seat.App) {
		s.ICE.URLs, s.ICE.Secret, s.ICE.RelayOnly = []string{"turn:127.0.0.1:3478"}, "first secret", true
	})
	_, streamerURL := r.nextPuppet()
	engine := r.dial(streamerURL)
	engine.expect("identify")
	engine.expectText(`:show-engine","credential":"`)
	s := r.visit(Reservation{})
	door, _, _ := strings.Cut(s.SocketURL, "?")
	r.dial(door).expectClose("pass_invalid: ")

	r.settings.ICE.Secret = "second secret"
	r.reload()
	r.dial(s.SocketURL).expectText(`"urls":["turn:127.0.0.1:3478"]`, `"credential":"`, `"iceTransportPolicy":"relay"`)
	engine.expectText(`:show-engine","credential":"`)
}

func TestSeatsAreAtTheOperatorsDomain(t *testing.T) {
	r := newRigWith(t, "puppet", func(s *seat.Settings, _ *seat.App) { s.WorkerURL = "https://play.example.com/{node}/{host}/" })
	const base = "s://play.example.com/battle-test/127.0.0.1/stream/"
	if s := r.visit(Reservation{}); !strings.HasPrefix(s.PageURL, "http"+base+"?pass=") || !strings.HasPrefix(s.SocketURL, "ws"+base+"signal?pass=") {
		t.Fatalf("got %+v", s)
	}
}
