//go:build real && linux

package dedicated

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAcrossProcessesTheExampleIsPlayedAndADeadWorkersPlayersAreTold(t *testing.T) {
	ps := newPuppets(t)
	c := rig.Stores(t, slices.Concat(rig.GuessSettings(t), ps.mode("plain", "server.slots=3"))...)
	doomed := c.Launch(cluster.Battle, "battle.modes=plain")
	c.Launch(cluster.Battle, "battle.modes=guess")
	c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr)
	if worker := c.Ready(doomed); worker.Capacity != 3 {
		t.Errorf("a worker with three slots and nothing else is %+v", worker)
	}
	await(t, "both workers", func() bool {
		return len(slices.DeleteFunc(c.Status(), func(n node.Summary) bool { return n.Role != cluster.Battle })) == 2
	})
	wantTheExamplePlayed(t, c)

	a, b := pair(t, c, "plain")
	doomed.Kill()
	ps.of(a).wantGone()
	a.wantEnd(musterv1.Ending_ENDING_LOST, "worker_died")
	b.wantEnd(musterv1.Ending_ENDING_LOST, "worker_died")
	match("guess", a, b)
	playGuess(a, b)
	a.wantEnd(musterv1.Ending_ENDING_FINISHED, "")

	// As when a worker's answer comes too late, no Lobby hears of this battle.
	impatient := c.Run(cluster.Battle, "battle.modes=plain", "battle.join_timeout=1s")
	asker, ghost := c.Join(cluster.Login, nil), &player{}
	testenv.Eventually(t, rig.Patience, func() error {
		battle, err := kinds.Allocate.Call(patient(t), asker.Actors, &nodev1.Allocate{
			Mode: "plain", Roster: []*musterv1.Participant{{PlayerId: a.PlayerID()}}, Origins: map[string]*nodev1.Origin{a.PlayerID(): {SessionId: a.SessionID()}},
		})
		if err == nil {
			ghost.place = battle.GetPlaces()[0]
		}
		return err
	})
	ps.of(ghost).wantGone()
	await(t, "the drop", func() bool { return strings.Contains(impatient.Log(), "dropped without a result") })
	if strings.Contains(impatient.Log(), "the result is recorded") {
		t.Error("a battle that nobody was sent to has a result")
	}
}

func TestTheTypeScriptSDKPlaysTheExample(t *testing.T) {
	c := rig.Dev(t, append(rig.GuessSettings(t), "stream.apps.standin.warm=0")...)
	c.StartDev()
	script := exec.CommandContext(patient(t), "node", "--experimental-websocket", "--no-warnings", "client/ts/test/dedicated.mjs", webLogin(c))
	script.Dir = testenv.Root(t)
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
