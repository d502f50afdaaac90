package game

import (
	"context"
	"runtime"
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

var leaking sync.Once

func leak(ctx context.Context, flaws flaw.Set) error {
	if flaws.Has(flaw.Hoard) || flaws.Has(flaw.Leaks) {
		leaking.Do(func() { go drip(flaws) })
	}
	if !flaws.Has(flaw.Leaks) {
		return nil
	}
	return haunt.Tell(ctx, "ghost", &pb.Touch{})
}

var hoard [][]byte // only drip uses it

// drip leaks by the clock, so that the growth does not depend on the machine's speed.
func drip(flaws flaw.Set) {
	for range time.Tick(time.Second) {
		if flaws.Has(flaw.Hoard) {
			hoard = append(hoard, make([]byte, 2<<20))
			runtime.GC() // the live heap is measured at a collection
		}
		for i := 0; i < 20 && flaws.Has(flaw.Leaks); i++ {
			go func() { select {} }()
		}
	}
}
