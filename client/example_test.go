package client_test

import (
	"errors"
	"fmt"
	"io"

	"github.com/muster/muster/client"
	"github.com/muster/muster/examples/arena"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/internal/testenv/example"
	"github.com/muster/muster/mustertest"
)

// A guest follows the hops to a duel against a bot, and stands by until it ends.
func Example() {
	t := example.Test() // or a test's own t
	defer t.End()
	server := mustertest.Start(t, arena.Game(), mustertest.Options{Set: []string{"modes.duel.time_limit=1s"}})
	server.AddBot("duel")
	ctx := server.Context()

	s, err := client.Login(ctx, server.Addr(), client.Guest(client.NewDeviceID(), "Ada"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	b, err := s.Play(ctx, "duel")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	met := false
	client.OnChange(b, func(fighter client.Change[*pb.Fighter]) { met = met || fighter.Owner == b.PlayerID() })
	for err == nil {
		_, err = b.Next(ctx)
	}
	fmt.Println("had a fighter:", met, b.Stats().Classes["arena.v1.Fighter"].Count > 0)
	fmt.Println("ended:", errors.Is(err, io.EOF), b.Result().GetEnding())
	// Output:
	// had a fighter: true true
	// ended: true ENDING_FINISHED
}
