package game

import (
	"context"
	"sync"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

var (
	ghost = actor.NewKind[*pb.Baton]("ghost", actor.IdleAfter(idle))
	haunt = actor.NewMethod[*pb.Touch, actor.None](ghost)
)

// leaks is an actor whose timer never lets it go idle.
func leaks(flaws flaw.Set) muster.Part {
	if !flaws.Has(flaw.Leaks) {
		return muster.Group()
	}
	return haunt.Handle(func(c *actor.Context, _ *pb.Baton, m *pb.Touch) (actor.None, error) {
		return nil, haunt.After(c, "again", time.Second, m)
	})
}

var hoard struct {
	sync.Mutex // guards kept
	kept       [][]byte
}

func leak(ctx context.Context, flaws flaw.Set) error {
	if flaws.Has(flaw.Hoard) {
		hoard.Lock()
		hoard.kept = append(hoard.kept, make([]byte, 1<<20))
		hoard.Unlock()
	}
	if !flaws.Has(flaw.Leaks) {
		return nil
	}
	for range 25 {
		go func() { select {} }()
	}
	return haunt.Tell(ctx, "ghost", &pb.Touch{})
}
