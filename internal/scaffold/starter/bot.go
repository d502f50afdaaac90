package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/client"

	pb "github.com/muster/muster/internal/scaffold/starter/proto/game/v1"
)

// play is the page's opponent, and each player of `go run . bots`.
func play(ctx context.Context, b *client.Battle) error {
	client.OnChange(b, func(coin client.Change[*pb.Coin]) {
		if coin.Kind == client.Spawned {
			// If the link has closed by then, Next says so.
			time.AfterFunc(700*time.Millisecond+rand.N(time.Second), func() { _ = b.Send(0, &pb.Grab{Coin: coin.ID}) })
		}
	})
	for {
		if _, err := b.Next(ctx); err != nil {
			return err // io.EOF is the normal end
		}
	}
}
