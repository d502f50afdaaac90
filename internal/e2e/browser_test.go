//go:build real

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// browse runs a script that drives headless Chromium at url.
func browse(t *testing.T, script, url string, more ...string) {
	t.Helper()
	args := []string{script, testenv.Chromium(t), url, cmp.Or(os.Getenv("TEST_SCREENSHOTS"), t.TempDir())}
	node := exec.CommandContext(patient(t), "node", append(args, more...)...)
	node.Dir = testenv.Root(t)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(script), err, out)
	}
}

func TestChromiumPlaysADuelOnTheDemoPage(t *testing.T) {
	c := rig.Dev(t, "modes.duel.time_limit=8s")
	c.StartDev()
	browse(t, "examples/arena/web/test/duel.mjs", c.Page)
}

func TestTwoPlayersUseEveryFeatureOfTheDemoPage(t *testing.T) {
	c := rig.Dev(t, "modes.duel.queue.ready_check=1m", "modes.duel.time_limit=5m", "node.region=local")
	c.StartDev()
	t.Setenv("TEST_ADMIN", c.Admin)
	t.Setenv("TEST_TOKEN", strings.TrimSpace(c.Command([]string{"token"}).Start(t).Succeed(rig.Patience)))
	browse(t, "examples/arena/web/test/lobby.mjs", c.Page)
}

func TestChromiumWatchesAndClicksAStreamThroughTheEntrance(t *testing.T) {
	// The file's three seconds are too few for a browser that starts beside other tests.
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.apps.showroom.connect_timeout=30s", "stream.apps.showroom.parameters=car")
	c.RunAll(cluster.BattleMgr, cluster.Battle)
	t.Run("with Epic's frontend library", func(t *testing.T) { browse(t, "nodes/battle/internal/fleet/testdata/epic.mjs", c.Entrance, "5.7") })
	t.Run("with the built-in page", func(t *testing.T) {
		browse(t, "nodes/battle/internal/fleet/testdata/player.mjs", c.Entrance+"/?car=%3Cb%3Egt%3C%2Fb%3E&secret=1", "connected")
	})
}
