package battle_test

import (
	"errors"
	"testing"
	"time"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
)

// The example of docs/battles.md.
var (
	runners = battle.NewClass[*pb.Runner](battle.Everyone())
	coins   = battle.NewClass[*pb.Coin](battle.Within(30)) // of the viewer's own entities
	mode    = battle.Define("coins",
		battle.Config{Teams: []int{1, 1}, Classes: battle.Classes{runners, coins}},
		battle.OnStart(start), battle.OnJoin(join), battle.OnTimer(timeUp), battle.OnOwnerCall(grab))
)

func start(b *battle.Battle, s *pb.Round) {
	for ; s.Left < 10; s.Left++ {
		coins.Spawn(b, battle.Server, &pb.Coin{X: 100 * b.Rand().Float32()})
	}
	b.After(time.Minute, &pb.TimeUp{})
}

func join(b *battle.Battle, _ *pb.Round, p battle.PlayerID) { runners.Spawn(b, p, &pb.Runner{}) }
func timeUp(b *battle.Battle, _ *pb.Round, _ *pb.TimeUp)    { b.Finish(b.RankByScore()) }

func grab(b *battle.Battle, _ *pb.Round, r battle.Entity[*pb.Runner], m *pb.Grab) error {
	coin, ok := coins.Get(b, m.Coin)
	if !ok || battle.Distance(r.View(), coin.View()) > 2 {
		return battle.Reject("too_far")
	}
	coin.Remove()
	r.Edit().Coins++
	b.AddScore(r.Owner(), 1)
	b.Send(battle.Everyone(), &pb.Ding{})
	return nil
}

func TestTheRunnerWhoGrabsACoinWinsWhenTimeIsUp(t *testing.T) {
	grabs := 0
	for seed := range uint64(20) {
		b := battletest.Start(t, mode, "coins", battletest.Options{Seed: seed})
		me, rival := b.Players[0], b.Players[1]
		runner, grabbed := battletest.Own[*pb.Runner](me).ID, 0
		for _, coin := range battletest.Entities[*pb.Coin](me) {
			err := me.Call(runner, &pb.Grab{Coin: coin.ID})
			switch x := coin.State.X; {
			case x > 30:
				t.Errorf("seed %d: a coin at %v is in view", seed, x)
			case x <= 2 && err == nil:
				grabbed++
			case x <= 2 || !errors.Is(err, battle.Reject("too_far")):
				t.Errorf("seed %d: grabbing a coin at %v: %v", seed, x, err)
			}
		}
		seen := battletest.Entities[*pb.Runner](rival)[0].State.Coins
		if dings := len(battletest.Events[*pb.Ding](rival)); dings != grabbed || int(seen) != grabbed {
			t.Errorf("seed %d: %d grabbed; the rival saw %d and heard %d", seed, grabbed, seen, dings)
		}

		b.Run(time.Hour)
		if r := b.Result(); b.Elapsed() != time.Minute || len(r.Winners) != min(grabbed, 1) || int(r.Standings[0].Score) != grabbed {
			t.Errorf("seed %d: %d grabbed, and after %v: %v", seed, grabbed, b.Elapsed(), r)
		}
		grabs += grabbed
	}
	if grabs == 0 {
		t.Error("no seed put a coin in reach")
	}
}
