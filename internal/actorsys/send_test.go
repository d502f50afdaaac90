package actorsys_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// nearAndFar runs a test with the sender on the actor's node, and on another.
func nearAndFar(t *testing.T, c *testcluster.Cluster, s sample, test func(ctx context.Context, t *testing.T, id string)) {
	for id, from := range map[string]*testcluster.Node{"near": c.Hosts[0], "far": c.Client} {
		s.on(t, c.Hosts[0], id)
		t.Run(id, func(t *testing.T) { test(from.Context(), t, id) })
	}
}

func TestOrderHoldsThroughLossMovesAndASmallMailbox(t *testing.T) {
	t.Parallel()
	s := newSample("tally", actor.Mailbox(200))
	report, dead := deadLetters()
	c := testcluster.Start(t, 3, s.parts(), report)
	random := rand.New(rand.NewPCG(1, 2))
	c.Lose(func(string, string, *nodev1.Batch) bool { return random.IntN(20) == 0 })
	must(s.get.Ask(c.Context(), "target", nil))(t)

	const rounds, perRound = 20, 200
	nodes := append([]*testcluster.Node{c.Client}, c.Hosts...)
	for round := range int64(rounds) {
		var all errgroup.Group
		burst := func(ctx context.Context, sender string) error {
			for i := range int64(perRound) {
				if err := s.numbered.Tell(ctx, "target", &pb.Numbered{Sender: sender, Number: round*perRound + i + 1}); err != nil {
					return err
				}
			}
			return nil
		}
		for _, n := range nodes {
			all.Go(func() error { return burst(n.Context(), n.ID) })
		}
		all.Go(func() error {
			return s.run(c.Context(), "walker", func(self *actor.Context, _ *pb.Tally) error {
				return errors.Join(burst(self, "walker"), s.Move(self, "walker", ""))
			})
		})
		all.Go(func() error { return s.Move(c.Context(), "target", c.Hosts[round%3].ID) })
		check(t, all.Wait())
	}
	s.await(c.Context(), t, "target", value(5*rounds*perRound))
	if len(dead) > 0 {
		t.Fatalf("dead letter: %+v", <-dead)
	}
}

func TestAMessageWhoseAcknowledgementIsLostIsNotHandledAgainAfterAMove(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	from, to := c.Hosts[0], c.Hosts[1]
	s.on(t, from, "a")
	must(s.get.Ask(c.Context(), "a", nil))(t)
	c.Lose(func(sender, receiver string, _ *nodev1.Batch) bool { return sender == from.ID && receiver == "client" })
	check(t, s.add.Tell(c.Context(), "a", &pb.Add{Amount: 1}))
	s.await(from.Context(), t, "a", value(1))
	check(t, s.Move(from.Context(), "a", to.ID))
	check(t, s.add.Tell(c.Context(), "a", &pb.Add{Amount: 10}))
	c.Heal()
	if got := must(s.get.Ask(c.Context(), "a", nil))(t).GetValue(); got != 11 {
		t.Fatalf("got %d, want 11", got)
	}
}

func TestSendingIsPipelinedAndBatchedButALoneMessageLeavesAtOnce(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	must(s.get.Ask(c.Context(), "a", nil))(t)
	var batches atomic.Int32
	held := make(chan struct{})
	c.Lose(func(from, _ string, b *nodev1.Batch) bool {
		if from == "client" && len(b.GetRuns()) > 0 && batches.Add(1) == 2 {
			<-held // the connection is busy
		}
		return from != "client" // nothing is ever acknowledged
	})
	tell := func(n int64) { check(t, s.numbered.Tell(c.Context(), "a", &pb.Numbered{Number: n})) }
	tell(1)
	s.await(c.Hosts[0].Context(), t, "a", value(1))
	for n := int64(2); n <= 1000; n++ {
		tell(n)
	}
	close(held)
	s.await(c.Hosts[0].Context(), t, "a", value(1000))
	if n := batches.Load(); n > 3 {
		t.Fatalf("1000 messages took %d batches", n)
	}
}

func TestAFullMailboxMakesTheSenderWaitThenFailsAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSample("tally", actor.Mailbox(10))
	c := testcluster.Start(t, 1, s.parts())
	nearAndFar(t, c, s, func(ctx context.Context, t *testing.T, id string) {
		release := s.block(ctx, t, id)
		var (
			sent int64
			err  error
		)
		for err == nil && sent < 10_000 {
			if err = s.numbered.Tell(within(ctx, t, 100*time.Millisecond), id, &pb.Numbered{Number: sent + 1}); err == nil {
				sent++
			}
		}
		wantError(t, err, actor.ErrMailboxFull, "tally/"+id)
		wantError(t, errorOf(s.add.Ask(within(ctx, t, 50*time.Millisecond), id, &pb.Add{Amount: 1e6})), actor.ErrMailboxFull)
		must(s.get.Ask(ctx, "another", nil))(t) // the node and the link are free
		release()
		s.await(ctx, t, id, value(sent))
	})
}

func TestALongQueueForASmallMailboxIsNotSentOverAndOver(t *testing.T) {
	t.Parallel()
	s := newSample("tally", actor.Mailbox(4))
	c := testcluster.Start(t, 1, s.parts())
	ctx := c.Context()
	release := s.block(ctx, t, "a")
	const letters = 400
	for i := range int64(letters) {
		check(t, s.numbered.Tell(ctx, "a", &pb.Numbered{Number: i + 1}))
	}
	var carried atomic.Int64
	c.Lose(func(_, _ string, b *nodev1.Batch) bool {
		if carries(b, "sample.v1.Numbered") {
			carried.Add(int64(len(b.GetRuns())))
		}
		return false
	})
	release()
	s.await(ctx, t, "a", value(letters))
	if n := carried.Load(); n > 5*letters {
		t.Fatalf("%d letters were carried %d times", letters, n)
	}
}

func TestAMailboxIsBoundedInBytesToo(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	ctx := c.Hosts[0].Context()
	s.block(ctx, t, "a")
	padding := make([]byte, actorsys.MaxMessage-100)
	var err error
	for sent := 0; err == nil && sent < 30; sent++ {
		err = s.numbered.Tell(within(ctx, t, 100*time.Millisecond), "a", &pb.Numbered{Padding: padding})
	}
	wantError(t, err, actor.ErrMailboxFull)
}

func TestAKnownAddressNeedsNoDirectoryAndAnOldOneStillWorks(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 3, s.parts())
	s.on(t, c.Hosts[0], "moved")
	s.on(t, c.Hosts[0], "still")
	old, known := must(s.Locate(c.Context(), "moved"))(t), must(s.Locate(c.Context(), "still"))(t)
	check(t, s.Move(c.Context(), "moved", c.Hosts[1].ID))
	check(t, s.add.TellAt(c.Context(), old, &pb.Add{Amount: 1}))
	s.await(c.Context(), t, "moved", value(1))

	c.Redis.Close()
	must(s.add.AskAt(c.Context(), known, &pb.Add{Amount: 2}))(t)
	s.await(c.Context(), t, "still", value(2)) // by id, from the cache
	wantError(t, errorOf(s.get.Ask(c.Hosts[2].Context(), "still", nil)), actor.ErrUnavailable, "Redis")
}

func TestErrorsKeepTheirIdentityAndAPanicAnswersTheCaller(t *testing.T) {
	t.Parallel()
	s, errFull := newSample("tally"), actor.Reject("guild_full")
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[1], "inner")
	nearAndFar(t, c, s, func(ctx context.Context, t *testing.T, id string) {
		err := s.run(ctx, id, func(self *actor.Context, _ *pb.Tally) error {
			return fmt.Errorf("outer: %w", s.run(self, "inner", func(*actor.Context, *pb.Tally) error { return fmt.Errorf("knights: %w", errFull) }))
		})
		wantError(t, err, errFull, "outer: knights: guild_full")
		if errors.Is(err, actor.Reject("guild_closed")) {
			t.Fatal("it matches another error too")
		}
		if err := s.run(ctx, id, func(*actor.Context, *pb.Tally) error { return errors.New("plain \xff text") }); !strings.HasPrefix(err.Error(), "plain ") {
			t.Fatalf("got %v", err)
		}

		wantError(t, s.run(ctx, id, func(_ *actor.Context, tally *pb.Tally) error {
			tally.Value = 7
			panic("boom")
		}), actor.ErrPanic, "tally/"+id, "sample.v1.Do")
		awaitLog(t, c, "tally/"+id, "boom", "send_test.go")
		s.await(ctx, t, id, value(7)) // a kind that is not durable keeps what was changed
	})
}

func TestBadMessagesAreErrorsToTheSender(t *testing.T) {
	t.Parallel()
	s, stranger := newSample("tally"), newSample("stranger")
	c := testcluster.Start(t, 1, s.parts())
	wantError(t, s.add.Tell(c.Context(), "", nil), actor.ErrInvalid)
	wantError(t, s.add.Tell(c.Context(), strings.Repeat("x", actorsys.MaxID+1), nil), actor.ErrInvalid)
	wantError(t, s.add.Tell(c.Context(), "\xff", nil), actor.ErrInvalid)
	wantError(t, stranger.add.Tell(c.Context(), "a", nil), actor.ErrUnknownMessage, "stranger", "Main")
	wantError(t, stranger.Create(c.Context(), "a", nil), actor.ErrUnknownMessage)
	if err := s.add.Tell(t.Context(), "a", nil); err == nil || !strings.Contains(err.Error(), "no cluster") {
		t.Fatalf("with a plain context: %v", err)
	}
	nearAndFar(t, c, s, func(ctx context.Context, t *testing.T, id string) {
		wantError(t, s.numbered.Tell(ctx, id, &pb.Numbered{Padding: make([]byte, actorsys.MaxMessage)}), actor.ErrTooLarge)
		must(s.numbered.Ask(ctx, id, &pb.Numbered{Number: 1, Padding: make([]byte, actorsys.MaxMessage-10)}))(t)
		wantError(t, s.run(ctx, id, func(_ *actor.Context, tally *pb.Tally) error {
			tally.Ballast = make([]byte, actorsys.MaxMessage)
			return nil
		}), actor.ErrTooLarge)
	})
	wantError(t, errorOf(s.note.Ask(c.Context(), "a", &pb.Note{Text: "\xff"})), actor.ErrInvalid)
	s.await(c.Context(), t, "a", notes())
}

func TestAMessageTypeThatAnOlderNodeLacksIsAnErrorToTheSender(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	report, dead := deadLetters()
	c := testcluster.Start(t, 1, s.parts(), report)
	older := c.Add(testcluster.Options{Parts: []spec.Part{s.oldParts()}})
	s.on(t, older, "a")
	wantError(t, errorOf(s.note.Ask(c.Context(), "a", nil)), actor.ErrUnknownMessage, "sample.v1.Note")
	check(t, errors.Join(s.note.Tell(c.Context(), "a", nil), s.add.Tell(c.Context(), "a", &pb.Add{Amount: 1})))
	if d := receive(t, dead); d.ID != "a" || d.Message != "sample.v1.Note" || !errors.Is(d.Cause, actor.ErrUnknownMessage) {
		t.Fatalf("%+v", d)
	}
	s.await(c.Context(), t, "a", value(1))

	// Nor does it take an actor whose timer it could not handle.
	s.on(t, c.Hosts[0], "b")
	check(t, s.run(c.Context(), "b", func(self *actor.Context, _ *pb.Tally) error { return s.note.After(self, "later", time.Hour, nil) }))
	wantError(t, s.Move(c.Context(), "b", older.ID), actor.ErrUnknownMessage, "stays")
	must(s.note.Ask(c.Context(), "b", nil))(t)
}

func TestACallCycleFailsAtOnceAndNamesItself(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[0], "a")
	s.on(t, c.Hosts[1], "b")
	ask := func(id string, then script) script {
		return func(self *actor.Context, _ *pb.Tally) error { return s.run(self, id, then) }
	}
	nothing := func(*actor.Context, *pb.Tally) error { return nil }
	wantError(t, s.run(c.Context(), "a", ask("a", nothing)), actor.ErrCycle, "tally/a asks tally/a")
	wantError(t, s.run(c.Context(), "start", ask("a", ask("b", ask("a", nothing)))), actor.ErrCycle, ": tally/a asks tally/b asks tally/a;")
	// A Tell ends the chain.
	check(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
		return s.do.Tell(self, "b", s.message(func(self *actor.Context, _ *pb.Tally) error { return errorOf(s.add.Ask(self, "a", &pb.Add{Amount: 1})) }))
	}))
	s.await(c.Context(), t, "a", value(1))

	t.Run("but not once the first has stopped waiting", func(t *testing.T) {
		release, late := s.block(c.Context(), t, "b"), make(chan error, 1)
		wantError(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
			return s.run(within(self, t, 200*time.Millisecond), "b", func(self *actor.Context, _ *pb.Tally) error {
				time.Sleep(time.Second) // the chain's time counts from its arrival
				late <- s.run(self, "a", nothing)
				return nil
			})
		}), actor.ErrOutcomeUnknown)
		release()
		check(t, receive(t, late))
	})

	t.Run("when two ask each other at the same moment", func(t *testing.T) {
		inA, inB := make(chan struct{}), make(chan struct{})
		crossing := func(self, other string, here, there chan struct{}) <-chan error {
			return inBackground(func() error {
				return s.run(c.Context(), self, func(self *actor.Context, _ *pb.Tally) error {
					close(here)
					<-there
					return s.run(self, other, nothing)
				})
			})
		}
		a, b := crossing("a", "b", inA, inB), crossing("b", "a", inB, inA)
		err := errors.Join(receive(t, a), receive(t, b))
		wantError(t, err, actor.ErrCycle, "tally/a asks tally/b")
		if errors.Is(err, actor.ErrOutcomeUnknown) {
			t.Fatalf("one timed out: %v", err)
		}
	})
}

func TestAStuckHandlerIsReportedAndItsCallerTimesOut(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	must(s.get.Ask(c.Context(), "a", nil))(t)
	s.block(c.Context(), t, "a")
	err := errorOf(s.get.Ask(within(c.Context(), t, 50*time.Millisecond), "a", nil))
	wantError(t, err, actor.ErrOutcomeUnknown)
	wantError(t, err, context.DeadlineExceeded)
	awaitLog(t, c, "stuck", "actor=tally/a", "message=sample.v1.Do")
}

func TestMiddlewareWrapsInOrderAndATraceFollowsARequest(t *testing.T) {
	t.Parallel()
	s, errClosed := newSample("tally"), actor.Reject("closed")
	noting := func(name string) actor.Part {
		return actor.Use(name, func(next actor.Handler) actor.Handler {
			return func(c *actor.Context, state, msg proto.Message) (proto.Message, error) {
				if c.ID() == "closed" {
					return nil, errClosed
				} else if _, ok := msg.(*pb.Note); ok {
					state.(*pb.Tally).Notes = append(state.(*pb.Tally).Notes, name)
				}
				return next(c, state, msg)
			}
		})
	}
	c := testcluster.Start(t, 2, noting("outer"), s.parts(), noting("inner"))
	check(t, s.note.Tell(c.Context(), "a", &pb.Note{Text: "handler"}))
	s.await(c.Context(), t, "a", notes("outer", "inner", "handler"))
	wantError(t, errorOf(s.get.Ask(c.Context(), "closed", nil)), errClosed)

	s.on(t, c.Hosts[0], "a")
	s.on(t, c.Hosts[1], "b")
	traces := make(chan string, 10)
	record := func(self *actor.Context, _ *pb.Tally) error {
		traces <- actor.TraceID(self)
		self.Log().Info("recorded")
		return nil
	}
	check(t, s.run(c.Context(), "a", func(self *actor.Context, tally *pb.Tally) error {
		return errors.Join(record(self, tally), s.run(self, "b", record), s.do.Tell(self, "b", s.message(record)),
			s.do.Go(self, func(context.Context) *pb.Do { return s.message(record) }))
	}))
	first := receive(t, traces)
	for range 3 {
		if next := receive(t, traces); next != first || first == "" {
			t.Fatalf("the trace %q became %q", first, next)
		}
	}
	awaitLog(t, c, "recorded", "node=node-1", "trace="+first)
	if check(t, s.run(c.Context(), "a", record)); receive(t, traces) == first {
		t.Fatal("another request has the same trace")
	}
}

func TestAReplyIsTheCallersOwnCopy(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	must(s.add.Ask(c.Hosts[0].Context(), "a", &pb.Add{Amount: 1}))(t).Value = 99
	s.await(c.Context(), t, "a", value(1))
}

func TestMistakesInAGameStopItAtStart(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	for says, parts := range map[string][]actor.Part{
		"given twice":        {s.parts(), s.note.Handle(takeNote)},
		"lower-case":         {newSample("muster.player").parts()},
		"generated message":  {actor.NewKind[proto.Message]("any").OnStart(nil)},
		"generated types":    {actor.NewMethod[proto.Message, actor.None](s.Kind).Handle(nil)},
		"above zero":         {newSample("tally", actor.Mailbox(0)).parts()},
		"Explicit and Awake": {newSample("tally", actor.Explicit(), actor.Awake("a")).parts()},
	} {
		if _, err := spec.Assemble(parts...); err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "_test.go:") {
			t.Errorf("want %q and the game's line, got %v", says, err)
		}
	}
	c := testcluster.Start(t, 1, s.oldParts())
	err := c.Hosts[0].System.Host(newSample("tally").note.Handle(takeNote))
	if err == nil || !strings.Contains(err.Error(), "two kinds") {
		t.Errorf("for two kinds of one name: %v", err)
	}
}
