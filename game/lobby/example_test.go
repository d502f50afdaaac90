package lobby_test

import (
	"errors"
	"fmt"

	pb "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/testenv/example"
	"github.com/muster/muster/mustertest"
)

// A shop sells hats. The player's data is their number, and the request is an order's id.
func Example() {
	game := lobby.Player(
		lobby.OnCreate(func(c *lobby.Context, _ *pb.Int32Value) error {
			_, err := c.Order(lobby.Order{ID: "welcome", Change: lobby.Amounts{"gold": 50}})
			return err
		}),
		lobby.Handle(func(c *lobby.Context, hats *pb.Int32Value, order *pb.StringValue) (*pb.Int32Value, error) {
			first, err := c.Order(lobby.Order{ID: "hat:" + order.Value, Reason: "A hat", Change: lobby.Amounts{"gold": -30}})
			if first {
				hats.Value++
			}
			return hats, err
		}))

	t := example.Test() // or a test's own t
	defer t.End()
	c := mustertest.Start(t, game, mustertest.Options{})
	ada := c.Login("Ada")
	var hats pb.Int32Value
	for _, order := range []string{"a", "a", "b"} {
		err := ada.Call(c.Context(), pb.String(order), &hats)
		fmt.Printf("order %s: %d hat, too poor: %t\n", order, hats.Value, errors.Is(err, lobby.ErrInsufficientFunds))
	}
	// Output:
	// order a: 1 hat, too poor: false
	// order a: 1 hat, too poor: false
	// order b: 1 hat, too poor: true
}
