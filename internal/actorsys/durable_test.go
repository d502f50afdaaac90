package actorsys_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

// flaky is a database that can go away, or lose the answer to a save.
type flaky struct {
	actorsys.Store
	saves            atomic.Int32
	down, loseAnswer atomic.Bool
	beforeSave       atomic.Pointer[func()]
	afterAcquire     atomic.Pointer[func()]
}

var errDown = errors.New("the database is down")

func (f *flaky) wrap(s actorsys.Store) actorsys.Store {
	f.Store = s
	return f
}

func (f *flaky) Acquire(ctx context.Context, kind, id string, epoch uint64, create bool) (uint64, []byte, error) {
	if f.down.Load() {
		return 0, nil, errDown
	}
	if hook := f.afterAcquire.Swap(nil); hook != nil {
		defer (*hook)()
	}
	return f.Store.Acquire(ctx, kind, id, epoch, create)
}

func (f *flaky) Recall(ctx context.Context, kind, id, operation string) ([]byte, bool, error) {
	if f.down.Load() {
		return nil, false, errDown
	}
	return f.Store.Recall(ctx, kind, id, operation)
}

func (f *flaky) Save(ctx context.Context, kind, id string, fence uint64, state []byte, operation string, reply []byte, writes ...shard.Write) error {
	if hook := f.beforeSave.Swap(nil); hook != nil {
		(*hook)()
	}
	if f.down.Load() {
		return errDown
	}
	f.saves.Add(1)
	err := f.Store.Save(ctx, kind, id, fence, state, operation, reply, writes...)
	if f.loseAnswer.Swap(false) {
		return errDown
	}
	return err
}

func onFlakyStore(t *testing.T, parts ...actor.Part) (*testcluster.Cluster, *flaky) {
	c, db := testcluster.Start(t, 0, parts...), new(flaky)
	c.Add(testcluster.Options{Store: db.wrap})
	return c, db
}

func TestADurableActorSavesBeforeItRepliesOrTellsAndOnlyChanges(t *testing.T) {
	t.Parallel()
	s, plain := newSample("saved", actor.Durable()), newSample("plain")
	c, db := onFlakyStore(t, s.parts(), plain.parts())
	ctx, saving, proceed := c.Hosts[0].Context(), make(chan struct{}), make(chan struct{})
	db.beforeSave.Store(new(func() { close(saving); <-proceed }))
	replied := inBackground(func() error {
		return s.run(ctx, "a", func(self *actor.Context, tally *pb.Tally) error {
			tally.Value = 1
			return plain.add.Tell(self, "b", &pb.Add{Amount: 1})
		})
	})
	receive(t, saving)
	if early := must(plain.get.Ask(ctx, "b", nil))(t); early.GetValue() != 0 || len(replied) > 0 {
		t.Fatal("a Tell or the reply came before the save")
	}
	close(proceed)
	check(t, receive(t, replied))
	plain.await(ctx, t, "b", value(1))
	if s.await(ctx, t, "a", value(1)); db.saves.Load() != 1 {
		t.Fatalf("one change and a read took %d saves", db.saves.Load())
	}
}

func TestAFailedDurableHandlerChangesNothing(t *testing.T) {
	t.Parallel()
	s, errNo := newSample("saved", actor.Durable()), actor.Reject("no")
	c := testcluster.Start(t, 1, s.parts())
	ctx := c.Context()
	check(t, s.run(ctx, "a", func(self *actor.Context, tally *pb.Tally) error {
		tally.Value = 1
		return s.note.After(self, "kept", 300*time.Millisecond, &pb.Note{Text: "kept"})
	}))
	for want, fail := range map[error]script{
		errNo:          func(*actor.Context, *pb.Tally) error { return errNo },
		actor.ErrPanic: func(*actor.Context, *pb.Tally) error { panic("boom") },
		actor.ErrTooLarge: func(_ *actor.Context, tally *pb.Tally) error {
			tally.Ballast = make([]byte, actorsys.MaxMessage)
			return nil
		},
	} {
		wantError(t, s.run(ctx, "a", func(self *actor.Context, tally *pb.Tally) error {
			tally.Value = 99
			self.Cancel("kept")
			self.Stop()
			return errors.Join(s.note.After(self, "timer", 0, &pb.Note{Text: "timer"}), s.note.Tell(self, "a", &pb.Note{Text: "tell"}),
				s.note.Go(self, func(context.Context) *pb.Note { return &pb.Note{Text: "job"} }), fail(self, tally))
		}), want)
	}
	if got := s.await(ctx, t, "a", notes("kept")); got.GetValue() != 1 {
		t.Fatalf("it holds %v", got)
	}
}

func TestADurableTimerOutlivesItsNodeAndAFailingOneRingsOnce(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c := testcluster.Start(t, 2, s.parts())
	s.on(t, c.Hosts[0], "a")
	var rings atomic.Int32
	failing := s.message(func(*actor.Context, *pb.Tally) error {
		rings.Add(1)
		return errors.New("no")
	})
	check(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
		return errors.Join(s.do.After(self, "failing", 0, failing), s.note.After(self, "later", 400*time.Millisecond, &pb.Note{Text: "later"}))
	}))
	awaitLog(t, c, "handler failed")
	c.Hosts[0].Kill()
	if s.await(c.Context(), t, "a", notes("later")); rings.Load() != 1 {
		t.Fatalf("the failing timer rang %d times", rings.Load())
	}
}

func TestARetryWithTheSameOperationTakesEffectOnce(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c, db := onFlakyStore(t, s.parts())
	add := func(operation string) (*pb.Tally, error) {
		return s.add.Ask(actor.WithOperation(c.Context(), operation), "a", &pb.Add{Amount: 1})
	}
	db.loseAnswer.Store(true)
	wantError(t, errorOf(add("order-1")), actor.ErrOutcomeUnknown)
	must(add("order-2"))(t)
	c.Add(testcluster.Options{})
	c.Hosts[0].Kill()
	s.await(c.Context(), t, "a", value(2))
	if first := must(add("order-1"))(t); first.GetValue() != 1 {
		t.Fatalf("the repeat is answered with %v", first)
	}
	s.await(c.Context(), t, "a", value(2))
}

func TestTellsFollowASaveThatWasNotConfirmedOnlyIfItTookPlace(t *testing.T) {
	t.Parallel()
	s, plain := newSample("saved", actor.Durable()), newSample("plain")
	c, db := onFlakyStore(t, s.parts(), plain.parts())
	pay := func(ctx context.Context, text string) {
		wantError(t, s.run(ctx, "a", func(self *actor.Context, tally *pb.Tally) error {
			tally.Value++
			return plain.note.Tell(self, "b", &pb.Note{Text: text})
		}), actor.ErrOutcomeUnknown)
	}
	var want []string
	for operation, ctx := range map[string]context.Context{"": c.Context(), "order": actor.WithOperation(c.Context(), "order")} {
		must(s.get.Ask(c.Context(), "a", nil))(t)
		db.beforeSave.Store(new(func() { db.down.Store(true) }))
		pay(ctx, "never saved")
		db.down.Store(false)
		s.await(c.Context(), t, "a", value(int64(len(want))))
		db.loseAnswer.Store(true)
		want = append(want, "saved "+operation)
		pay(ctx, "saved "+operation)
		plain.await(c.Context(), t, "b", notes(want...))
	}
}

func TestTheStepsOfOneOperationMayShareItsID(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c := testcluster.Start(t, 1, s.parts())
	ctx := actor.WithOperation(c.Context(), strings.Repeat("x", 100))
	for range 2 {
		check(t, errors.Join(s.add.Tell(ctx, "a", &pb.Add{Amount: 1}), s.note.Tell(ctx, "a", &pb.Note{Text: "granted"})))
	}
	if got := must(s.get.Ask(c.Context(), "a", nil))(t); got.GetValue() != 1 || !notes("granted")(got) {
		t.Fatalf("it holds %v", got)
	}
	wantError(t, s.add.Tell(actor.WithOperation(ctx, strings.Repeat("x", 101)), "a", nil), actor.ErrInvalid)
	wantError(t, s.add.Tell(actor.WithOperation(ctx, ""), "a", nil), actor.ErrInvalid)
}

func TestADurableHandlerMaySendFromItsGoroutinesButNotAfterItsEnd(t *testing.T) {
	t.Parallel()
	s, plain := newSample("saved", actor.Durable()), newSample("plain")
	c := testcluster.Start(t, 1, s.parts(), plain.parts())
	kept := make(chan *actor.Context, 1)
	check(t, s.run(c.Context(), "a", func(self *actor.Context, _ *pb.Tally) error {
		kept <- self
		var all errgroup.Group
		for range 50 {
			all.Go(func() error { return plain.add.Tell(self, "b", &pb.Add{Amount: 1}) })
		}
		return all.Wait()
	}))
	plain.await(c.Context(), t, "b", value(50))
	wantError(t, plain.add.Tell(<-kept, "b", nil), actor.ErrInvalid, "after its handler returned")
}

func TestWithoutItsDatabaseAnActorFailsAsksAndKeepsTells(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c, db := onFlakyStore(t, s.parts())
	ctx := c.Context()
	must(s.add.Ask(ctx, "a", &pb.Add{Amount: 1}))(t)
	db.down.Store(true)
	wantError(t, errorOf(s.add.Ask(ctx, "a", &pb.Add{Amount: 100})), actor.ErrOutcomeUnknown)
	check(t, errors.Join(s.add.Tell(ctx, "a", &pb.Add{Amount: 2}), s.add.Tell(ctx, "dormant", &pb.Add{Amount: 2})))
	wantError(t, errorOf(s.get.Ask(ctx, "a", nil)), actor.ErrUnavailable, "database")
	wantError(t, errorOf(s.get.Ask(ctx, "dormant", nil)), actor.ErrUnavailable, "database")
	db.down.Store(false)
	s.await(ctx, t, "a", value(3))
	s.await(ctx, t, "dormant", value(2))
}

func TestTheSaveOfAHandlerThatOutlivedItsOwnershipIsRefused(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c := testcluster.Start(t, 2, s.parts())
	old := c.Hosts[0]
	s.on(t, old, "a")
	entered, proceed := make(chan struct{}), make(chan struct{})
	late := inBackground(func() error {
		return s.run(within(old.Context(), t, patience), "a", func(_ *actor.Context, tally *pb.Tally) error {
			close(entered)
			<-proceed
			tally.Value = 1000
			return nil
		})
	})
	receive(t, entered)
	old.Pause()
	close(proceed)
	testenv.Eventually(t, patience, func() error {
		return errorOf(s.add.Ask(actor.WithOperation(c.Context(), "once"), "a", &pb.Add{Amount: 1}))
	})
	old.Resume()
	wantError(t, receive(t, late), actor.ErrUnavailable, "taken saved/a over")
	c.Hosts[1].Kill()
	s.await(old.Context(), t, "a", value(1))
}

func TestMailThatFollowsACreationDoesNotShareAnEarlierNotFound(t *testing.T) {
	t.Parallel()
	s := newSample("late", actor.Durable(), actor.Explicit())
	c, db := onFlakyStore(t, s.parts())
	ctx, sent := c.Hosts[0].Context(), make(chan error, 1)
	db.afterAcquire.Store(new(func() {
		_, err := db.Create(ctx, "late", "a", []byte{})
		sent <- errors.Join(err, s.add.Tell(ctx, "a", &pb.Add{Amount: 1}))
	}))
	if _, err := s.get.Ask(ctx, "a", &pb.Get{}); !errors.Is(err, actor.ErrNotFound) {
		t.Fatalf("the first message got %v", err)
	}
	tally, err := s.get.Ask(ctx, "a", &pb.Get{})
	if err = errors.Join(err, <-sent); err != nil || tally.GetValue() != 1 {
		t.Errorf("got %v and %v", tally, err)
	}
}
