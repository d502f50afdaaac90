package main

import (
	"time"

	"github.com/muster/muster/game/battle"

	pb "github.com/muster/muster/internal/scaffold/starter/proto/game/v1"
)

// Two players race for five coins, which fall one at a time.
var (
	coins = battle.NewClass[*pb.Coin](battle.Everyone())
	duel  = battle.Define("duel",
		battle.Config{Teams: []int{1, 1}, Classes: battle.Classes{coins}, TimeLimit: time.Minute},
		battle.OnStart(drop), battle.OnCall(grab))
)

func drop(b *battle.Battle, r *pb.Round) {
	if r.Dropped++; r.Dropped > 5 {
		b.Finish(b.RankByScore())
		return
	}
	coins.Spawn(b, battle.Server, &pb.Coin{X: b.Rand().Float32(), Y: b.Rand().Float32()})
}

func grab(b *battle.Battle, r *pb.Round, p battle.PlayerID, m *pb.Grab) error {
	coin, ok := coins.Get(b, m.Coin)
	if !ok {
		return battle.Reject("gone")
	}
	coin.Remove()
	b.AddScore(p, 1)
	b.Send(battle.Everyone(), &pb.Scored{Player: string(p), Score: int32(b.Score(p))})
	drop(b, r)
	return nil
}
