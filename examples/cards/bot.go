package main

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

// thinkTime lets a person follow the game.
const thinkTime = 500 * time.Millisecond

// playBot is the page's opponent, and each player of `go run . bots`.
func playBot(ctx context.Context, b *client.Battle) error {
	var sent *pb.Card // updates from before the call still show the bot's turn
	for {
		if card := chooseCard(b); card != nil && !proto.Equal(card, sent) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(thinkTime):
			}
			if err := b.Send(0, &pb.Play{Card: card}); err != nil {
				return err
			}
			sent = card
		}
		if _, err := b.Next(ctx); err != nil {
			return err // io.EOF is the normal end
		}
	}
}

// chooseCard leads high, and takes a trick as cheaply as it can. It is nil out of turn.
func chooseCard(b *client.Battle) *pb.Card {
	table, hand := view(b)
	cards := playable(hand.GetCards(), table.GetLed())
	if table.GetTurn() != b.PlayerID() || len(cards) == 0 {
		return nil
	}
	if table.Led == nil {
		return cards[len(cards)-1]
	}
	if i := slices.IndexFunc(cards, func(c *pb.Card) bool { return beats(c, table.Led) }); i >= 0 {
		return cards[i]
	}
	return cards[0]
}

// view returns the table and the client's own hand. Each is nil until it has arrived.
func view(b *client.Battle) (table *pb.Table, hand *pb.Hand) {
	for _, e := range client.Entities[*pb.Table](b) {
		table = e.State
	}
	return table, client.Own[*pb.Hand](b).State
}
