package openmatch

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/e2e/rig"
	pb "github.com/muster/muster/proto/openmatch"
)

// With a command, the test binary is the game, or a director.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "director":
		fmt.Fprintln(os.Stderr, direct(os.Args[2], outside.Addrs{Frontend: os.Args[3], Backend: os.Args[3], Query: os.Args[4], REST: os.Args[2] == "rest"}))
		os.Exit(1)
	case len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-"):
		muster.Main(arena.Game())
	}
	os.Exit(m.Run())
}

// direct pairs the tickets that have this tag, with a function of its own, through any failures.
func direct(tag string, api outside.Addrs) error {
	c, err := outside.Dial(api)
	if err != nil {
		return err
	}
	function, _, err := outside.Serve(api.REST, outside.Pairs(c), nil)
	for err == nil {
		profile := &pb.MatchProfile{Name: tag, Pools: []*pb.Pool{{TagPresentFilters: []*pb.TagPresentFilter{{Tag: tag}}}}}
		if err := outside.Direct(context.Background(), c, function, profile); err != nil {
			fmt.Fprintln(os.Stderr, err)
			time.Sleep(100 * time.Millisecond)
		}
	}
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

func dial(t *testing.T, at outside.Addrs) *outside.Client {
	c := must(outside.Dial(at))(t)
	t.Cleanup(c.Close)
	return c
}

func create(ctx context.Context, c *outside.Client, numbers map[string]float64, tags ...string) (*pb.Ticket, error) {
	return outside.Call[*pb.Ticket](ctx, c, &pb.CreateTicketRequest{Ticket: &pb.Ticket{SearchFields: &pb.SearchFields{DoubleArgs: numbers, Tags: tags}}})
}
