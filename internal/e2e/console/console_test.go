//go:build real

package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// Battles outlast the tests, however slow the machine.
var longBattles = []string{"modes.duel.time_limit=10m", "battle.join_timeout=2m"}

// browse runs a script that drives the console at url in headless Chromium.
func browse(t *testing.T, script, url, token string, env ...string) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "--experimental-websocket", "internal/e2e/console/testdata/"+script+".mjs")
	node.Dir = testenv.Root(t)
	node.Env = append(append(os.Environ(), env...), "TEST_ADMIN="+url, "TEST_TOKEN="+token,
		"TEST_CHROMIUM="+testenv.Chromium(t), "TEST_SCREENSHOTS="+cmp.Or(os.Getenv("TEST_SCREENSHOTS"), t.TempDir()))
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func TestTheAPIKeepsToItsDocumentAndItsToken(t *testing.T) {
	t.Parallel()
	c := rig.Dev(t, append([]string{"scaling.pools.default.min=2", "scaling.pools.default.max=2"}, longBattles...)...)
	if printed := c.StartDev().Output(); !strings.Contains(printed, "Console "+c.Admin+" ") {
		t.Errorf("the console's URL is not in:\n%s", printed)
	}
	token := tokenOf(t, c)
	checkAPI(t, c, c.Admin, token)
}

// The console is that of a second BattleMgr, alone in its process, so all that it shows comes from others.
func TestChromiumDrainsANodeAndBansAPlayer(t *testing.T) {
	t.Parallel()
	c := rig.Stores(t, longBattles...)
	first := c.Command([]string{"run", "login", "playermgr", "battlemgr", "lobby", "battle", "battle"}).Start(t)
	c.Ready(first)
	port := testenv.FreePort(t)
	second := c.Run(cluster.BattleMgr, fmt.Sprint("admin.port=", port), "log.level=debug")
	token := tokenOf(t, c)
	browse(t, "operate", fmt.Sprint("http://127.0.0.1:", port), token, "TEST_LOGIN="+c.Page)
	if log := second.Log(); strings.Contains(first.Log()+log, token) || !strings.Contains(log, "operator=Zoë") {
		t.Errorf("the log should name who drained, and never the token:\n%s", log)
	}
}

func TestChromiumWatchesAFleetOfStreamsWithoutMySQL(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<b>no GPU quota</b>", http.StatusServiceUnavailable)
	}))
	t.Cleanup(hook.Close)
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.apps.showroom.slots=3", "stream.apps.showroom.connect_timeout=5m",
		"stream.gpus=0,1", "stream.gpu_encoders=2", "stream.gpu_memory_mb=8000", "stream.apps.showroom.gpu_memory_mb=3000",
		"scaling.pools.default.driver=webhook", "scaling.pools.default.max=3", "scaling.pools.default.webhook.url="+hook.URL)
	nodes := c.RunAll(cluster.BattleMgr, cluster.Battle)
	browse(t, "fleet", c.Admin, tokenOf(t, c), "TEST_ENTRANCE="+c.Entrance, fmt.Sprint("TEST_BATTLEMGR_PID=", nodes[0].PID()), fmt.Sprint("TEST_WORKER_PID=", nodes[1].PID()))
}
