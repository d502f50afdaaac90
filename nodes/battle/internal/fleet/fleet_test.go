package fleet

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAViewerWhoseReservationLapsedIsRefusedAndTheNextKeepsTheInstance(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.ConnectTimeout = 3 * time.Second })
	_, streamerURL := r.nextPuppet()
	engine := r.engine(streamerURL, "kept")
	a, lapsed := r.reserve(1)
	lapsed()

	b, _ := r.reserve(1)
	viewer, _ := r.watch(b[0])
	engine.expect("playerConnected")
	r.dial(a[0].SocketURL).expectClose("pass_expired: ")
	engine.send(message{Type: "offer", PlayerID: "101"})
	viewer.expect("offer")
}

func TestTheSecondViewerGetsAFreshInstance(t *testing.T) {
	r := newRig(t, "standin", func(a *seat.App) { a.ReconnectGrace = 0 })
	seats, left := r.reserve(1)
	viewer, first := r.watch(seats[0])
	viewer.expect("offer")
	_ = viewer.CloseNow()
	left()

	seats, _ = r.reserve(1)
	viewer, second := r.watch(seats[0])
	viewer.expect("offer")
	if first == second {
		t.Fatalf("both viewers got process %s", first)
	}
}

func TestAColdSlotStartsOnDemandAndOffersOnlyLoopback(t *testing.T) {
	r := newRig(t, "standin", func(a *seat.App) { a.Slots, a.Warm = 2, 0 })
	r.awaitSlots(seat.Cold, 2)
	seats, _ := r.reserve(1)
	viewer, _ := r.watch(seats[0])
	sdp := viewer.expect("offer").SDP
	if all := strings.Count(sdp, "a=candidate:"); all == 0 || len(regexp.MustCompile(`a=candidate:.* 127\.`).FindAllString(sdp, -1)) != all {
		t.Errorf("the offer is %s", sdp)
	}
	r.awaitSlots(seat.Cold, 1)
	r.awaitSlots(seat.Active, 1)
}

func TestAViewerWithoutAPassIsToldWhyAndNothingElse(t *testing.T) {
	r := newRig(t, "standin", nil)
	seats, _ := r.reserve(1)
	r.awaitSlots(seat.Connecting, 1)
	door, _, _ := strings.Cut(seats[0].SocketURL, "?")
	later := time.Now().Add(time.Hour)
	for _, query := range []string{
		"",
		"?pass=" + seats[0].Pass[:len(seats[0].Pass)-4],
		"?pass=" + r.keys.Sign(pass.Claims{Door: "battle-other", Subject: "show/1", Expires: later}),
		"?pass=" + r.keys.Sign(pass.Claims{Door: "battle-test", Subject: "a-battle", Expires: later}),
	} {
		viewer := r.dial(door + query)
		viewer.send(message{Type: "listStreamers"})
		viewer.expectClose("pass_invalid: ")
	}
	r.awaitSlots(seat.Connecting, 1)
}

func TestASeatOutlivesItsSocketAndHasOneAtATime(t *testing.T) {
	r := newRig(t, "puppet", nil)
	_, streamerURL := r.nextPuppet()
	engine := r.engine(streamerURL, "same")
	seats, _ := r.reserve(1)
	sees := func(kind, player string) {
		t.Helper()
		if got := engine.expect(kind).PlayerID; got != player {
			t.Fatalf("%s for %s, want %s", kind, got, player)
		}
	}
	dropped, _ := r.watch(seats[0])
	sees("playerConnected", "101")
	_ = dropped.CloseNow()
	sees("playerDisconnected", "101")

	older, _ := r.watch(seats[0])
	sees("playerConnected", "102")
	newer, _ := r.watch(seats[0])
	older.expectClose("replaced: ")
	sees("playerDisconnected", "102")
	sees("playerConnected", "103")
	engine.send(message{Type: "offer", PlayerID: "103"})
	newer.expect("offer")
}

func TestViewersAndInstancesReachOnlyTheirOwn(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Slots, a.Warm = 2, 0 })
	var engines, viewers []*peer
	for _, id := range []string{"car", "boat"} {
		seats, _ := r.reserve(1)
		_, streamerURL := r.nextPuppet()
		engine := r.engine(streamerURL, id)
		viewer, shown := r.watch(seats[0])
		if shown != id {
			t.Fatalf("shown %s, want %s", shown, id)
		}
		engine.expect("playerConnected")
		engines, viewers = append(engines, engine), append(viewers, viewer)
	}
	viewers[0].send(message{Type: "subscribe", StreamerID: "boat"})
	viewers[0].expect("subscribeFailed")
	for _, player := range []string{"102", "101"} {
		engines[0].send(message{Type: "offer", PlayerID: player, SDP: "car " + player})
	}
	first := viewers[0].expect("offer").SDP
	engines[1].send(message{Type: "offer", PlayerID: "101", SDP: "boat 101"})
	if second := viewers[1].expect("offer").SDP; first != "car 101" || second != "boat 101" {
		t.Fatalf("the viewers got %q and %q", first, second)
	}
}

func TestAnInstanceCanDismissOneOfItsViewers(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Viewers = 2 })
	_, streamerURL := r.nextPuppet()
	engine := r.engine(streamerURL, "shared")
	seats, done := r.reserve(2)
	first, _ := r.watch(seats[0])
	second, _ := r.watch(seats[1])
	engine.send(message{Type: "disconnectPlayer", PlayerID: "101", Reason: "time is up"})
	first.expectClose("finished: time is up")
	r.dial(seats[0].SocketURL).expectClose("pass_expired: ")
	second.send(message{Type: "ping"})
	second.expect("pong")

	engine.send(message{Type: "disconnectPlayer", PlayerID: "102"})
	second.expectClose("finished: ")
	done()
}

func TestAFailedInstanceEndsItsSeatsAndIsReplaced(t *testing.T) {
	for reason, fail := range map[string]func(pid int, engine *peer) error{
		"exited": func(pid int, _ *peer) error {
			process, err := os.FindProcess(pid)
			if err != nil {
				return err
			}
			return process.Kill()
		},
		"lost its connection": func(_ int, engine *peer) error { return engine.CloseNow() },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t, "puppet", nil)
			pid, oldURL := r.nextPuppet()
			engine := r.engine(oldURL, "old")
			seats, done := r.reserve(1)
			viewer, _ := r.watch(seats[0])
			engine.expect("playerConnected")
			if err := fail(pid, engine); err != nil {
				t.Fatal(err)
			}
			viewer.expectClose("unavailable: the instance " + reason)
			done()

			_, newURL := r.nextPuppet()
			if _, answer, err := websocket.Dial(t.Context(), oldURL, nil); err == nil || answer.StatusCode != http.StatusForbidden { //nolint:bodyclose // Dial closes it.
				t.Errorf("the old URL gave %v", err)
			}
			r.engine(newURL, "new")
			r.awaitSlots(seat.Idle, 1)
			if log := r.log.String(); !strings.Contains(log, "dialling ws://127.0.0.1:") || strings.Contains(log, path.Base(oldURL)) || strings.Contains(log, seats[0].Pass) {
				t.Error("the log must have the output, and no token or pass")
			}
		})
	}
}

func TestAnInstanceThatNeverDialsEndsItsReservation(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Warm, a.StartTimeout = 0, 100*time.Millisecond })
	_, done := r.reserve(1)
	done()
	r.awaitSlots(seat.Cold, 1)
	if log := r.log.String(); !strings.Contains(log, "not ready within start_timeout") {
		t.Error("the log does not say why")
	}
}

func TestASecondSocketCannotTakeOverAnInstance(t *testing.T) {
	r := newRig(t, "puppet", nil)
	_, streamerURL := r.nextPuppet()
	engine := r.engine(streamerURL, "first")
	r.dial(streamerURL).expectStatus(websocket.StatusPolicyViolation, "conflict: ")
	engine.send(message{Type: "ping"})
	engine.expect("pong")
}

func TestReserveSaysWhyItRefuses(t *testing.T) {
	r := newRig(t, "puppet", nil)
	refused := func(app string, viewers int, want musterv1.Code) {
		t.Helper()
		if _, err := r.Reserve(Reservation{App: app, Viewers: make([]string, viewers), Done: func([]byte) { t.Error("Done ran") }}); musterv1.CodeOf(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	refused("attic", 1, musterv1.Code_CODE_NOT_FOUND)
	refused("show", 2, musterv1.Code_CODE_INVALID)
	r.reserve(1)
	refused("show", 1, musterv1.Code_CODE_FULL)
}

func TestCloseTellsViewersAndEndsTheInstances(t *testing.T) {
	r := newRig(t, "standin", nil)
	seats, done := r.reserve(1)
	viewer, _ := r.watch(seats[0])
	viewer.expect("offer")
	closed := make(chan error)
	go func() { closed <- r.Close(t.Context()) }()
	viewer.expectClose("shutting_down: ")
	done()
	if err := <-closed; err != nil || !strings.Contains(r.log.String(), "instance ended") {
		t.Fatalf("Close returned %v before the instance ended", err)
	}
}

func TestAMissingProgramIsNamedAtStart(t *testing.T) {
	app := seat.App{Command: []string{filepath.Join(t.TempDir(), "Game.sh"), "{streamer_url}"}}
	app.Defaults()
	_, err := Start(Options{Settings: seat.Settings{Apps: map[string]seat.App{"show": app}}, URL: "http://127.0.0.1:1"})
	if err == nil || !strings.HasPrefix(err.Error(), "stream.apps.show.command: cannot run") || !strings.Contains(err.Error(), "Game.sh") {
		t.Fatalf("got %v", err)
	}
}

func TestThePageURLServesThePageAndNamesTheSocket(t *testing.T) {
	r := newRig(t, "puppet", nil)
	seats, _ := r.reserve(1)
	page, err := url.Parse(seats[0].PageURL)
	if err != nil || page.Query().Get("ss") != seats[0].SocketURL || page.Query().Get("pass") != seats[0].Pass {
		t.Fatalf("got %+v, %v", seats[0], err)
	}
	answer, err := http.Get(seats[0].PageURL)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if body, err := io.ReadAll(answer.Body); !strings.Contains(string(body), "<video") || answer.Header.Get("Referrer-Policy") != "no-referrer" {
		t.Fatalf("got %v %s, %v", answer.Header, body, err)
	}
}
