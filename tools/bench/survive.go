package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/e2e/survive"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func init() {
	survive.Main()
	parts = append(parts, part{"survive", "checkpoint", measureCheckpoints}, part{"survive", "move", measureSurvival})
}

// measureCheckpoints does what a worker does for its checkpoints and nothing else but
// one tick before each, since a difference between two whole workers would drown in noise.
func measureCheckpoints(r *run) {
	r.needStores()
	redis, err := directory.Dial(directory.Settings{URL: "redis://" + testenv.Redis(r).Addr}, "bench")
	r.check(err)
	r.Cleanup(func() { _ = redis.Close() })
	game, err := spec.Assemble(survive.Heavy)
	r.check(err)

	ctx, cancel := context.WithCancel(context.Background())
	var (
		running      sync.WaitGroup
		count, bytes atomic.Int64
	)
	for i := range playBattles {
		var roster []*musterv1.Participant
		for n := range 10 {
			roster = append(roster, &musterv1.Participant{PlayerId: fmt.Sprintf("%016d@eu-1", n), Team: uint32(n % 2)})
		}
		b := sim.New(spec.All[*sim.Mode](game)[0], sim.Params{Roster: roster})
		for _, p := range roster {
			r.check(b.Join(p.GetPlayerId()))
		}
		writer := checkpoint.NewStore(redis).Writer(strconv.Itoa(i))
		running.Go(func() {
			time.Sleep(time.Duration(i) * time.Second / playBattles)
			for ; ctx.Err() == nil; time.Sleep(900 * time.Millisecond) { // the mean of a worker's jitter
				b.Tick()
				b.Flush(func(string, *musterv1.Frame, bool) {})
				saved, err := b.Save(false)
				r.check(err)
				size, err := writer.Write(context.Background(), 1, &nodev1.Checkpoint{Saved: saved}, 0)
				r.check(err)
				count.Add(1)
				bytes.Add(int64(size))
			}
		})
	}
	time.Sleep(playWarmUp)
	before := count.Load()
	share := cpuShare(r, os.Getpid())(playWindow)
	written := count.Load() - before
	cancel()
	running.Wait()
	if each := bytes.Load() / count.Load(); written < int64(playBattles*playWindow/time.Second) || each < survive.HeavyBytes {
		r.Fatalf("the load was short: %d checkpoints of %d bytes", written, each)
	}
	r.figures["checkpoint_cpu_percent"] = round(100 * share)
	r.figures["checkpoint_bytes"] = bytes.Load() / count.Load()
}

// witness is a client that notes the longest silence.
type witness struct {
	*client.Battle
	longest  atomic.Int64
	restored atomic.Bool
	failure  atomic.Value
}

func (w *witness) watch(ctx context.Context) {
	for last := time.Now(); ; last = time.Now() {
		update, err := w.Next(ctx)
		if err != nil {
			w.failure.Store(err.Error())
			return
		}
		w.longest.Store(max(w.longest.Load(), int64(time.Since(last))))
		w.restored.CompareAndSwap(false, update.Restored)
	}
}

// measureSurvival drains a worker that has all the battles, and then kills the one that took them.
func measureSurvival(r *run) {
	spareClients(r)
	r.needStores()
	c := rig.Stores(r, "battle.capacity="+strconv.Itoa(2*playBattles), "battle.join_timeout=1m")
	c.Binary = survive.Binary(r)
	front := c.Command([]string{"run", "login", "playermgr", "lobby", "battlemgr"}).Start(r)
	c.Ready(front)
	first := c.Run(cluster.Battle)
	ctx, cancel := context.WithCancel(context.Background())
	r.Cleanup(cancel)
	witnesses := enterHeavy(ctx, r, c.Login)
	every := func(what string, holds func(*witness) bool) {
		testenv.Eventually(r, rig.Patience, func() error {
			if i := slices.IndexFunc(witnesses, func(w *witness) bool { return !holds(w) }); i >= 0 {
				if failure := witnesses[i].failure.Load(); failure != nil {
					r.Fatalf("client %d is not %s: %v\n%s", i, what, failure, front.Log())
				}
				return fmt.Errorf("client %d is not %s", i, what)
			}
			return nil
		})
	}
	onUDP := func(w *witness) bool { return w.LinkStats().UDP }
	second := c.Launch(cluster.Battle)
	secondID := c.Ready(second).ID
	every("on UDP", onUDP)
	time.Sleep(playWarmUp)

	gaps := func() (longest []time.Duration) { // since the last call
		for _, w := range witnesses {
			longest = append(longest, time.Duration(w.longest.Swap(0)))
		}
		return longest
	}
	gaps()
	time.Sleep(6 * time.Second)
	r.figures["calm_gap_p99_ms"] = round(percentile(gaps(), 0.99).Seconds() * 1000)
	start := time.Now()
	first.Signal(syscall.SIGTERM)
	every("moved", func(w *witness) bool { return w.Hop().GetNodeId() == secondID })
	r.figures["drain_s"] = round(time.Since(start).Seconds())
	every("on UDP", onUDP)
	time.Sleep(time.Second)
	moving := gaps()
	r.figures["move_gap_p99_ms"] = round(percentile(moving, 0.99).Seconds() * 1000)
	r.figures["move_gap_p50_ms"] = round(percentile(moving, 0.5).Seconds() * 1000)
	first.Succeed(rig.Patience)

	ops := "http://" + c.Ready(c.Launch(cluster.Battle)).OpsAddr
	observer := c.Join(cluster.Lobby, nil)
	observer.Refuse()
	time.Sleep(rig.SessionTimeout) // a node takes nothing over before that
	second.Kill()
	for {
		changed := observer.Member.Changed()
		if !slices.ContainsFunc(observer.Member.Nodes(), func(e cluster.Entry) bool { return e.ID == secondID }) {
			break
		}
		<-changed
	}
	vanished := time.Now()
	// A battle is counted in the turn before its first tick.
	for scrape(r, ops).sum(`muster_battle_restores_total{mode="heavy",outcome="restored"}`) < playBattles {
		if time.Sleep(20 * time.Millisecond); time.Since(vanished) > rig.Patience {
			r.Fatalf("not all battles were restored")
		}
	}
	r.figures["restore_extra_s"] = round(time.Since(vanished).Seconds())
	every("back", func(w *witness) bool { return w.restored.Load() })
	r.figures["clients_back_s"] = round(time.Since(vanished).Seconds())
}

// enterHeavy keeps the sessions open, since they lead to a restored battle.
func enterHeavy(ctx context.Context, r *run, login string) []*witness {
	entering, cancel := context.WithTimeout(ctx, 2*rig.Patience)
	defer cancel()
	witnesses := make([]*witness, playPlayers)
	var all errgroup.Group
	logins := make(chan struct{}, 16)
	for i := range witnesses {
		all.Go(func() error {
			logins <- struct{}{}
			s, err := client.Login(entering, login, client.Guest(client.NewDeviceID(), ""))
			<-logins
			if err != nil {
				return err
			}
			b, err := s.Play(entering, "heavy")
			if err == nil {
				witnesses[i] = &witness{Battle: b}
				go witnesses[i].watch(ctx)
			}
			return err
		})
	}
	r.check(all.Wait())
	return witnesses
}
