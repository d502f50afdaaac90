//go:build real

package survive

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func TestBotsPlayWhileEveryNodeIsReplacedAndAWorkerKilled(t *testing.T) {
	t.Parallel()
	c := rig.Stores(t, "modes.arena.time_limit=8s")
	c.Binary = Binary(t)
	roles := []cluster.Role{cluster.Login, cluster.Lobby, cluster.PlayerMgr, cluster.BattleMgr}
	nodes := c.RunAll(roles...)
	f := farm{Cluster: c}
	workers := []worker{f.hire(t), f.hire(t)}
	players := testenv.Size(500)
	bots := c.StartBots(players, "tally", "--duration", strconv.Itoa(30+testenv.Size(60))+"s")
	busy := func(w worker) { w.awaitMetric(t, 1, "muster_node_ability") }

	for i, old := range workers {
		busy(old)
		workers[i] = f.hire(t)
		old.Stop()
	}
	for i, role := range roles {
		c.Run(role, "admin.port=0", "login.port=0", "login.http_port=0")
		nodes[i].Stop()
	}
	if !bots.Running() {
		t.Fatalf("the bots stopped before every node was replaced: %s", bots.Output())
	}
	report := c.Report(bots)
	bots = c.StartBots(players, "arena")
	workers[0].awaitMetric(t, workers[0].metric(t, "battle_ticks_total")+20, "battle_ticks_total")
	workers[0].Kill()
	killed := c.Report(bots)

	battles := 0
	for _, count := range slices.Concat(slices.Collect(maps.Values(report.BattlesByWorker)), slices.Collect(maps.Values(killed.BattlesByWorker))) {
		battles += count
	}
	if t.Logf("%+v\n%+v", report, killed); report.Moves == 0 || report.Restores != 0 || killed.Restores == 0 || f.results(t) != battles {
		t.Errorf("%d battles have %d results", battles, f.results(t))
	}
}
