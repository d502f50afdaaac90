package actorsys_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/testenv"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func carries(b *nodev1.Batch, message string) bool {
	return slices.ContainsFunc(b.GetRuns(), func(r *nodev1.Run) bool { return r.GetType() == message })
}

func TestAMoveTakesStateTimersAndWaitingMailAlong(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]sample{"in memory": newSample("tally"), "durable": newSample("tally", actor.Durable())} {
		t.Run(name, func(t *testing.T) {
			c := testcluster.Start(t, 2, s.parts())
			from, to := c.Hosts[0], c.Hosts[1]
			s.on(t, from, "a")
			entered, proceed := make(chan struct{}), make(chan struct{})
			where := s.message(func(self *actor.Context, tally *pb.Tally) error {
				tally.Notes = append(tally.Notes, self.Address().Node)
				return nil
			})
			check(t, s.do.Tell(from.Context(), "a", s.message(func(self *actor.Context, tally *pb.Tally) error {
				close(entered)
				<-proceed
				tally.Ballast = make([]byte, 64<<10)
				return errors.Join(s.do.After(self, "timer", 0, where), s.Move(self, "a", to.ID))
			})))
			receive(t, entered)
			for n := range int64(100) {
				check(t, s.numbered.Tell(from.Context(), "a", &pb.Numbered{Number: n + 1}))
			}
			check(t, s.do.Tell(from.Context(), "a", &pb.Do{Script: where.GetScript()}))
			close(proceed)
			if got := s.await(c.Context(), t, "a", notes(to.ID, to.ID)); !value(100)(got) || len(got.GetBallast()) != 64<<10 {
				t.Fatalf("it has counted %d, with the faults %v", got.GetValue(), got.GetFaults())
			}
		})
	}
}

func TestAnAskThatMovedWithItsActorSurvivesTheNodeItLeft(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	from := c.Hosts[0]
	s.on(t, from, "a")
	must(s.get.Ask(c.Context(), "a", nil))(t)
	entered, leave, answer := make(chan struct{}), make(chan struct{}), make(chan struct{})
	check(t, s.do.Tell(c.Context(), "a", s.message(func(self *actor.Context, _ *pb.Tally) error {
		close(entered)
		<-leave
		return s.Move(self, "a", "")
	})))
	receive(t, entered)
	sent := make(chan struct{})
	seen := sync.OnceFunc(func() { close(sent) })
	c.Lose(func(_, _ string, b *nodev1.Batch) bool {
		if carries(b, "sample.v1.Do") {
			seen()
		}
		return false
	})
	asked := inBackground(func() error {
		return s.run(within(c.Context(), t, patience), "a", func(*actor.Context, *pb.Tally) error { <-answer; return nil })
	})
	receive(t, sent)
	must(s.Locate(c.Context(), "a"))(t) // it follows the Ask on the same link
	close(leave)
	name := from.Name()
	from.Drain()
	awaitUnlisted(t, c, name)
	time.AfterFunc(testcluster.SessionTimeout, func() { close(answer) }) // well after the pair has ended
	check(t, receive(t, asked))
}

func TestADrainMovesEveryActorUnderTrafficAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	report, dead := deadLetters()
	c := testcluster.Start(t, 3, s.parts(), report)
	const actors = 30
	var (
		traffic errgroup.Group
		sent    int64
	)
	drained := make(chan struct{})
	traffic.Go(func() error {
		for ; ; sent++ {
			select {
			case <-drained:
				return nil
			case <-time.After(time.Millisecond):
			}
			for i := range actors {
				if err := s.numbered.Tell(c.Context(), fmt.Sprint(i), &pb.Numbered{Number: sent + 1}); err != nil {
					return err
				}
			}
		}
	})
	s.await(c.Context(), t, fmt.Sprint(actors-1), func(tally *pb.Tally) bool { return tally.GetValue() > 0 })
	c.Hosts[0].Drain()
	c.Hosts[1].Drain()
	close(drained)
	check(t, traffic.Wait())
	for i := range actors {
		s.await(c.Context(), t, fmt.Sprint(i), value(sent))
	}
	if len(dead) > 0 {
		t.Fatalf("dead letter: %+v", <-dead)
	}
}

func TestTheLastNodeHandlesItsMailBeforeItStops(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c := testcluster.Start(t, 1, s.parts())
	ctx := c.Hosts[0].Context()
	release := s.block(ctx, t, "a")
	for range 20 {
		check(t, s.add.Tell(ctx, "a", &pb.Add{Amount: 1}))
	}
	release()
	c.Hosts[0].Drain()
	c.Add(testcluster.Options{})
	s.await(c.Context(), t, "a", value(20))
}

func TestWhenTheTargetOfAMoveDiesThereIsOneCopyAndNoWriteIsLost(t *testing.T) {
	t.Parallel()
	// Each loses batches so that the target dies at another point.
	for name, lose := range map[string]func(from string, b *nodev1.Batch) bool{
		"before": nil,
		"during": func(_ string, b *nodev1.Batch) bool { return carries(b, "node.v1.Adopt") },
		"after":  func(from string, _ *nodev1.Batch) bool { return from == "node-1" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSample("saved", actor.Durable())
			c := testcluster.Start(t, 1, s.parts())
			must(s.add.Ask(c.Context(), "a", &pb.Add{Amount: 1}))(t)
			source, target, want := c.Hosts[0], c.Add(testcluster.Options{}), int64(1)
			offered := make(chan struct{})
			offer := sync.OnceFunc(func() { close(offered) })
			if lose == nil {
				target.Isolate()
				offer()
			} else {
				c.Lose(func(from, _ string, b *nodev1.Batch) bool {
					if carries(b, "node.v1.Adopt") {
						offer()
					}
					return lose(from, b)
				})
			}
			moved := inBackground(func() error { return s.Move(source.Context(), "a", target.ID) })
			if receive(t, offered); name == "after" {
				testenv.Eventually(t, patience, func() error {
					if at, err := s.Locate(within(target.Context(), t, time.Second), "a"); at.Node != target.ID {
						return fmt.Errorf("it is at %v: %w", at, err)
					}
					return nil
				})
				want = must(s.add.Ask(target.Context(), "a", &pb.Add{Amount: 1}))(t).GetValue()
			}
			target.Kill()
			if receive(t, moved) == nil {
				t.Error("the move is reported as done")
			}
			s.await(c.Context(), t, "a", value(want))
			if got := must(s.add.Ask(c.Context(), "a", &pb.Add{Amount: 1}))(t); got.GetValue() != want+1 || copies("saved", "a", c.Hosts...) != 1 {
				t.Fatalf("%d copies hold %v", copies("saved", "a", c.Hosts...), got)
			}
		})
	}
}

func TestAMoveThatArrivesTooLateLeavesTheActorAndItsMailWhereTheyWere(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	source, target := c.Hosts[0], c.Hosts[1]
	s.on(t, source, "a")
	c.Partition(source, target)
	moved := inBackground(func() error { return s.Move(c.Context(), "a", target.ID) })
	var sent int64
	for ; len(moved) == 0 && sent < 1000; sent++ {
		check(t, s.numbered.Tell(c.Context(), "a", &pb.Numbered{Number: sent + 1}))
	}
	wantError(t, receive(t, moved), actor.ErrUnavailable, "stays on node "+source.ID)
	c.Heal()
	must(s.Locate(target.Context(), "a"))(t)
	s.on(t, source, "b")
	check(t, s.Move(source.Context(), "b", target.ID)) // behind the late offer, on the same link
	s.await(target.Context(), t, "a", value(sent))
	if at := must(s.Locate(c.Context(), "a"))(t); at.Node != source.ID {
		t.Fatalf("it is on %s", at.Node)
	}
	wantError(t, s.Move(c.Context(), "a", "atlantis"), actor.ErrNotFound, "atlantis")
	wantError(t, s.Move(c.Context(), "nobody", ""), actor.ErrNotFound)
}

func TestABackloggedActorThatWritesToItselfCanMove(t *testing.T) {
	t.Parallel()
	s := newSample("tally", actor.Mailbox(10))
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[0], "a")
	check(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) (err error) {
		for n := range int64(100) {
			err = errors.Join(err, s.numbered.Tell(self, "a", &pb.Numbered{Number: n + 1}))
		}
		return errors.Join(err, s.Move(self, "a", c.Hosts[1].ID))
	}))
	s.await(c.Context(), t, "a", value(100))
	awaitOn(t, c, s, "a", c.Hosts[1])
}

func awaitOn(t *testing.T, c *testcluster.Cluster, s sample, id string, n *testcluster.Node) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if at, err := s.Locate(c.Context(), id); at.Node != n.ID {
			return fmt.Errorf("%s is at %v: %w", id, at, err)
		}
		return nil
	})
}

func TestAHandlerCanMoveTheActorThatIsAskingIt(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[0], "player")
	check(t, s.run(c.Context(), "player", func(self *actor.Context, _ *pb.Tally) error {
		return s.run(self, "map", func(self *actor.Context, _ *pb.Tally) error { return s.Move(self, "player", c.Hosts[1].ID) })
	}))
	awaitOn(t, c, s, "player", c.Hosts[1])
}

func TestADrainWaitsForLettersThatCannotBeDeliveredYet(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[0], "a")
	s.on(t, c.Hosts[1], "b")
	c.Partition(c.Hosts[0], c.Hosts[1])
	check(t, s.run(c.Context(), "a", func(self *actor.Context, tally *pb.Tally) error {
		tally.Value = 7
		return s.add.Tell(self, "b", &pb.Add{Amount: 1})
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	if c.Hosts[0].System.Drain(ctx) == nil {
		t.Fatal("the node was emptied")
	}
	c.Heal()
	c.Hosts[0].Drain()
	s.await(c.Context(), t, "a", value(7))
	s.await(c.Context(), t, "b", value(1))
}
