//go:build real

package fleet

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
)

// oneBrowser keeps these tests from starving one another.
var oneBrowser sync.Mutex

// browse runs a script of testdata on a seat that it reaches by a redirect, as from an entrance.
func (r *rig) browse(script string) {
	r.t.Helper()
	entrance := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		seats, err := r.Reserve(Reservation{App: "show", Viewers: []string{""}})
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
	out, err := exec.CommandContext(ctx, "node", filepath.Join("testdata", script), testenv.Chromium(r.t), entrance.URL, screenshots).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestTheBuiltInPagePlaysTheStandInAndItsInputChangesThePicture(t *testing.T) {
	newRig(t, "standin", nil).browse("player.mjs")
}

func TestEpicsLibraryDecodesTheStandInAndSeesItsClickArrive(t *testing.T) {
	newRig(t, "standin", func(a *seat.App) { a.Warm = 0 }).browse("epic.mjs")
}

func TestThePageSaysWhyItEndedOrWasRefusedAndLeadsBackToTheEntrance(t *testing.T) {
	newRig(t, "standin", func(a *seat.App) { a.ReconnectGrace = 0 }).browse("states.mjs")
}
