package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	arenav1 "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func init() { parts = append(parts, part{"battle", "play", measurePlay}) }

const (
	playBattles = 100
	playPlayers = 10 * playBattles
	playTick    = 50 * time.Millisecond
	playWarmUp  = 2 * time.Second
	playWindow  = 8 * time.Second
)

// measurePlay runs the arena's 5v5 on one worker. This process is the clients, each
// of which sends a Step for every tick.
func measurePlay(r *run) {
	spareClients(r)
	r.needStores()
	bareCPU := measureBareUDP(r)

	c := rig.Stores(r, "battle.capacity="+strconv.Itoa(2*playBattles), "modes.arena.time_limit=10m", "battle.join_timeout=1m")
	front := c.Command([]string{"run", "login", "playermgr", "lobby", "battlemgr"}).Start(r)
	worker := c.Launch(cluster.Battle)
	c.Ready(front)
	ops := "http://" + c.Ready(worker).OpsAddr
	r.Logf("the worker's metrics are at %s/metrics", ops)

	ctx, cancel := context.WithCancel(context.Background())
	r.Cleanup(cancel)
	var moving atomic.Bool
	var refused atomic.Int64
	battles := enterArenas(ctx, r, c.Login)
	for _, b := range battles {
		go watchArena(ctx, b, &moving, &refused)
	}
	testenv.Eventually(r, rig.Patience, func() error {
		for _, b := range battles {
			if !b.LinkStats().UDP {
				return fmt.Errorf("%s has no UDP", b.PlayerID())
			}
		}
		return nil
	})

	moving.Store(true)
	time.Sleep(playWarmUp)
	before, cpu := scrape(r, ops), cpuShare(r, worker.PID())
	share, grown := cpu(playWindow), scrape(r, ops).since(before)

	const fighters = `muster_battle_messages_total{kind="class",mode="arena",type="arena.v1.Fighter"}`
	ticks := grown.sum("muster_battle_ticks_total")
	deltas := grown.sum("muster_battle_deltas_total")
	unreliable, datagrams := grown.sum(`muster_battle_deltas_total{channel="unreliable"`), grown.sum(`muster_gate_datagrams_total{fate="out"`)
	steps := grown.sum(`muster_battle_messages_total{kind="call"`)
	// Battles add to their counters once a second, so the edges of the window blur a little.
	switch want := float64(playBattles * playWindow / playTick); {
	case ticks < 0.9*want || steps < 0.9*10*ticks || grown.sum(fighters) < 0.85*100*ticks:
		r.Fatalf("the load was short: %.0f of %.0f ticks, with %.0f inputs and %.0f fighters sent", ticks, want, steps, grown.sum(fighters))
	case unreliable < 0.99*deltas || datagrams < 0.97*unreliable:
		r.Fatalf("the deltas did not go by UDP: %.0f of %.0f were unreliable, in %.0f datagrams; %d inputs were refused", unreliable, deltas, datagrams, refused.Load())
	}
	r.figures["worker_cpu_percent"] = round(100 * share)
	r.figures["bare_cpu_percent"] = round(100 * bareCPU)
	r.figures["cpu_ratio"] = round(share / bareCPU)
	r.figures["late_ticks_percent"] = round(100 * grown.sum("muster_battle_late_ticks_total") / ticks)
	r.figures["unreliable_deltas_percent"] = round(100 * unreliable / deltas)
	r.figures["bytes_per_datagram"] = round(grown.sum(`muster_gate_bytes_total{direction="out"`) / datagrams)

	// Of the arena's entities, only the scoreboard's clock changes when nobody moves.
	moving.Store(false)
	time.Sleep(playWarmUp + time.Second)
	before = scrape(r, ops)
	time.Sleep(3 * time.Second)
	grown = scrape(r, ops).since(before)
	const board = `{kind="class",mode="arena",type="arena.v1.Scoreboard"}`
	if deltas, clocks := grown.sum("muster_battle_deltas_total"), grown.sum("muster_battle_messages_total"+board); clocks == 0 || deltas > clocks {
		r.Fatalf("%.0f deltas were sent for %.0f changes of the clock", deltas, clocks)
	}
	r.figures["still_entity_bytes"] = grown.sum(`muster_battle_message_bytes_total{kind="class"`) - grown.sum("muster_battle_message_bytes_total"+board)
}

// spareClients has this process collect its garbage seldom. A thousand clients share one
// heap and two cores with the server, and would otherwise fall behind together.
func spareClients(r *run) {
	was := debug.SetGCPercent(1000)
	r.Cleanup(func() { debug.SetGCPercent(was) })
}

func round(v float64) float64 { return math.Round(100*v) / 100 }

func enterArenas(ctx context.Context, r *run, login string) []*client.Battle {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	battles := make([]*client.Battle, playPlayers)
	var all errgroup.Group
	logins := make(chan struct{}, 16)
	for i := range battles {
		all.Go(func() error {
			logins <- struct{}{}
			s, err := client.Login(ctx, login, client.Guest(client.NewDeviceID(), ""))
			<-logins
			if err != nil {
				return err
			}
			defer s.Close()
			battles[i], err = s.Play(ctx, "arena")
			return err
		})
	}
	r.check(all.Wait())
	r.Cleanup(func() {
		var closing sync.WaitGroup
		for _, b := range battles {
			closing.Go(b.Close)
		}
		closing.Wait()
	})
	return battles
}

// watchArena takes a player's updates, and has it walk in a circle.
func watchArena(ctx context.Context, b *client.Battle, moving *atomic.Bool, refused *atomic.Int64) {
	for found := false; ; {
		update, err := b.Next(ctx)
		if err != nil {
			return
		}
		if update.Refusal != nil {
			refused.Add(1)
		}
		if found {
			continue
		}
		for _, f := range client.Entities[*arenav1.Fighter](b) {
			if f.Owner != b.PlayerID() {
				continue
			}
			found = true
			angle := 0.0
			go everyTick(ctx, func() {
				if moving.Load() {
					angle += 0.4
					_ = b.Input(f.ID, &arenav1.Step{X: float32(math.Cos(angle)), Y: float32(math.Sin(angle)), Aim: float32(angle)}) // the count of inputs tells
				}
			})
		}
	}
}

// everyTick starts at a moment of its own, as real clients do.
func everyTick(ctx context.Context, f func()) {
	time.Sleep(rand.N(playTick))
	ticker := time.NewTicker(playTick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		f()
		<-ticker.C
	}
}
