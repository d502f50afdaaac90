package actor_test

import (
	"errors"
	"fmt"

	pb "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/actor/actortest"
	"github.com/muster/muster/internal/testenv/example"
)

// A durable actor keeps the highest bid, through the death of its node.
func Example() {
	auction := actor.NewKind[*pb.Int64Value]("auction", actor.Durable())
	bid := actor.NewMethod[*pb.Int64Value, actor.None](auction)
	errTooLow := actor.Reject("too_low")
	game := bid.Handle(func(_ *actor.Context, best, m *pb.Int64Value) (actor.None, error) {
		if m.Value <= best.Value {
			return nil, errTooLow
		}
		best.Value = m.Value
		return nil, nil
	})

	t := example.Test() // or a test's own t
	defer t.End()
	c := actortest.Start(t, game, actortest.Options{})
	_, err := bid.Ask(c.Context(), "sword", pb.Int64(10))
	fmt.Println(err)
	c.NodeOf(auction.Ref("sword")).Kill()
	// An Ask that meets the dying node has an unknown outcome. This one is safe to repeat.
	for err = actor.ErrOutcomeUnknown; errors.Is(err, actor.ErrOutcomeUnknown); {
		_, err = bid.Ask(c.Context(), "sword", pb.Int64(5))
	}
	fmt.Println(errors.Is(err, errTooLow))
	// Output:
	// <nil>
	// true
}
