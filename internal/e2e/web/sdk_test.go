//go:build real

package web

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const readyCheck = "modes.duel.queue.ready_check=1m"

func TestTheTypeScriptSDKInDev(t *testing.T) {
	c := rig.Dev(t, "node.region=east", readyCheck)
	c.StartDev()
	runScripts(t, c, "east")
}

func TestTheTypeScriptSDKOnRealStores(t *testing.T) {
	c := rig.Stores(t, readyCheck)
	nodes := []*rig.Process{
		c.Command([]string{"run", "login", "playermgr", "battlemgr", "lobby", "battle"}, "node.region=east").Start(t),
		c.Command([]string{"run", "lobby", "battle"}, "node.region=west").Start(t),
	}
	for _, p := range nodes {
		c.Ready(p)
	}
	runScripts(t, c, "east,west")
}

func runScripts(t *testing.T, c *rig.Cluster, regions string) {
	token := strings.TrimSpace(c.Command([]string{"token"}).Start(t).Succeed(rig.Patience))
	for _, script := range []string{"social", "match", "player"} {
		t.Run(script, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			node := exec.CommandContext(ctx, "node", "--experimental-websocket", "internal/e2e/web/testdata/"+script+".mjs")
			node.Dir = testenv.Root(t)
			node.Env = append(os.Environ(), "TEST_LOGIN="+c.Page, "TEST_ADMIN="+c.Admin, "TEST_TOKEN="+token, "TEST_REGIONS="+regions)
			output, err := node.CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Fatalf("node: %v", err)
			}
		})
	}
}
