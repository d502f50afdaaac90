//go:build real

package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
)

// oneBrowser keeps these tests from starving one another.
var oneBrowser sync.Mutex

// browse runs a script of testdata on a seat that it reaches by a redirect, as from an entrance.
func (r *rig) browse(script, argument string) {
	r.t.Helper()
	entrance := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var err error
		seats := make([]Seat, 1)
		if room := request.URL.Query().Get("roomId"); room != "" {
			seats[0], err = r.Join(room, "guest", false)
		} else {
			id := rand.Text()
			seats, err = r.Reserve(Reservation{
				App: "show", Battle: id, Viewers: []string{"host"}, Invitation: "http://" + request.Host + "/?roomId=" + id,
				Values: map[string]string{"car": "<b>gt</b>"},
			})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusOK)
			return
		}
		http.Redirect(w, request, seats[0].PageURL+"&entrance="+url.QueryEscape("http://"+request.Host+"/"), http.StatusFound)
	}))
	defer entrance.Close()
	oneBrowser.Lock()
	defer oneBrowser.Unlock()
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Minute)
	defer cancel()
	screenshots := cmp.Or(os.Getenv("TEST_SCREENSHOTS"), r.t.TempDir())
	out, err := exec.CommandContext(ctx, "node", filepath.Join("testdata", script), testenv.Chromium(r.t), entrance.URL, screenshots, argument).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func speaking(t *testing.T, version string) func(*seat.App) {
	return func(a *seat.App) {
		if err := a.Dialect.UnmarshalText([]byte(version)); err != nil {
			t.Fatal(err)
		}
		a.Warm, a.Command = 0, append(a.Command, "-EngineVersion="+version)
	}
}

func TestTheBuiltInPagePlaysTheStandInAndItsFiguresReachTheMetrics(t *testing.T) {
	r := newRig(t, "standin", speaking(t, "5.0"))
	r.browse("player.mjs", "connected")
	for name, f := range r.metrics.figures {
		if testutil.CollectAndCount(f) != 1 {
			t.Errorf("the metrics have no %s", name)
		}
	}
	r.awaitMedia(map[string]float64{"connected": 1})
}

func TestAVideoThatFindsNoRouteCountsAsFailed(t *testing.T) {
	r := newRig(t, "standin", speaking(t, "5.5"))
	r.browse("blocked.mjs", "")
	r.awaitMedia(map[string]float64{"failed": 1})
}

func TestAStreamPlaysThroughCoturnAlone(t *testing.T) {
	newRigWith(t, "standin", func(s *seat.Settings, _ *seat.App) {
		s.ICE.Secret, s.ICE.RelayOnly = rand.Text(), true
		s.ICE.URLs = []string{"turn:" + testenv.Coturn(t, s.ICE.Secret).Addr}
	}).browse("player.mjs", "connected, relayed")
}

func TestEpicsLibrariesDecodeTheStandInAndSeeTheirClicksArrive(t *testing.T) {
	for _, version := range []string{"5.2", "5.4", "5.7"} {
		t.Run(version, func(t *testing.T) { newRig(t, "standin", speaking(t, version)).browse("epic.mjs", version) })
	}
}

// The 5.2 dialect, through which Epic's own server does not let this library play.
func TestTheExampleFrontendPlaysFromWebRootAndPassesOnTheValues(t *testing.T) {
	root := t.TempDir()
	build := filepath.Join(testenv.Root(t), "examples", "epic-frontend", "build.mjs")
	if out, err := exec.CommandContext(t.Context(), "node", build, root).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	newRig(t, "standin", func(a *seat.App) {
		speaking(t, "5.2")(a)
		a.WebRoot = root
	}).browse("example.mjs", "")
}

// In the 4.27 dialect the guest's page asks for a data channel by itself, so only the
// worker can keep it from having input.
func TestTwoBrowsersShareARoomThatItsHostRules(t *testing.T) {
	newRig(t, "standin", func(a *seat.App) {
		speaking(t, "4.27")(a)
		a.Viewers = 3
	}).browse("room.mjs", "")
}

func TestAnIdleViewerIsWarnedAndThenLosesTheSeat(t *testing.T) {
	newRig(t, "standin", func(a *seat.App) { a.IdleTimeout, a.IdleWarning = 6*time.Second, 5500*time.Millisecond }).browse("idle.mjs", "")
}

func TestThePageSaysWhyItEndedOrWasRefusedAndLeadsBackToTheEntrance(t *testing.T) {
	newRig(t, "standin", func(a *seat.App) { a.ReconnectGrace = 0 }).browse("states.mjs", "")
}
