//go:build real

package newgame

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func cards(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "cards")
	newShell(t, testenv.Root(t)).run("go", "build", "-o", binary, "./examples/cards")
	return binary
}

func TestCardGamesOutliveTheirWorkersProcessOnRealStores(t *testing.T) {
	c := rig.Stores(t, "battle.join_timeout=1m", "cluster.strategy=round_robin")
	c.Binary = cards(t)
	file := newShell(t, t.TempDir())
	file.write("cluster.yaml", "{}")
	c.UseConfig(filepath.Join(file.dir, "cluster.yaml"))
	old := c.RunAll(cluster.Battle, cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr, cluster.Battle)[0]
	bots := c.StartBots(6, "tricks")
	testenv.Eventually(t, rig.Patience, func() error {
		if n, _ := c.Node(old); n.Ability == 0 {
			return errors.New("the first worker has no game")
		}
		return nil
	})
	old.Stop()
	if r := c.Report(bots); r.Moves == 0 || r.Restores > 0 || r.Decided != 3 || r.Points != 3*9 {
		t.Errorf("not every game had its nine tricks, or none moved: %+v", r)
	}
}

func TestChromiumJoinsAGuildWinsAndShopsInTheCardGame(t *testing.T) {
	c := rig.Dev(t, "battle.join_timeout=1m", "node.resume_grace=2s")
	c.Binary = cards(t)
	c.StartDev()
	browse(t, "internal/e2e/newgame/testdata/cards.mjs", c.Page)
}
