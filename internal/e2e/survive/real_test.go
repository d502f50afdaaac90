//go:build real

package survive

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// farm is a cluster on real stores, whose workers come and go.
type farm struct {
	*rig.Cluster
	redis *directory.Directory
}

type worker struct {
	*rig.Process
	id, ops string
}

func newFarm(t *testing.T, set ...string) farm {
	c := rig.Stores(t, append([]string{"zookeeper.session_timeout=2s"}, set...)...)
	c.Binary = Binary(t)
	c.Ready(c.Command([]string{"run", "login", "playermgr", "lobby", "battlemgr"}).Start(t))
	redis, err := directory.Dial(directory.Settings{URL: "redis://" + c.Redis.Addr}, "example")
	check(t, err)
	t.Cleanup(func() { _ = redis.Close() })
	return farm{c, redis}
}

// hire starts a worker that stops with t.
func (f farm) hire(t *testing.T, set ...string) worker { return f.hireAs(t, f.Binary, set...) }

func (f farm) hireAs(t *testing.T, binary string, set ...string) worker {
	command := f.Command([]string{"run", "battle"}, append(set, "node.drain_timeout=20s")...)
	command.Binary = binary
	p := command.Start(t)
	n := f.Ready(p)
	t.Cleanup(func() {
		if p.Running() {
			p.Stop()
		}
	})
	return worker{p, n.ID, "http://" + n.OpsAddr}
}

// metric sums the series that have all of these in their name and labels.
func (w worker) metric(t *testing.T, parts ...string) (sum float64) {
	_, text := rig.Get(t, w.ops+"/metrics")
	for line := range strings.Lines(text) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(series, part) }) {
			n, _ := strconv.ParseFloat(value, 64)
			sum += n
		}
	}
	return sum
}

func (w worker) awaitMetric(t *testing.T, least float64, parts ...string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if got := w.metric(t, parts...); got < least {
			return fmt.Errorf("%q is %v on %s", parts, got, w.id)
		}
		return nil
	})
}

// results counts the battles that have one.
func (f farm) results(t *testing.T) (count int) {
	for _, dsn := range f.Shards {
		db, err := sql.Open("mysql", dsn)
		check(t, err)
		var n int
		check(t, db.QueryRow("SELECT COUNT(*) FROM muster_results WHERE written_ms IS NOT NULL").Scan(&n))
		check(t, db.Close())
		count += n
	}
	return count
}

// forget waits until nothing is listed of the dead.
func (f farm) forget(t *testing.T, dead ...worker) {
	t.Helper()
	client, prefix := f.redis.Redis()
	testenv.Eventually(t, rig.Patience, func() error {
		rolls, err := checkpoint.Workers(t.Context(), f.redis)
		listed := fmt.Sprint(rolls, f.Status(), client.HVals(t.Context(), prefix+"directory:actors").Val())
		for _, w := range dead {
			if strings.Contains(listed, w.id) {
				return fmt.Errorf("%s is still in %s", w.id, listed)
			}
		}
		return err
	})
}

// checkpointed waits until Redis holds what has happened so far.
func (p *player) checkpointed() { p.runFor(30) }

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

	t.Run("a battle moves only to a worker that can read it, and new ones prefer the newest build", func(t *testing.T) {
		old := f.hire(t, "battle.build=v1.9.0")
		p := play(t, f.Login, "count")
		unfit := []worker{f.hireAs(t, binary(t, otherName), "battle.build=v1.0.0"), f.hire(t, "node.content=other", "battle.build=v1.0.0")}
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
		unfit, heir := f.hireAs(t, binary(t, otherName), "battle.build=v2"), f.hire(t, "battle.build=v1")
		p.checkpointed()
		dead.Kill()
		client, prefix := f.redis.Redis()
		check(t, client.HSet(t.Context(), prefix+"checkpoint:"+damaged.ID(), "data", "rubbish").Err())
		check(t, client.Del(t.Context(), prefix+"checkpoint:"+forgotten.do("battle")).Err())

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
			if w.metric(t, "muster_node_ability") > 0 {
				return errors.New("the battle that nobody joined is still there")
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
		testenv.Eventually(t, rig.Patience, func() error {
			if !strings.Contains(old.Log(), "a result was not recorded") {
				return errors.New("the old copy has not tried to write its result")
			}
			return nil
		})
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

func TestBattlesPlayOnWithoutRedisOrZooKeeper(t *testing.T) {
	t.Parallel()
	f := newFarm(t)
	workers := []worker{f.hire(t), f.hire(t)}
	players := []*player{play(t, f.Login, "count"), play(t, f.Login, "count")}
	home := workers[slices.IndexFunc(workers, func(w worker) bool { return w.id == players[0].worker() })]

	f.ZooKeeper.Stop()
	for end := time.Now().Add(time.Duration(max(testenv.Size(30), 5)) * time.Second); time.Now().Before(end); {
		for _, p := range players {
			start := time.Now()
			if p.runFor(1); time.Since(start) > 2*time.Second { // a second, and as much for a loaded machine
				t.Errorf("a tick took %v", time.Since(start))
			}
		}
	}
	f.ZooKeeper.Start()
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
		if p.Restores() != 0 || p.Stats().Resumes != 0 {
			t.Errorf("%d restores, and %+v", p.Restores(), p.Stats())
		}
	}
}

func TestBotsPlayWhileEveryNodeIsReplacedAndAWorkerKilled(t *testing.T) {
	t.Parallel()
	c := rig.Stores(t, "modes.arena.time_limit=8s")
	c.Binary = Binary(t)
	roles := []cluster.Role{cluster.Login, cluster.Lobby, cluster.PlayerMgr, cluster.BattleMgr}
	nodes := c.RunAll(roles...)
	f := farm{Cluster: c}
	workers := []worker{f.hire(t), f.hire(t)}
	players := testenv.Size(500)
	bots := c.StartBots(players, "arena", "--duration", strconv.Itoa(30+testenv.Size(60))+"s")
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
