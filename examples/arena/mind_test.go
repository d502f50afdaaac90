package arena

import (
	"slices"
	"testing"
	"time"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle/battletest"
)

func sightOf(p *battletest.Player) (id uint32, s sight) {
	for _, f := range battletest.Entities[*pb.Fighter](p) {
		if f.Owner == p.ID {
			id, s.me = f.ID, f.State
		} else {
			s.others = append(s.others, f.State)
		}
	}
	for _, item := range battletest.Entities[*pb.Pickup](p) {
		s.pickups = append(s.pickups, item.State)
	}
	return id, s
}

// playOut lets bots play for these players until the end, and counts their calls.
// A call arrives lag ticks after the state that it was decided on.
func playOut(t *testing.T, b *battletest.Battle, seed uint64, lag int, players ...*battletest.Player) (calls int) {
	t.Helper()
	minds := make([]*mind, len(players))
	for i := range minds {
		minds[i] = newMind(builtIn, seed*100+uint64(i))
	}
	for b.Result() == nil {
		ids, sights := make([]uint32, len(players)), make([]sight, len(players))
		for i, p := range players {
			ids[i], sights[i] = sightOf(p)
		}
		for range lag {
			b.Tick()
		}
		for i, p := range players {
			for _, call := range minds[i].decide(sights[i]) {
				calls++
				if err := p.Call(ids[i], call); err != nil && lag == 0 {
					t.Fatalf("seed %d: the bot's %T was refused: %v", seed, call, err)
				}
			}
		}
		for range thinkTicks - lag {
			b.Tick()
		}
	}
	return calls
}

func TestBotsNearlyAlwaysScoreInAShortDuelAndOneAlwaysWins(t *testing.T) {
	const battles, limit = 100, 8 * time.Second
	for _, lag := range []int{0, 3} {
		var scoreless, calls int
		wins := map[string]int{}
		for seed := range uint64(battles) {
			b := battletest.Start(t, Game(), "duel", battletest.Options{Seed: seed, TimeLimit: limit})
			calls += playOut(t, b, seed, lag, b.Players...)
			r := b.Result()
			if len(r.Winners) != 1 {
				t.Fatalf("seed %d: winners %v", seed, r.Winners)
			}
			wins[r.Winners[0]]++
			if r.Standings[0].Score == 0 {
				scoreless++
			}
		}
		rate := float64(calls) / 2 / battles / limit.Seconds()
		t.Logf("lag %d: %d scoreless, wins %v, %.1f calls a second", lag, scoreless, wins, rate)
		if scoreless > battles/50 {
			t.Errorf("lag %d: %d of %d duels had no score", lag, scoreless, battles)
		}
		if min(wins["p1"], wins["p2"]) < battles/3 {
			t.Errorf("lag %d: one side is favoured: %v", lag, wins)
		}
		if rate > 5 {
			t.Errorf("lag %d: a bot makes %.1f calls a second", lag, rate)
		}
	}
}

func TestBotHuntsAnEnemyBehindWallsAndFetchesAmmunition(t *testing.T) {
	for seed := range uint64(5) {
		b := battletest.Start(t, Game(), "duel", battletest.Options{Seed: seed})
		playOut(t, b, seed, 0, b.Players[0])
		if score := b.Result().Standings[0].Score; score*maxHealth <= startAmmo {
			t.Errorf("seed %d: score %d in a minute against a sitting target", seed, score)
		}
	}
}

func TestTenBotsPlayAnArenaThatOneTeamWins(t *testing.T) {
	for seed := range uint64(5) {
		b := battletest.Start(t, Game(), "arena", battletest.Options{Seed: seed, TimeLimit: 15 * time.Second})
		playOut(t, b, seed, 0, b.Players...)
		if r := b.Result(); len(r.Winners) != 5 || r.Standings[0].Score == 0 {
			t.Errorf("seed %d: %v", seed, r)
		}
	}
}

func TestRouteLeadsFromEverySpawnPointToEveryPickup(t *testing.T) {
	g := newGrid(ground)
	for _, from := range slices.Concat(theSpawns.Of(builtIn)...) {
		for _, goal := range supplies {
			here, way := from, vec{}
			for tick := 0; here.distance(at(goal)) > pickupReach; tick++ {
				if tick == 120 {
					t.Fatalf("from %v to %v: at %v after 6 s", from, at(goal), here)
				}
				if tick%thinkTicks == 0 {
					way = g.towards(here, at(goal))
				}
				here = settle(ground, here.plus(way.times(walkSpeed/20.0)))
			}
		}
	}
}
