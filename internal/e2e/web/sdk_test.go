//go:build real

package web

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const readyCheck = "modes.duel.queue.ready_check=1m"

func TestTheTypeScriptSDKInDev(t *testing.T) {
	t.Setenv("TEST_REGIONS", "east")
	c := rig.Dev(t, "node.region=east", readyCheck)
	c.StartDev()
	runScripts(t, c, "social", "match", "player")
}

func TestTheTypeScriptSDKOnRealStores(t *testing.T) {
	t.Setenv("TEST_REGIONS", "east,west")
	c := rig.Stores(t, readyCheck)
	nodes := []*rig.Process{
		c.Command([]string{"run", "login", "playermgr", "battlemgr", "lobby", "battle"}, "node.region=east").Start(t),
		c.Command([]string{"run", "lobby", "battle"}, "node.region=west").Start(t),
	}
	for _, p := range nodes {
		c.Ready(p)
	}
	runScripts(t, c, "social", "match", "player")

	// The script sends the signal itself, once its players are on that Lobby.
	for _, signal := range []string{"SIGTERM", "SIGKILL"} {
		doomed := c.Launch(cluster.Lobby)
		t.Setenv("TEST_LOBBY", c.Ready(doomed).ID)
		t.Setenv("TEST_PID", strconv.Itoa(doomed.PID()))
		t.Setenv("TEST_SIGNAL", signal)
		runScripts(t, c, "lobby_loss")
	}
}

func runScripts(t *testing.T, c *rig.Cluster, scripts ...string) {
	token := strings.TrimSpace(c.Command([]string{"token"}).Start(t).Succeed(rig.Patience))
	for _, script := range scripts {
		t.Run(script, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			node := exec.CommandContext(ctx, "node", "--experimental-websocket", "internal/e2e/web/testdata/"+script+".mjs")
			node.Dir = testenv.Root(t)
			node.Env = append(os.Environ(), "TEST_LOGIN="+c.Page, "TEST_ADMIN="+c.Admin, "TEST_TOKEN="+token)
			output, err := node.CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Fatalf("node: %v", err)
			}
		})
	}
}
