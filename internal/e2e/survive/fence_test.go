//go:build real

package survive

import (
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAnOldCopyIsFenced(t *testing.T) {
	t.Parallel()
	f := newFarm(t)

	t.Run("one that wakes from a pause stops, and sends its clients on", func(t *testing.T) {
		old := f.hire(t)
		p, heir := play(t, f.Login, "count"), f.hire(t)
		p.checkpointed()
		old.Signal(syscall.SIGSTOP)
		heir.awaitMetric(t, 1, "restores_total", "restored")
		old.Signal(syscall.SIGCONT)
		p.await("the restore", func() bool { return p.Restores() == 1 && p.worker() == heir.id })
		if p.finish(); old.metric(t, "muster_node_ability") != 0 || old.metric(t, "battles_ended_total") != 0 {
			t.Error("the old copy still runs, or has a result")
		}
	})

	t.Run("one without checkpoints stops too, and its clients get the result that was recorded", func(t *testing.T) {
		old := f.hire(t, "battle.checkpoint.interval=0")
		p, heir := play(t, f.Login, "count"), f.hire(t, "battle.checkpoint.interval=0")
		old.Signal(syscall.SIGSTOP)
		heir.awaitMetric(t, 1, "restores_total", "no_checkpoint")
		f.forget(t, old)
		old.Signal(syscall.SIGCONT)
		p.wantEnd(musterv1.Ending_ENDING_LOST, "no_checkpoint")
		old.awaitLog(t, "this copy stops")
	})

	t.Run("one that is cut off plays on, and its forfeit is refused", func(t *testing.T) {
		zooKeeper, redis := testenv.Proxy(t, f.ZooKeeper.Addr), testenv.Proxy(t, f.Redis.Addr)
		old := f.hire(t, "zookeeper.servers="+zooKeeper.Addr, "redis.url=redis://"+redis.Addr)
		p, heir := play(t, f.Login, "count"), f.hire(t)
		p.checkpointed()
		zooKeeper.Block()
		redis.Block()
		heir.awaitMetric(t, 1, "restores_total", "restored")
		p.runFor(2)
		results := f.results(t)
		p.Close()
		old.awaitLog(t, "a result was not recorded")
		place, err := p.session.FindBattle(patient(t))
		check(t, err)
		if again := (&player{t: t}).follow(p.session.Join(patient(t), place)); f.results(t) == results {
			again.finish()
		} else {
			t.Error("the old copy's result was written")
		}
		zooKeeper.Unblock()
		redis.Unblock()
	})

	t.Run("a creation that a paused worker did not answer goes elsewhere, and one battle is played", func(t *testing.T) {
		paused := f.hire(t, "zookeeper.session_timeout=20s", "battle.build=v2", "battle.join_timeout=1s")
		other, results := f.hire(t, "battle.build=v1"), f.results(t)
		paused.Signal(syscall.SIGSTOP)
		p := play(t, f.Login, "count")
		paused.Signal(syscall.SIGCONT)
		p.finish()
		if paused.Stop(); p.worker() != other.id || f.results(t) != results+1 {
			t.Errorf("the battle was on %s, and %d results were written", p.worker(), f.results(t)-results)
		}
	})
}
