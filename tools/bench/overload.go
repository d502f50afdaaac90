package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/crowd"
	"github.com/muster/muster/internal/e2e/rig"
)

func init() {
	parts = append(parts, part{"overload", "full", measureFull}, part{"overload", "storm", measureStorms})
}

const (
	fullPlayers  = 500
	siegeWindow  = 15 * time.Second
	stormPlayers = 9000
)

// measureFull fills a Lobby with players in battles, and has twice as many more keep knocking.
func measureFull(r *run) {
	spareClients(r)
	r.needStores()
	c := rig.Stores(r, fmt.Sprint("lobby.capacity=", fullPlayers), "modes.arena.time_limit=10m", "battle.join_timeout=1m")
	nodes := c.RunAll(cluster.Battle, cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr)
	ops := "http://" + c.Ready(nodes[0]).OpsAddr
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.Cleanup(cancel)

	inside, outside := crowd.New(c.Login), crowd.New(c.Login)
	r.Cleanup(inside.Leave)
	r.check(inside.Enter(ctx, fullPlayers, 16))
	var (
		moving  atomic.Bool
		refused atomic.Int64
	)
	moving.Store(true)
	r.check(inside.Each(ctx, func(joining context.Context, s *client.Session) error {
		b, err := s.Play(joining, "arena")
		if err == nil {
			context.AfterFunc(ctx, b.Close)
			go watchArena(ctx, b, &moving, &refused)
		}
		return err
	}))
	time.Sleep(playWarmUp)

	window := func(begin func()) (perSecond, latePercent float64) {
		before, began := scrape(r, ops), time.Now()
		begin()
		time.Sleep(siegeWindow)
		grown := scrape(r, ops).since(before)
		ticks := grown.sum("muster_battle_ticks_total")
		return round(ticks / time.Since(began).Seconds() / (fullPlayers / 10)), round(100 * grown.sum("muster_battle_late_ticks_total") / ticks)
	}
	r.figures["calm_ticks_per_s"], r.figures["calm_late_ticks_percent"] = window(func() {})
	r.figures["calm_memory_mb"] = resident(r, nodes...) >> 20

	siege, lift := context.WithCancel(ctx)
	lifted := make(chan error, 1)
	r.figures["full_ticks_per_s"], r.figures["full_late_ticks_percent"] = window(func() {
		go func() { lifted <- outside.Enter(siege, 2*fullPlayers, 2*fullPlayers) }()
	})
	r.figures["full_memory_mb"] = resident(r, nodes...) >> 20
	time.Sleep(siegeWindow)
	r.figures["later_memory_mb"] = resident(r, nodes...) >> 20
	lift()
	if err := <-lifted; !errors.Is(err, context.Canceled) || len(outside.Inside()) > 0 {
		r.Fatalf("%d got in past the capacity: %v", len(outside.Inside()), err)
	}
	r.check(inside.Answered(ctx))
	waits := outside.Refusals()
	r.figures["refusals"] = len(waits)
	r.figures["refusal_p50_ms"], r.figures["refusal_p99_ms"] = percentile(waits, 0.5).Milliseconds(), percentile(waits, 0.99).Milliseconds()
}

// measureStorms has every player need the cluster in the same moment, three times.
func measureStorms(r *run) {
	r.needStores()
	c := rig.Stores(r)
	nodes := c.RunAll(cluster.Lobby, cluster.Login, cluster.PlayerMgr)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	r.Cleanup(cancel)
	players := crowd.New(c.Login)
	r.Cleanup(players.Leave)
	timed := func(figure string, storm func() error) {
		began := time.Now()
		if err := errors.Join(storm(), players.Answered(ctx)); err != nil {
			r.Fatalf("%s: after %v, with %d inside: %v", figure, time.Since(began), len(players.Inside()), err)
		}
		r.figures[figure] = round(time.Since(began).Seconds())
	}
	timed("launch_storm_s", func() error { return players.Enter(ctx, stormPlayers, stormPlayers) })
	timed("resume_storm_s", func() error {
		players.Cut()
		return nil
	})
	c.Run(cluster.Lobby)
	timed("relogin_storm_s", func() error {
		nodes[0].Kill()
		return nil
	})
	r.figures["storm_login_peak_mb"] = memoryOf(r, nodes[1].PID(), "VmHWM") >> 20
}
