//go:build real

package survive

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func TestBattlesPlayOnWithoutRedisOrZooKeeper(t *testing.T) {
	t.Parallel()
	f := newFarm(t)
	workers := []worker{f.hire(t), f.hire(t)}
	players := []*player{play(t, f.Login, "count"), play(t, f.Login, "count")}
	home := workers[slices.IndexFunc(workers, func(w worker) bool { return w.id == players[0].worker() })]

	// At full size the battles last a minute, of which ZooKeeper misses the middle half.
	outage, silence := time.Duration(max(testenv.Size(30), 5))*time.Second, time.Second
	if testenv.Size(30) < 30 {
		silence *= 3 // all tests run at once then, under the race detector
	}
	players[0].runFor(uint64(testenv.Size(15 * 20)))
	for _, p := range players {
		p.takeSilence()
	}
	f.ZooKeeper.Stop()
	for end := time.Now().Add(outage); time.Now().Before(end); {
		players[0].runFor(1)
	}
	f.ZooKeeper.Start()
	players[0].runFor(uint64(testenv.Size(15 * 20)))
	for _, p := range players {
		if longest := p.takeSilence(); longest >= silence {
			t.Errorf("no tick came for %v", longest)
		}
	}
	f.Redis.Stop()
	home.awaitMetric(t, 2, "checkpoints_total", "missed")
	f.Redis.Start()
	home.awaitMetric(t, home.metric(t, "checkpoints_total", "written")+5, "checkpoints_total", "written")

	for _, p := range players {
		p.finish()
		testenv.Eventually(t, rig.Patience, func() error {
			if profile, err := p.session.Profile(t.Context()); profile.GetWon() != 1 {
				return fmt.Errorf("the profile is %v: %w", profile, err)
			}
			return nil
		})
		if p.Restores() != 0 || p.LinkStats().Resumes != 0 {
			t.Errorf("%d restores, and %+v", p.Restores(), p.LinkStats())
		}
	}
}
