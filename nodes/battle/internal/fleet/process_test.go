package fleet

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
)

func (r *rig) reload() {
	r.t.Helper()
	if err := r.Reload(r.settings); err != nil {
		r.t.Fatal(err)
	}
}

// change edits a copy of the app, since the fleet has the map.
func (r *rig) change(edit func(*seat.App)) {
	app := r.settings.Apps["show"]
	edit(&app)
	r.settings.Apps = maps.Clone(r.settings.Apps)
	r.settings.Apps["show"] = app
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		if !strings.Contains(r.log.String(), text) {
			return errors.New("the log lacks " + text)
		}
		return nil
	})
}

func (r *rig) request(method, url, body string, status int, want string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Close = true
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode != status || !strings.Contains(string(text), want) {
		r.t.Fatalf("%s %s gave %d %s; want %d %s", method, url, answer.StatusCode, text, status, want)
	}
}

func TestAnInstanceLearnsItsLaunchAndItsResultEndsTheBattle(t *testing.T) {
	r := newRigWith(t, "puppet", func(s *seat.Settings, a *seat.App) {
		s.Budget.GPUs, a.Warm = []string{"7"}, 0
		a.Command[3] = "{streamer_url} {result_url} gpu={gpu} {min_port}-{max_port}"
	})
	reports := make(chan []byte, 1)
	s := r.visit(Reservation{Args: []string{"-Map={gpu} x"}, Values: map[string]string{"car": "gt"}, Done: func(report []byte) { reports <- report }})
	_, line := r.nextPuppet()
	urls := strings.Fields(line)
	r.awaitLog("gpu=7 49152-49167 [-Map={gpu} x]")
	r.engine(urls[0], "car")
	viewer, _ := r.watch(s)
	r.request("GET", urls[1], "", 200, `{"battle":"b","values":{"car":"gt"}}`)
	r.request("POST", urls[1], "{", 400, "JSON")
	r.request("POST", urls[1], `"`+strings.Repeat("x", maxReport)+`"`, 400, "64 KiB")
	r.request("POST", urls[1]+"X", "1", 403, "")
	r.request("POST", urls[1], `{"laps":3}`, 200, "")
	viewer.expectClose("finished: the battle is over")
	if got := string(<-reports); got != `{"laps":3}` {
		t.Fatalf("the report is %s", got)
	}
	r.request("POST", urls[1], `{"laps":4}`, 403, "")
}

func TestAnEngineThatTakesNoURLGetsAPortOfItsOwn(t *testing.T) {
	r := newRig(t, "standin", func(a *seat.App) {
		a.Dialect, a.Command = seat.Dialect427, []string{"{self}", "standin", "-EngineVersion=4.27", "-PixelStreamingIP=127.0.0.1", "-PixelStreamingPort={streamer_port}"}
	})
	r.awaitSlots(seat.Idle, 1)
}

func TestAViewerWaitsUntilTheProbeSucceeds(t *testing.T) {
	loaded := filepath.Join(t.TempDir(), "loaded")
	r := newRig(t, "puppet", func(a *seat.App) { a.ReadyProbe = []string{"{self}", "probe", loaded + "{slot}"} })
	r.readyPuppet()
	viewer := r.dial(r.visit(Reservation{}).SocketURL)
	viewer.expect("config")
	viewer.send(message{Type: "listStreamers"})
	r.awaitLog("not loaded")
	viewer.say(`{"type":"stats"}`) // and no list comes before the pong
	if err := os.WriteFile(loaded+"0", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	viewer.expect("streamerList")
}

func TestAReloadReplacesTheIdleInstanceAndLeavesTheViewerAlone(t *testing.T) {
	r := newRig(t, "puppet", func(a *seat.App) { a.Slots = 2 })
	busy := r.readyPuppet()
	viewer, _ := r.watch(r.visit(Reservation{}))
	idle := r.readyPuppet()
	r.change(func(a *seat.App) { a.Command = append(a.Command[:4:4], "-v2") })
	r.reload()
	idle.expectClose("finished: ")
	r.awaitLog("[-v2]")
	busy.expect("playerConnected")
	busy.send(message{Type: "offer", PlayerID: "101"})
	viewer.expect("offer")

	for want, spoil := range map[string]func(*seat.App){
		"cannot run":      func(a *seat.App) { a.Command = []string{filepath.Join(r.puppets, "missing")} },
		"needs a restart": func(a *seat.App) { a.Viewers++ },
	} {
		good := r.settings
		r.change(spoil)
		if err := r.Reload(r.settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		r.settings = good
	}
}

func TestWebRootIsServedWithoutWhatIsHiddenOrOutsideIt(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "www")
	err := os.MkdirAll(filepath.Join(root, "images"), 0o700)
	for _, name := range []string{"outside", "www/player.html", "www/.env"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	if err = errors.Join(err, os.Symlink("../outside", filepath.Join(root, "link"))); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, "puppet", func(a *seat.App) { a.WebRoot = root })
	page := r.visit(Reservation{}).PageURL
	r.request("GET", page, "", 200, "www/player.html")
	base, _, _ := strings.Cut(page, "?")
	for _, name := range []string{".env", "link", "images/", "..%2foutside"} {
		r.request("GET", base+name, "", 404, "")
	}
}
