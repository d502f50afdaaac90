package actorsys_test

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/muster/muster/actor"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAfterARestartAtTheSameAddressSendsArriveAndOldMailDoesNot(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	report, dead := deadLetters()
	c := testcluster.Start(t, 1, s.parts(), report)
	must(s.get.Ask(c.Context(), "a", nil))(t)
	c.Partition(c.Client, c.Hosts[0])
	check(t, s.add.Tell(c.Context(), "a", &pb.Add{Amount: 100}))
	c.Hosts[0].Kill()
	c.Add(testcluster.Options{Addr: c.Hosts[0].ID})
	c.Heal()
	wantError(t, receive(t, dead).Cause, actor.ErrOutcomeUnknown)
	if got := must(s.add.Ask(c.Context(), "a", &pb.Add{Amount: 1}))(t); got.GetValue() != 1 {
		t.Fatalf("it holds %v", got)
	}
}

func TestNoReplyMeantForANodeReachesItsSuccessor(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	must(s.get.Ask(c.Context(), "a", nil))(t)
	// Both make the same calls in the same order, so their numbers are the same.
	ask := func(n *testcluster.Node, id string, entered, proceed chan struct{}) <-chan error {
		return inBackground(func() error {
			return s.run(within(n.Context(), t, patience), id, func(*actor.Context, *pb.Tally) error {
				close(entered)
				<-proceed
				return actor.Reject("for_" + id)
			})
		})
	}
	s.on(t, c.Hosts[0], "b")
	inA, inB, goA, goB := make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})
	old := c.Add(testcluster.Options{Addr: "same"})
	ask(old, "a", inA, goA)
	receive(t, inA)
	old.Pause() // it stays listed for a while, so its reply is still sent
	old.System.Close()
	asked := ask(c.Add(testcluster.Options{Addr: "same"}), "b", inB, goB)
	receive(t, inB)
	close(goA)
	must(s.get.Ask(c.Context(), "a", nil))(t)
	close(goB)
	wantError(t, receive(t, asked), actor.Reject("for_b"))
}

func TestAnAskFailsAsSoonAsItsNodeIsGone(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	entered := make(chan struct{})
	asked := inBackground(func() error {
		return s.run(within(c.Context(), t, time.Hour), "a", func(self *actor.Context, _ *pb.Tally) error {
			close(entered)
			<-self.Done()
			return nil
		})
	})
	receive(t, entered)
	c.Hosts[0].Kill()
	wantError(t, receive(t, asked), actor.ErrOutcomeUnknown, "node-0")
	wantError(t, errorOf(s.get.Ask(c.Context(), "a", nil)), actor.ErrUnavailable, "muster run lobby")
}

func TestANodeThatLostZooKeeperPausesThenReclaimsOrStopsEachActor(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	cut, ctx := c.Hosts[0], c.Context()
	for _, id := range []string{"kept", "taken", "taken and stopped"} {
		s.on(t, cut, id)
		must(s.add.Ask(cut.Context(), id, &pb.Add{Amount: 1}))(t)
	}
	name := cut.Name()
	cut.Isolate()
	awaitUnlisted(t, c, name)
	wantError(t, errorOf(s.add.Ask(within(cut.Context(), t, 50*time.Millisecond), "kept", &pb.Add{Amount: 10})), actor.ErrOutcomeUnknown)
	stale := inBackground(func() error { return errorOf(s.get.Ask(within(cut.Context(), t, patience), "taken", nil)) })
	must(s.add.Ask(ctx, "taken", &pb.Add{Amount: 5}))(t)
	check(t, s.run(ctx, "taken and stopped", stop))
	s.awaitInactive(ctx, t, "taken and stopped")

	c.Heal()
	wantError(t, receive(t, stale), actor.ErrUnavailable, "cut off")
	s.await(cut.Context(), t, "kept", value(11))
	s.await(ctx, t, "kept", value(11))
	s.await(cut.Context(), t, "taken", value(5))
	s.await(cut.Context(), t, "taken and stopped", value(0))
	if cut.Name() == name || copies("tally", "taken", c.Hosts...) != 1 {
		t.Fatalf("%s is back as %s, and there are %d copies", name, cut.Name(), copies("tally", "taken", c.Hosts...))
	}
}

func TestALivingOwnerIsNeverTakenOverByThoseWhoCannotReachIt(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 2, s.parts())
	owner, other := c.Hosts[0], c.Hosts[1]
	s.on(t, owner, "a")
	c.Partition(owner, other)
	check(t, s.add.Tell(other.Context(), "a", &pb.Add{Amount: 1}))
	wantError(t, errorOf(s.add.Ask(within(other.Context(), t, 3*testcluster.SessionTimeout), "a", &pb.Add{Amount: 100})), actor.ErrUnavailable)
	if n := copies("tally", "a", other); n != 0 {
		t.Fatal("there is a second copy")
	}
	c.Heal()
	s.await(other.Context(), t, "a", value(1))
}

func TestAfterRedisForgetsNothingIsActivatedTwice(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 3, s.parts())
	const actors = 12
	for round := range int64(3) {
		// A node with an empty cache, so that it must ask the directory.
		ctx := c.Add(testcluster.Options{}).Context()
		c.Redis.Wipe()
		for i := range actors {
			if got := must(s.add.Ask(ctx, fmt.Sprint(i), &pb.Add{Amount: 1}))(t); got.GetValue() != round+1 {
				t.Fatalf("in round %d actor %d holds %v", round, i, got)
			}
		}
		c.Redis.Wipe()
		check(t, s.Move(ctx, "0", ""))
	}
}

func TestANodeThatCannotRegisterAgainLeavesSoThatTheOthersGoOn(t *testing.T) {
	t.Parallel()
	s := newSample("saved", actor.Durable())
	c := testcluster.Start(t, 1, s.parts())
	way := must(url.Parse(c.Redis.Settings().URL))(t)
	link := testenv.Proxy(t, way.Host)
	way.Host = link.Addr
	blind := c.Add(testcluster.Options{Redis: directory.Settings{URL: way.String()}})
	s.on(t, blind, "a")
	must(s.add.Ask(blind.Context(), "a", &pb.Add{Amount: 1}))(t)

	name := blind.Name()
	link.Block()
	c.Redis.Wipe()
	got := must(s.add.Ask(within(c.Context(), t, patience), "a", &pb.Add{Amount: 1}))(t)
	if _, listed := c.Client.Member.Lookup(name); listed || got.GetValue() != 2 || blind.System.Ready() == nil {
		t.Fatalf("the actor was taken over with %v; its old node is listed: %t", got, listed)
	}
	link.Unblock()
	testenv.Eventually(t, patience, blind.System.Ready)
	s.await(blind.Context(), t, "a", value(2))
}

func TestMalformedBatchesStopNoNode(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	must(s.get.Ask(c.Context(), "a", nil))(t)
	for name, damage := range map[string]func(*nodev1.Run){
		"body":    func(r *nodev1.Run) { r.Messages[len(r.Messages)-1] = 0xff },
		"length":  func(r *nodev1.Run) { r.Messages[11] = 0xff },
		"no kind": func(r *nodev1.Run) { r.Kind = "" },
	} {
		c.Lose(func(_, _ string, b *nodev1.Batch) bool {
			if carries(b, "sample.v1.Add") {
				damage(b.GetRuns()[0])
			}
			return false
		})
		if err := errorOf(s.add.Ask(c.Context(), "a", &pb.Add{Amount: 1})); !errors.Is(err, actor.ErrInvalid) && !errors.Is(err, actor.ErrUnknownMessage) {
			t.Errorf("with a damaged %s: %v", name, err)
		}
	}
	s.await(c.Context(), t, "a", value(0))
}

func TestNoFurtherHandlerStartsOnceTheLeaseIsGone(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	n := c.Hosts[0]
	// The slow one and the next are taken from the mailbox together.
	release, entered, proceed := s.block(n.Context(), t, "a"), make(chan struct{}), make(chan struct{})
	check(t, s.do.Tell(n.Context(), "a", s.message(func(*actor.Context, *pb.Tally) error {
		close(entered)
		<-proceed
		return nil
	})))
	leased := make(chan bool, 1)
	check(t, s.do.Tell(n.Context(), "a", s.message(func(*actor.Context, *pb.Tally) error {
		_, held := n.Member.Lease()
		leased <- held
		return nil
	})))
	release()
	receive(t, entered)
	name := n.Name()
	n.Isolate()
	awaitUnlisted(t, c, name)
	close(proceed)
	wantError(t, errorOf(s.get.Ask(within(n.Context(), t, 100*time.Millisecond), "a", nil)), actor.ErrOutcomeUnknown)
	if c.Heal(); !receive(t, leased) {
		t.Fatal("a handler started without the lease")
	}
}

func TestTellsWaitForTheSuccessorOfTheOnlyHost(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	check(t, c.Hosts[0].System.Drain(t.Context())) // it is still listed as serving
	check(t, s.add.Tell(c.Context(), "a", &pb.Add{Amount: 1}))
	wantError(t, errorOf(s.get.Ask(c.Context(), "a", nil)), actor.ErrUnavailable)
	c.Add(testcluster.Options{})
	s.await(c.Context(), t, "a", value(1))
}
