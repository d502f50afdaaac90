package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/goleak"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/standin"
	"github.com/muster/muster/internal/testenv"
)

const patience = 30 * time.Second

// TestMain lets this binary be {self}. As "standin" it is the stand-in, named
// after its process. As "puppet" it leaves its URL in a folder and waits, so
// that a test can speak for it. As "probe" it succeeds if a file exists.
func TestMain(m *testing.M) {
	pid := strconv.Itoa(os.Getpid())
	switch role := append(os.Args, "")[1]; role {
	case "standin":
		panic(standin.Run(context.Background(), append(os.Args[2:], "-PixelStreamingID="+pid), slog.Default()))
	case "puppet":
		fmt.Println("dialling", os.Args[3], os.Args[4:])
		if err := os.WriteFile(filepath.Join(os.Args[2], pid), []byte(os.Args[3]+"\n"), 0o600); err != nil {
			panic(err)
		}
		time.Sleep(2 * time.Minute)
	case "probe":
		if _, err := os.Stat(os.Args[2]); err != nil {
			fmt.Println("not loaded")
			os.Exit(1)
		}
	default:
		goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // gnet's pool starts with the program
	}
}

// rig is a fleet with the one app "show", behind an HTTP server.
type rig struct {
	*Fleet
	t        *testing.T
	url      string
	keys     *pass.Keys
	log      logBuffer
	puppets  string
	settings seat.Settings
	// The fixed ports of the role "dial-in".
	streamerURL, playerURL string
	battles                int
}

type logBuffer struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// newRig starts a fleet of role. No seat lapses in a test unless adjust says so.
func newRig(t *testing.T, role string, adjust func(*seat.App)) *rig {
	t.Helper()
	return newRigWith(t, role, func(_ *seat.Settings, a *seat.App) {
		if adjust != nil {
			adjust(a)
		}
	})
}

func newRigWith(t *testing.T, role string, adjust func(*seat.Settings, *seat.App)) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, puppets: t.TempDir()}
	app := seat.App{Command: []string{"{self}", "standin", "-PixelStreamingURL={streamer_url}", "-RenderOffscreen"}}
	if role == "puppet" {
		app.Command = []string{"{self}", "puppet", r.puppets, "{streamer_url}"}
	}
	app.Defaults()
	app.ConnectTimeout, app.ReconnectGrace = time.Hour, time.Hour
	if role == "dial-in" {
		app.Command, app.RequirePass = nil, false
		app.StreamerPort, app.PlayerPort = testenv.FreePort(t), testenv.FreePort(t)
		r.streamerURL, r.playerURL = fmt.Sprint("ws://127.0.0.1:", app.StreamerPort), fmt.Sprint("ws://127.0.0.1:", app.PlayerPort)
	}
	r.settings.Defaults()
	adjust(&r.settings, &app)
	r.settings.Apps = map[string]seat.App{"show": app}
	var err error
	if r.keys, err = pass.NewKeys([]string{pass.NewSecret()}); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	r.url = "http://" + server.Listener.Addr().String()
	r.Fleet, err = Start(Options{
		Settings: r.settings, Bind: loopback, PrivateBind: loopback, Front: new(front.Front),
		NodeID: "battle-test", Keys: r.keys, URL: r.url,
		Log: slog.New(slog.NewTextHandler(&r.log, nil)), Metrics: prometheus.NewRegistry(),
	})
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler = r.Handler()
	server.Start()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := r.Close(ctx); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

// reserve returns the seats, and a function that waits for the reservation's end.
func (r *rig) reserve(viewers int) (seats []Seat, awaitDone func()) {
	r.t.Helper()
	done := make(chan struct{})
	r.battles++
	seats, err := r.Reserve(Reservation{App: "show", Battle: fmt.Sprint("b", r.battles), Viewers: make([]string, viewers), Done: func([]byte) { close(done) }})
	if err != nil {
		r.t.Fatal(err)
	}
	return seats, func() {
		r.t.Helper()
		select {
		case <-done:
		case <-time.After(patience):
			r.t.Fatal("the reservation did not end")
		}
	}
}

func (r *rig) awaitSlots(state seat.State, want float64) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		if got := testutil.ToFloat64(r.metrics.slots.WithLabelValues("show", state.String())); got != want {
			return fmt.Errorf("%v slots are %v, want %v", got, state, want)
		}
		return nil
	})
}

// nextPuppet waits for a puppet that it has not returned before.
func (r *rig) nextPuppet() (pid int, streamerURL string) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		files, _ := filepath.Glob(filepath.Join(r.puppets, "*"))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			if line, whole := strings.CutSuffix(string(text), "\n"); whole {
				streamerURL = line
				pid, _ = strconv.Atoi(filepath.Base(file))
				return os.Remove(file)
			}
		}
		return errors.New("no new process")
	})
	return pid, streamerURL
}

// engine identifies itself as id at an instance's URL.
func (r *rig) engine(streamerURL, id string) *peer {
	r.t.Helper()
	p := r.dial(streamerURL)
	p.expect("identify")
	p.expect("config")
	p.send(message{Type: "endpointId", ID: id})
	p.expect("endpointIdConfirm")
	return p
}

// watch subscribes on a seat and returns the id of the one streamer that it is shown.
func (r *rig) watch(s Seat) (*peer, string) {
	r.t.Helper()
	p := r.dial(s.SocketURL)
	p.expect("config")
	p.send(message{Type: "listStreamers"})
	ids := p.expect("streamerList").IDs
	if len(ids) != 1 {
		r.t.Fatalf("shown the streamers %v", ids)
	}
	p.send(message{Type: "subscribe", StreamerID: ids[0]})
	return p, ids[0]
}

type message struct {
	Type       string   `json:"type"`
	ID         string   `json:"id,omitempty"`
	IDs        []string `json:"ids,omitempty"`
	StreamerID string   `json:"streamerId,omitempty"`
	PlayerID   string   `json:"playerId,omitempty"`
	SDP        string   `json:"sdp,omitempty"`
	Reason     string   `json:"reason,omitempty"`
}

// peer is a test's end of a signalling socket.
type peer struct {
	*websocket.Conn
	t *testing.T
}

func (r *rig) dial(url string) *peer {
	r.t.Helper()
	conn, _, err := websocket.Dial(r.t.Context(), url, nil) //nolint:bodyclose // Dial closes it.
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	return &peer{Conn: conn, t: r.t}
}

func (p *peer) send(m message) {
	p.t.Helper()
	if err := wsjson.Write(p.t.Context(), p.Conn, m); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) next() (m message, err error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	err = wsjson.Read(ctx, p.Conn, &m)
	return m, err
}

func (p *peer) expect(kind string) message {
	p.t.Helper()
	m, err := p.next()
	if err != nil || m.Type != kind {
		p.t.Fatalf("got %+v, %v; want %s", m, err, kind)
	}
	return m
}

// expectClose wants, before any other message, the close that stops Epic's library from redialling.
func (p *peer) expectClose(reason string) {
	p.t.Helper()
	p.expectStatus(websocket.StatusGoingAway, reason)
}

func (p *peer) expectStatus(status websocket.StatusCode, reason string) {
	p.t.Helper()
	m, err := p.next()
	if c, _ := errors.AsType[websocket.CloseError](err); c.Code != status || !strings.HasPrefix(c.Reason, reason) {
		p.t.Fatalf("got %+v, %v; want %d and %q", m, err, status, reason)
	}
}
