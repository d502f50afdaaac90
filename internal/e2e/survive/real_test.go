//go:build real

package survive

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestBattlesOutliveTheirWorkers(t *testing.T) {
	t.Parallel()
	f := newFarm(t)

	t.Run("SIGTERM moves the battles of both SDKs, also of those who are away or late", func(t *testing.T) {
		old := f.hire(t)
		p, web, away := play(t, f.Login, "count"), startScript(t, f.Cluster), startScript(t, f.Cluster)
		late, place := assign(t, f.Login, "count")
		heir, stop := f.hire(t), p.chatter()
		web.do("chatter")
		away.do("chatter")
		away.do("cut")
		old.Stop()
		away.do("mend")
		late.follow(late.session.Join(patient(t), place))
		stop()
		if at := []string{p.worker(), late.worker(), web.do("moved"), away.do("moved")}; len(slices.Compact(at)) != 1 || at[0] != heir.id {
			t.Errorf("the players are at %q", at)
		}
		p.finish()
		late.finish()
		web.do("finish")
		away.do("finish")
	})

	t.Run("moves keep to battle.move_rate", func(t *testing.T) {
		old := f.hire(t, "battle.move_rate=2")
		players := []*player{play(t, f.Login, "count"), play(t, f.Login, "count"), play(t, f.Login, "count")}
		heir, start := f.hire(t), time.Now()
		old.Signal(syscall.SIGTERM)
		for _, p := range players {
			p.await("the move", func() bool { return p.worker() == heir.id })
		}
		if took := time.Since(start); took < 1500*time.Millisecond {
			t.Errorf("three moves took %v", took)
		}
		old.Succeed(rig.Patience)
		for _, p := range players {
			p.finish()
		}
	})

	t.Run("a battle moves only to a worker that can read it, and new ones prefer the newest build", func(t *testing.T) {
		old := f.hire(t, "battle.build=v1.9.0")
		p := play(t, f.Login, "count")
		unfit := []worker{f.hireAs(t, testenv.Alias(t, otherName), "battle.build=v1.0.0"), f.hire(t, "node.content_tag=other", "battle.build=v1.0.0")}
		stop := p.chatter()
		old.Signal(syscall.SIGTERM)
		old.awaitMetric(t, 1, "moves_total", "failed")
		if p.runFor(10); p.worker() != old.id {
			t.Fatalf("it has gone to %s", p.worker())
		}
		newest := f.hire(t, "battle.build=v1.10.0")
		old.Succeed(rig.Patience)
		stop()
		unfit[0].Stop()
		idle := f.hire(t, "battle.build=v1.9.0")
		for _, p := range []*player{p, play(t, f.Login, "count"), play(t, f.Login, "count")} {
			if p.finish(); p.worker() != newest.id {
				t.Errorf("a battle is on %s, not %s; the idle one is %s", p.worker(), newest.id, idle.id)
			}
		}
	})

	t.Run("SIGKILL takes battles back to their checkpoints, or ends them with a reason", func(t *testing.T) {
		dead := f.hire(t)
		p, damaged, pinned := play(t, f.Login, "count"), play(t, f.Login, "count"), play(t, f.Login, "pinned")
		web, forgotten := startScript(t, f.Cluster), startScript(t, f.Cluster)
		watcher := signIn(t, f.Login)
		watcher.follow(watcher.session.Watch(patient(t), p.ID()))
		late, place := assign(t, f.Login, "count")
		p.chatter()()
		before := p.walker()
		// One that cannot read them is tried first, since its build is the newest.
		unfit, heir := f.hireAs(t, testenv.Alias(t, otherName), "battle.build=v2"), f.hire(t, "battle.build=v1")
		p.checkpointed()
		client, prefix := directory.Client(f.redis), f.redis.Prefix()
		keys := []string{prefix + "checkpoint:" + damaged.ID(), prefix + "checkpoint:" + forgotten.do("battle")}
		dead.Kill()
		check(t, client.Eval(t.Context(), `redis.call('HSET', KEYS[1], 'data', 'rubbish') return redis.call('DEL', KEYS[2])`, keys).Err())

		late.follow(late.session.Join(patient(t), place))
		for _, p := range []*player{p, watcher} {
			p.await("the restore", func() bool { return p.Restores() == 1 })
			p.runFor(2)
		}
		if after := p.walker(); after.GetX() != before.GetX() || p.worker() != heir.id || web.do("restored") != heir.id {
			t.Errorf("from %v the walker went to %v, on %s; the unfit worker is %s", before, after, p.worker(), unfit.id)
		}
		check(t, p.Call(patient(t), 0, wrapperspb.UInt32(uint32(before.GetX())+1)))
		p.finish()
		late.finish()
		web.do("finish")
		forgotten.do("lost")
		damaged.wantEnd(musterv1.Ending_ENDING_LOST, "checkpoint_damaged")
		pinned.wantEnd(musterv1.Ending_ENDING_LOST, "no_checkpoint")
		f.forget(t, dead)
	})

	t.Run("requests that are repeated, or come at once, meet the same battle", func(t *testing.T) {
		w, n := f.hire(t, "battle.join_timeout=3s"), f.Join(cluster.Battle, nil)
		n.Refuse()
		ctx, results := n.Actors.Context(patient(t)), f.results(t)
		entry := n.Member.Nodes()[slices.IndexFunc(n.Member.Nodes(), func(e cluster.Entry) bool { return e.ID == w.id })]
		check(t, n.Actors.CreateAt(ctx, entry, kinds.Battle.Spec, "twice", &nodev1.Battle{Mode: "count", Roster: []*musterv1.Participant{{PlayerId: "x"}}}))
		for range 2 {
			if made, err := kinds.BattleBegin.Ask(ctx, "twice", &nodev1.Begin{}); err != nil || made.GetPlaces()[0].GetBattleId() != "twice" {
				t.Fatalf("got %v, %v", made, err)
			}
		}

		p := play(t, f.Login, "count")
		check(t, p.Call(patient(t), 0, wrapperspb.String("open")))
		var all errgroup.Group
		for i := range 40 {
			all.Go(func() error {
				id := strconv.Itoa(i / 2)
				_, err := kinds.BattleFill.Ask(ctx, p.ID(), &nodev1.Fill{MatchId: id, Roster: []*musterv1.Participant{{PlayerId: id}}})
				return err
			})
		}
		check(t, all.Wait())
		_, err := kinds.BattleFill.Ask(ctx, p.ID(), &nodev1.Fill{MatchId: "more", Roster: []*musterv1.Participant{{PlayerId: "more"}}})
		p.finish()
		testenv.Eventually(t, rig.Patience, func() error {
			if at, err := n.Actors.Locate(ctx, kinds.Battle.Spec, "twice"); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND {
				return fmt.Errorf("the battle that nobody joined is at %q: %w", at, err)
			}
			return nil
		})
		if musterv1.CodeOf(err) != musterv1.Code_CODE_FULL || f.results(t) != results+1 {
			t.Errorf("one too many got %v, and there are %d new results", err, f.results(t)-results)
		}
	})

	t.Run("a battle that kills worker after worker is given up", func(t *testing.T) {
		workers := []worker{f.hire(t)}
		p := play(t, f.Login, "count")
		for range 4 {
			workers = append(workers, f.hire(t))
		}
		p.order("crash")
		p.wantEnd(musterv1.Ending_ENDING_LOST, "crash_loop")
		if dead := slices.DeleteFunc(workers, func(w worker) bool { return w.Running() }); len(dead) != 4 {
			t.Errorf("it killed %d workers", len(dead))
		}
	})
}
