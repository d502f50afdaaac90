//go:build real

package actors

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/examples/arena"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/e2e/rig"
)

var (
	target = actor.NewKind[*pb.Tally]("target")
	hear   = actor.NewMethod[*pb.Numbered, actor.None](target)
	total  = actor.NewMethod[*pb.Get, *pb.Tally](target)

	// A walker sends from its handler, and a host from one long-lived goroutine.
	walker = actor.NewKind[*pb.Tally]("walker")
	walk   = actor.NewMethod[*pb.Burst, actor.None](walker)
	host   = actor.NewKind[*pb.Tally]("host")
	pour   = actor.NewMethod[*pb.Burst, actor.None](host)
	poured = actor.NewMethod[*pb.Note, actor.None](host)

	counter = actor.NewKind[*pb.Tally]("counter", actor.Durable())
	add     = actor.NewMethod[*pb.Add, *pb.Tally](counter)
	// A relay makes a client's request from its own node.
	relay   = actor.NewKind[*pb.Tally]("relay")
	forward = actor.NewMethod[*pb.Add, *pb.Tally](relay)
)

var game = muster.Group(
	hear.Handle(func(_ *actor.Context, t *pb.Tally, m *pb.Numbered) (actor.None, error) {
		t.Hear(m)
		return nil, nil
	}),
	total.Handle(func(_ *actor.Context, t *pb.Tally, _ *pb.Get) (*pb.Tally, error) { return t, nil }),
	walk.Handle(func(c *actor.Context, t *pb.Tally, m *pb.Burst) (actor.None, error) {
		return nil, burst(c, c.ID(), &t.Value, m)
	}),
	pour.Handle(startPouring),
	poured.Handle(func(c *actor.Context, _ *pb.Tally, m *pb.Note) (actor.None, error) {
		c.Log().Error("a sender has failed", "error", m.GetText())
		return nil, nil
	}),
	add.Handle(func(_ *actor.Context, t *pb.Tally, m *pb.Add) (*pb.Tally, error) {
		t.Value += m.GetAmount()
		if m.GetFreeze() {
			return t, freeze()
		}
		return t, nil
	}),
	forward.Handle(func(c *actor.Context, _ *pb.Tally, m *pb.Add) (*pb.Tally, error) { return add.Ask(c, "the", m) }),
)

func burst(ctx context.Context, sender string, last *int64, m *pb.Burst) error {
	for range m.GetCount() {
		*last++
		if err := hear.Tell(ctx, m.GetTarget(), &pb.Numbered{Sender: sender, Number: *last}); err != nil {
			return err
		}
	}
	return nil
}

var taps sync.Map

func startPouring(c *actor.Context, _ *pb.Tally, m *pb.Burst) (actor.None, error) {
	id := c.ID()
	stored, running := taps.LoadOrStore(id, make(chan *pb.Burst, 1000))
	tap := stored.(chan *pb.Burst)
	if tap <- m; running {
		return nil, nil
	}
	return nil, poured.Go(c, func(ctx context.Context) *pb.Note {
		for last := int64(0); ; {
			if err := burst(ctx, id, &last, <-tap); err != nil {
				return &pb.Note{Text: err.Error()}
			}
		}
	})
}

// freeze returns when the process has been stopped and continued. The signal alone
// may let this thread run on for a moment.
func freeze() error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
		return err
	}
	<-continued
	return nil
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "run" || os.Args[1] == "status") {
		muster.Main(game, arena.Game()) // the configuration names its modes
	}
	os.Exit(m.Run())
}

func stores(t *testing.T) *rig.Cluster {
	c := rig.Stores(t)
	var err error
	c.Binary, err = os.Executable()
	check(t, err)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
