package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	switchv1 "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/internal/e2e/crowd"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/e2e/survive"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/swarm"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func init() {
	parts = append(parts, part{"scale", "journey", measureGrowth}, part{"scale", "create", measureCreation})
}

const (
	fewPlayers, manyPlayers = 900, 9000
	createdBattles          = 10_000
	// scaleMode is a duel that costs little while it waits, so that the cluster is what is measured.
	scaleMode = "slow"
)

func measureGrowth(r *run) {
	r.needStores()
	fewTime, fewBytes := costOfAPlayer(r, fewPlayers)
	r.clean()
	manyTime, manyBytes := costOfAPlayer(r, manyPlayers)
	r.figures["journey_cpu_ms_900"], r.figures["journey_cpu_ms_9000"] = round(1000*fewTime), round(1000*manyTime)
	r.figures["player_bytes_900"], r.figures["player_bytes_9000"] = math.Round(fewBytes), math.Round(manyBytes)
	r.figures["time_growth"], r.figures["memory_growth"] = round(manyTime/fewTime), round(manyBytes/fewBytes)
}

// costOfAPlayer has n guests sign in and stay, queue all at once, win or lose a duel and be
// paid, for the nodes' processor time. For their memory, all then stay in a second duel.
func costOfAPlayer(r *run, n int) (seconds, bytes float64) {
	c := rig.Stores(r, "battle.capacity=10000", "battle.join_timeout=2m")
	c.Binary = survive.Binary(r)
	nodes := c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr, cluster.Battle)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	r.Cleanup(cancel)
	players := crowd.New(c.Login, client.WithoutUDP())
	r.Cleanup(players.Leave)

	stop := r.profile(fmt.Sprint("journey", n), c, nodes...)
	idle, before := resident(r, nodes...), cpuSeconds(r, nodes...)
	r.check(players.Enter(ctx, n, loginsAtOnce))
	r.Logf("%d players have signed in, for %.1f s of processor time", n, cpuSeconds(r, nodes...)-before)
	r.check(players.Each(ctx, duelAndCollect))
	seconds = cpuSeconds(r, nodes...) - before
	stop()

	var goodbyes sync.WaitGroup
	stay, leave := context.WithCancel(ctx)
	r.Cleanup(func() {
		leave()
		goodbyes.Wait()
	})
	r.check(players.Each(ctx, func(ctx context.Context, s *client.Session) error {
		b, err := queueAndJoin(ctx, s)
		if err == nil {
			goodbyes.Go(func() {
				for err := error(nil); err == nil; {
					_, err = b.Next(stay)
				}
				b.Close()
			})
		}
		return err
	}))
	if links := scrape(r, "http://"+c.Ready(nodes[4]).OpsAddr).sum("muster_gate_links"); int(links) != n {
		r.Fatalf("the worker holds %.0f links, not %d", links, n)
	}
	return seconds / float64(n), float64(resident(r, nodes...)-idle) / float64(n)
}

// dialling keeps the clients' sockets from overflowing the one worker's listen queue.
var dialling = make(chan struct{}, loginsAtOnce)

func queueAndJoin(ctx context.Context, s *client.Session) (*client.Battle, error) {
	if err := swarm.Queue(ctx, s, scaleMode); err != nil {
		return nil, err
	}
	place, err := s.Assignment(ctx)
	if err != nil {
		return nil, err
	}
	dialling <- struct{}{}
	defer func() { <-dialling }()
	return s.Join(ctx, place)
}

// duelAndCollect ends a duel as soon as both are in it, and waits for its result to be saved.
func duelAndCollect(ctx context.Context, s *client.Session) error {
	b, err := queueAndJoin(ctx, s)
	if err != nil {
		return err
	}
	defer b.Close()
	for asked := b.Roster()[0].GetPlayerId() != b.PlayerID(); b.Result() == nil; {
		if _, err := b.Next(ctx); err != nil && b.Result() == nil {
			return fmt.Errorf("in battle %s: %w", b.ID(), err)
		}
		if !asked && len(client.Entities[*switchv1.Walker](b)) == 2 {
			if asked, err = true, b.Send(0, wrapperspb.String("finish")); err != nil {
				return err
			}
		}
	}
	for {
		event, err := s.Next(ctx)
		if err != nil {
			return err
		}
		if p, ok := event.(*musterv1.Profile); ok && slices.ContainsFunc(p.GetResults(), func(r *musterv1.Result) bool { return r.GetBattleId() == b.ID() }) {
			return nil
		}
	}
}

// measureCreation asks a BattleMgr for battles as a Lobby's rooms do. The baseline asks it
// for a mode that no worker has, which it refuses by itself.
func measureCreation(r *run) {
	r.needStores()
	c := rig.Stores(r, fmt.Sprint("battle.capacity=", 2*createdBattles), "battle.join_timeout=2m")
	c.Binary = survive.Binary(r)
	nodes := c.RunAll(cluster.BattleMgr, cluster.Battle)
	lobby := c.Join(cluster.Lobby, nil)
	rate := func(mode string, want musterv1.Code) float64 {
		var next atomic.Int64
		all, ctx := errgroup.WithContext(lobby.Context())
		began := time.Now()
		for range 256 {
			all.Go(func() error {
				for i := next.Add(1); i <= createdBattles; i = next.Add(1) {
					roster := []*musterv1.Participant{{PlayerId: fmt.Sprintf("a%015d@eu-1", i)}, {PlayerId: fmt.Sprintf("b%015d@eu-1", i), Team: 1}}
					made, err := kinds.Allocate.Call(ctx, lobby.Actors, &nodev1.Allocate{Mode: mode, Roster: roster})
					if musterv1.CodeOf(err) != want || err == nil && len(made.GetPlaces()) != len(roster) {
						return fmt.Errorf("battle %d of %s has %d places: %w", i, mode, len(made.GetPlaces()), err)
					}
				}
				return nil
			})
		}
		r.check(all.Wait())
		return math.Round(createdBattles / time.Since(began).Seconds())
	}
	r.figures["bare_requests_per_s"] = rate("none", musterv1.Code_CODE_UNAVAILABLE)
	defer r.profile("create", c, nodes...)()
	r.figures["battles_created_per_s"] = rate(scaleMode, musterv1.Code_CODE_UNSPECIFIED)
}
