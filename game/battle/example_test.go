package battle_test

import (
	"fmt"
	"time"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	game "github.com/muster/muster/internal/scaffold/starter/proto/game/v1"
	"github.com/muster/muster/internal/testenv/example"
)

// Each player has a coin that only it can see, and scores by grabbing it in time.
func Example() {
	coins := battle.NewClass[*game.Coin](battle.OwnerOnly())
	mode := battle.Define("solo",
		battle.Config{Teams: []int{1, 1}, Classes: battle.Classes{coins}, TimeLimit: time.Minute},
		battle.OnJoin(func(b *battle.Battle, _ *game.Round, p battle.PlayerID) {
			coins.Spawn(b, p, &game.Coin{X: b.Rand().Float32()})
		}),
		battle.OnOwnerCall(func(b *battle.Battle, _ *game.Round, coin battle.Entity[*game.Coin], _ *game.Grab) error {
			b.AddScore(coin.Owner(), 1)
			coin.Remove()
			return nil
		}))

	t := example.Test() // or a test's own t
	defer t.End()
	b := battletest.Start(t, mode, "solo", battletest.Options{})
	p := b.Players[1]
	fmt.Println(len(battletest.Entities[*game.Coin](p)), "coin in view")
	fmt.Println(p.Call(battletest.Own[*game.Coin](p).ID, &game.Grab{}))
	b.Run(time.Minute)
	fmt.Println(b.Result().GetWinners())
	// Output:
	// 1 coin in view
	// <nil>
	// [p2]
}
