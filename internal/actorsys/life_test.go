package actorsys_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/testenv"
)

func stop(self *actor.Context, _ *pb.Tally) error {
	self.Stop()
	return nil
}

func TestFirstMessagesFromEverywhereAndANewNodeMakeOneActivation(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	var starts atomic.Int32
	c := testcluster.Start(t, 3, s.parts(), s.OnStart(func(*actor.Context, *pb.Tally) error {
		starts.Add(1)
		return nil
	}))
	const actors = 20
	callAll := func() {
		var all errgroup.Group
		for i := range actors {
			for _, n := range c.Hosts {
				all.Go(func() error { return errorOf(s.add.Ask(n.Context(), fmt.Sprint(i), &pb.Add{Amount: 1})) })
			}
		}
		check(t, all.Wait())
	}
	callAll()
	c.Add(testcluster.Options{})
	callAll()
	check(t, s.Move(c.Context(), "0", ""))
	for i := range actors {
		s.await(c.Context(), t, fmt.Sprint(i), value(3+4))
	}
	if starts.Load() != actors {
		t.Fatalf("%d actors were activated %d times", actors, starts.Load())
	}
}

func TestPlacementSpreadsOverTheLowestBand(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	busy := c.Add(testcluster.Options{Capacity: 100})
	busy.Member.SetAbility(70)
	testenv.Eventually(t, patience, func() error {
		if e, _ := c.Client.Member.Lookup(busy.Name()); e.Band != cluster.Middle {
			return fmt.Errorf("its band is %s", e.Band)
		}
		return nil
	})
	for i := range 60 {
		must(s.get.Ask(c.Context(), fmt.Sprint(i), nil))(t)
	}
	first, second := len(c.Hosts[0].System.Active("tally")), len(c.Hosts[1].System.Active("tally"))
	if first == 0 || second == 0 || first+second != 60 {
		t.Fatalf("the idle nodes got %d and %d of 60", first, second)
	}
}

func TestAnExplicitKindExistsOnlyOnceCreated(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]sample{
		"in memory": newSample("tally", actor.Explicit()), "durable": newSample("tally", actor.Explicit(), actor.Durable()),
	} {
		t.Run(name, func(t *testing.T) {
			report, dead := deadLetters()
			c := testcluster.Start(t, 2, s.parts(), report)
			wantError(t, errorOf(s.get.Ask(c.Context(), "a", nil)), actor.ErrNotFound, "tally/a")
			check(t, s.add.Tell(c.Context(), "a", nil))
			wantError(t, receive(t, dead).Cause, actor.ErrNotFound)
			check(t, s.Create(c.Context(), "a", &pb.Tally{Value: 5}))
			for range 6 {
				wantError(t, s.Create(c.Context(), "a", &pb.Tally{Value: 6}), actor.ErrExists)
			}
			s.await(c.Context(), t, "a", value(5))

			check(t, s.run(c.Context(), "a", stop))
			if tally, err := s.get.Ask(c.Context(), "a", nil); name != "durable" {
				wantError(t, err, actor.ErrNotFound)
			} else if tally.GetValue() != 5 {
				t.Fatalf("after a stop: %v, %v", tally, err)
			}
		})
	}
}

func TestAnIdleActorSleepsUnlessItWaitsForSomething(t *testing.T) {
	t.Parallel()
	s, saved := newSample("tally", actor.IdleAfter(time.Millisecond)), newSample("saved", actor.IdleAfter(time.Millisecond), actor.Durable())
	c := testcluster.Start(t, 1, s.parts(), saved.parts())
	ctx, done := c.Context(), make(chan struct{})
	check(t, s.run(ctx, "timed", func(self *actor.Context, tally *pb.Tally) error {
		tally.Value = 1
		return s.note.After(self, "later", time.Hour, nil)
	}))
	check(t, s.run(ctx, "working", func(self *actor.Context, tally *pb.Tally) error {
		tally.Value = 1
		return s.note.Go(self, func(context.Context) *pb.Note { <-done; return nil })
	}))
	defer close(done)
	must(s.add.Ask(ctx, "idle", &pb.Add{Amount: 1}))(t)
	must(saved.add.Ask(ctx, "idle", &pb.Add{Amount: 1}))(t)
	s.awaitInactive(ctx, t, "idle")
	saved.awaitInactive(ctx, t, "idle")
	s.await(ctx, t, "idle", value(0))
	saved.await(ctx, t, "idle", value(1))
	s.await(ctx, t, "timed", value(1))
	s.await(ctx, t, "working", value(1))
}

func TestMailBehindAStopMeetsANewActivation(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts(), s.OnStart(func(_ *actor.Context, tally *pb.Tally) error {
		tally.Value = 100
		return nil
	}))
	ctx := c.Hosts[0].Context()
	release := s.block(ctx, t, "a")
	check(t, errors.Join(s.add.Tell(ctx, "a", &pb.Add{Amount: 1}), s.do.Tell(ctx, "a", s.message(stop)), s.add.Tell(ctx, "a", &pb.Add{Amount: 2})))
	release()
	s.await(ctx, t, "a", value(102))
}

func TestAnAwakeActorComesBackByItself(t *testing.T) {
	t.Parallel()
	s, started := newSample("clock", actor.Awake("world"), actor.IdleAfter(time.Millisecond)), make(chan string, 10)
	c := testcluster.Start(t, 3, s.parts(), s.OnStart(func(self *actor.Context, _ *pb.Tally) error {
		started <- self.Address().Node
		return nil
	}))
	first := receive(t, started)
	for _, n := range c.Hosts {
		if n.ID == first {
			n.Kill()
		}
	}
	if second := receive(t, started); second == first || copies("clock", "world", c.Hosts...) != 1 {
		t.Fatalf("it began on %s, then on %s", first, second)
	}
}

func TestTimersRingInOrderAndCanBeReplacedOrCancelled(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	check(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
		after := func(name string, d time.Duration, text string) error {
			return s.note.After(self, name, d, &pb.Note{Text: text})
		}
		defer self.Cancel("dropped")
		return errors.Join(after("early", time.Hour, "replaced"), after("dropped", 0, "dropped"),
			after("early", -time.Second, "early"), after("late", 30*time.Millisecond, "late"))
	}))
	s.await(c.Context(), t, "a", notes("early", "late"))

	wantError(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) (err error) {
		for i := 0; err == nil && i < 2000; i++ {
			err = s.note.After(self, fmt.Sprint(i), time.Hour, nil)
		}
		return err
	}), actor.ErrTooLarge, "1024")
	wantError(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
		return newSample("other").note.After(self, "x", 0, nil)
	}), actor.ErrUnknownMessage)
}

func TestATimerThatIsAlwaysDueStarvesNoMail(t *testing.T) {
	t.Parallel()
	for _, s := range []sample{newSample("tally"), newSample("tally", actor.Durable())} {
		c := testcluster.Start(t, 1, s.parts())
		var again *pb.Do
		spin := func(self *actor.Context, tally *pb.Tally) error {
			if tally.GetValue() > 0 {
				return nil
			}
			return s.do.After(self, "spin", 0, &pb.Do{Script: again.GetScript()})
		}
		again = s.message(spin)
		check(t, s.run(c.Context(), "a", spin))
		must(s.add.Ask(c.Context(), "a", &pb.Add{Amount: 1}))(t)
	}
}

func TestAWatchFiresWhenTheOtherEndsButNotWhenEitherMoves(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 3, s.parts())
	ctx := c.Context()
	s.on(t, c.Hosts[0], "watcher")
	for _, id := range []string{"stops", "dies", "forgotten"} {
		s.on(t, c.Hosts[1], id)
	}
	check(t, s.run(ctx, "watcher", func(self *actor.Context, _ *pb.Tally) (err error) {
		for _, id := range []string{"absent", "stops", "dies", "forgotten"} {
			err = errors.Join(err, s.note.Watch(self, s.Ref(id), &pb.Note{Text: id}))
		}
		self.Unwatch(s.Ref("forgotten"))
		return err
	}))
	s.await(ctx, t, "watcher", notes("absent"))
	check(t, errors.Join(s.Move(ctx, "dies", c.Hosts[2].ID), s.Move(ctx, "watcher", c.Hosts[1].ID), s.run(ctx, "forgotten", stop)))
	check(t, s.run(ctx, "stops", stop))
	must(s.get.Ask(ctx, "stops", nil))(t) // back at once, as another activation
	s.await(ctx, t, "watcher", notes("absent", "stops"))
	c.Hosts[2].Kill()
	s.await(ctx, t, "watcher", notes("absent", "stops", "dies"))
}

func TestSlowWorkLeavesTheMailboxFreeAndFindsItsActorAfterAMove(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	report, dead := deadLetters()
	c := testcluster.Start(t, 2, s.parts(), report)
	ctx, done := c.Context(), make(chan struct{})
	slow := func(ctx context.Context) *pb.Add {
		<-done
		other, _ := s.add.Ask(ctx, "other", &pb.Add{Amount: 1})
		return &pb.Add{Amount: min(1, other.GetValue())}
	}
	wantError(t, s.run(ctx, "a", func(self *actor.Context, _ *pb.Tally) (err error) {
		for i := 0; err == nil && i < 100; i++ {
			err = s.add.Go(self, slow)
		}
		return err
	}), actor.ErrTooLarge, "64")
	s.await(ctx, t, "a", value(0))
	check(t, s.Move(ctx, "a", ""))
	close(done)
	s.await(ctx, t, "a", value(64))

	check(t, s.run(ctx, "a", func(self *actor.Context, _ *pb.Tally) error {
		return s.add.Go(self, func(context.Context) *pb.Add { panic("boom") })
	}))
	wantError(t, receive(t, dead).Cause, actor.ErrPanic)
}

func TestSlowWorkKeepsAnActorAwakeOnItsNextNode(t *testing.T) {
	t.Parallel()
	s := newSample("tally", actor.IdleAfter(2*time.Second))
	c := testcluster.Start(t, 2, s.parts())
	done := make(chan struct{})
	check(t, s.run(c.Context(), "a", func(self *actor.Context, tally *pb.Tally) error {
		tally.Value = 1
		return s.add.Go(self, func(context.Context) *pb.Add { <-done; return &pb.Add{Amount: 1} })
	}))
	check(t, s.Move(c.Context(), "a", ""))
	for range 2 {
		must(s.get.Ask(c.Context(), "yardstick", nil))(t)
		s.awaitInactive(c.Context(), t, "yardstick")
	}
	close(done)
	s.await(c.Context(), t, "a", value(2))
}

func TestAnActorThatFailsOrStopsAsItStartsFailsItsMail(t *testing.T) {
	t.Parallel()
	s, errNo := newSample("tally"), actor.Reject("no")
	c := testcluster.Start(t, 1, s.parts(), s.OnStart(func(self *actor.Context, _ *pb.Tally) error {
		if self.ID() == "fails" {
			return errNo
		}
		self.Stop()
		return nil
	}))
	for _, from := range []*testcluster.Node{c.Client, c.Hosts[0]} {
		wantError(t, errorOf(s.get.Ask(from.Context(), "fails", nil)), errNo, "did not start")
		wantError(t, errorOf(s.get.Ask(from.Context(), "stops", nil)), actor.ErrNotFound, "stopped as it started")
	}
}
