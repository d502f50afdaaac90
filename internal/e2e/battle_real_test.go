//go:build real

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func TestBothSDKsTravelBetweenWorkersInProcessesOfTheirOwn(t *testing.T) {
	c := rig.Stores(t, "modes.cave.time_limit=10m")
	c.Binary = cavesBinary(t)
	c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr, cluster.Battle, cluster.Battle)
	travels(t, c)

	node := exec.CommandContext(patient(t), "node", "--experimental-websocket", "client/ts/test/travel.mjs", "ws"+strings.TrimPrefix(c.Page, "http")+"/ws")
	node.Dir = testenv.Root(t)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("travel.mjs: %v\n%s", err, out)
	}
}
