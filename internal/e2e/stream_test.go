//go:build real

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// watchStream subscribes to the first streamer, waits for its offer, and returns its id.
func watchStream(t *testing.T, socketURL string, options *websocket.DialOptions) (conn *websocket.Conn, id string) {
	t.Helper()
	ctx := patient(t)
	conn, _, err := websocket.Dial(ctx, socketURL, options) //nolint:bodyclose // Dial closes it.
	check(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	next := func(kind string) (ids []string) {
		var m struct {
			Type string
			IDs  []string
		}
		for m.Type != kind {
			check(t, wsjson.Read(ctx, conn, &m))
		}
		return m.IDs
	}
	testenv.Eventually(t, rig.Patience, func() error {
		check(t, wsjson.Write(ctx, conn, map[string]string{"type": "listStreamers"}))
		if ids := next("streamerList"); len(ids) > 0 {
			id = ids[0]
			return nil
		}
		return errors.New("no streamer is listed")
	})
	check(t, wsjson.Write(ctx, conn, map[string]string{"type": "subscribe", "streamerId": id}))
	next("offer")
	return conn, id
}

func socketOfPage(t *testing.T, page string) string {
	return must(url.Parse(page))(t).Query().Get("ss")
}

func TestAnEngineThatDialsInIsWatchedWithoutAPassAndThroughTheEntrance(t *testing.T) {
	t.Parallel()
	streamers, players := testenv.FreePort(t), testenv.FreePort(t)
	c := rig.Dev(t, fmt.Sprint("stream.apps.open.streamer_port=", streamers), fmt.Sprint("stream.apps.open.player_port=", players))
	dev := c.StartDev("--config", rig.Config(t, "open-signalling.yaml"))
	rig.Command{Args: []string{"standin", "-LoopbackOnly", fmt.Sprint("-PixelStreamingURL=ws://127.0.0.1:", streamers)}}.Start(t)
	if code, page := rig.Get(t, fmt.Sprint("http://127.0.0.1:", players)); code != http.StatusOK || !strings.Contains(page, "<video") {
		t.Fatalf("the player port answers %d: %s", code, page)
	}
	first, _ := watchStream(t, fmt.Sprint("ws://127.0.0.1:", players), nil)
	check(t, first.CloseNow())
	watchStream(t, socketOfPage(t, awaitSeat(t, c.Entrance)), nil)
	dev.Stop()
}

func TestBehindOneTLSProxyViewersSeeItsDomainAndAQuietSocketIsPinged(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		port, path, _ := strings.Cut(r.In.URL.Path[1:], "/")
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.Path = "http", "127.0.0.1:"+port, "/"+path
	}})
	defer proxy.Close()
	c := rig.Dev(t, "stream.worker_url="+proxy.URL+"/{port}", "stream.silence_timeout=8s")
	c.StartDev()
	page := awaitSeat(t, c.Entrance)
	answer, err := proxy.Client().Get(page)
	check(t, err)
	if check(t, answer.Body.Close()); answer.StatusCode != http.StatusOK || !strings.HasPrefix(page, proxy.URL) {
		t.Fatalf("%s answers %d", page, answer.StatusCode)
	}
	ctx, pinged := context.WithCancelCause(patient(t))
	defer pinged(nil)
	errPinged := errors.New("pinged")
	conn, _ := watchStream(t, socketOfPage(t, page), &websocket.DialOptions{
		HTTPClient:     proxy.Client(),
		OnPingReceived: func(context.Context, []byte) bool { pinged(errPinged); return true },
	})
	if _, _, err := conn.Read(ctx); !errors.Is(context.Cause(ctx), errPinged) {
		t.Fatalf("no ping came: %v", err)
	}
}

func TestSIGHUPGivesTheNextViewerTheNewCommand(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "stream.yaml")
	write := func(id string) {
		text := `stream: {apps: {show: {command: ["{self}", standin, "-PixelStreamingURL={streamer_url}", "-PixelStreamingID=` + id + `"]}}}`
		check(t, os.WriteFile(file, []byte(text), 0o600))
	}
	write("old")
	c := rig.Dev(t, "log.level=info")
	dev := c.StartDev("--config", file)
	// The second has a placeholder that does not exist.
	for _, step := range [][2]string{{"new", "reloaded the workers"}, {"{newer}", "were not reloaded"}} {
		write(step[0])
		dev.Signal(syscall.SIGHUP)
		testenv.Eventually(t, rig.Patience, func() error {
			if !strings.Contains(dev.Log(), step[1]) {
				return errors.New("the log lacks " + step[1])
			}
			return nil
		})
	}
	if _, id := watchStream(t, socketOfPage(t, awaitSeat(t, c.Entrance)), nil); id != "new" {
		t.Fatalf("the viewer got the %s instance", id)
	}
}

func TestAGameLaunchesAStreamedBattleAndItsPlayersGetTheResult(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The engine leaves its arguments in a file.
	c := rig.Dev(t, "stream.apps.showroom.viewers=2", "stream.apps.showroom.warm=0", "stream.apps.showroom.connect_timeout=1m", "stream.apps.showroom.parameters=car",
		`stream.apps.showroom.command=[sh, -c, 'echo "$@" > `+dir+`/args; exec "$0" standin "$@"', {self}, {result_url}, -PixelStreamingURL={streamer_url}]`)
	c.Binary = filepath.Join(dir, "race")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", c.Binary, "./testdata/race").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c.StartDev("--config", rig.Config(t, "supervised-stream.yaml"))
	args := func() []string { return strings.Fields(string(must(os.ReadFile(filepath.Join(dir, "args")))(t))) }

	ctx, host, guest := patient(t), signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest())
	must(guest.JoinRoom(ctx, must(host.OpenRoom(ctx, "showroom"))(t).GetRoomId()))(t)
	check(t, guest.SetReady(ctx, true))
	check(t, host.StartRoom(ctx))
	place := must(guest.Assignment(ctx))(t)
	watchStream(t, place.GetBattle().GetWebsocketUrl(), nil)
	must(host.Assignment(ctx))(t)
	again := must(host.FindBattle(ctx))(t)
	wantText(t, again.GetBattleId(), place.GetBattleId())
	watchStream(t, again.GetBattle().GetWebsocketUrl(), nil)
	wantText(t, strings.Join(args(), " "), "-Driver="+host.PlayerID(), "-Driver="+guest.PlayerID())
	answer, err := http.Post(args()[0], "application/json", strings.NewReader(`{"`+guest.PlayerID()+`":3}`))
	check(t, err)
	if check(t, answer.Body.Close()); answer.StatusCode != http.StatusOK {
		t.Fatalf("the result URL answers %d", answer.StatusCode)
	}
	wantRecord(t, guest, 1, 1)
	wantRecord(t, host, 1, 0)

	watchStream(t, socketOfPage(t, awaitSeat(t, c.Entrance+"/?car=gt&cheat=1")), nil)
	_, launch := rig.Get(t, args()[0])
	wantText(t, launch, `"values":{"car":"gt","track":"alps"}`)
}
