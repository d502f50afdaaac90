package actorsys_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/actor"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
)

const patience = time.Minute

// sample is a kind with the methods that the tests use.
type sample struct {
	actor.Kind[*pb.Tally]
	add      actor.Method[*pb.Add, *pb.Tally, *pb.Tally]
	get      actor.Method[*pb.Get, *pb.Tally, *pb.Tally]
	note     actor.Method[*pb.Note, actor.None, *pb.Tally]
	numbered actor.Method[*pb.Numbered, actor.None, *pb.Tally]
	do       actor.Method[*pb.Do, *pb.Tally, *pb.Tally]
	scripts  *sync.Map
}

type script func(*actor.Context, *pb.Tally) error

func newSample(name string, options ...actor.Option) sample {
	kind := actor.NewKind[*pb.Tally](name, options...)
	return sample{
		Kind: kind, scripts: new(sync.Map),
		add: actor.NewMethod[*pb.Add, *pb.Tally](kind), get: actor.NewMethod[*pb.Get, *pb.Tally](kind),
		note: actor.NewMethod[*pb.Note, actor.None](kind), numbered: actor.NewMethod[*pb.Numbered, actor.None](kind),
		do: actor.NewMethod[*pb.Do, *pb.Tally](kind),
	}
}

func (s sample) parts() actor.Part { return spec.Group(s.oldParts(), s.note.Handle(takeNote)) }

// oldParts is a build that does not know Note yet.
func (s sample) oldParts() actor.Part {
	return spec.Group(
		s.add.Handle(func(_ *actor.Context, t *pb.Tally, m *pb.Add) (*pb.Tally, error) {
			t.Value += m.GetAmount()
			return t, nil
		}),
		s.get.Handle(func(_ *actor.Context, t *pb.Tally, _ *pb.Get) (*pb.Tally, error) { return t, nil }),
		s.numbered.Handle(func(_ *actor.Context, t *pb.Tally, m *pb.Numbered) (actor.None, error) {
			t.Hear(m)
			return nil, nil
		}),
		s.do.Handle(func(c *actor.Context, t *pb.Tally, m *pb.Do) (*pb.Tally, error) {
			run, _ := s.scripts.Load(m.GetScript())
			return t, run.(script)(c, t)
		}),
	)
}

func takeNote(_ *actor.Context, t *pb.Tally, m *pb.Note) (actor.None, error) {
	t.Notes = append(t.Notes, m.GetText())
	return nil, nil
}

// message returns a Do that runs code inside its receiver.
func (s sample) message(code script) *pb.Do {
	name := fmt.Sprintf("%p", &code)
	s.scripts.Store(name, code)
	s.scripts.Store(&code, nil) // keeps the address from being used again
	return &pb.Do{Script: name}
}

func (s sample) run(ctx context.Context, id string, code script) error {
	_, err := s.do.Ask(ctx, id, s.message(code))
	return err
}

// block holds the actor inside a handler until release is called.
func (s sample) block(ctx context.Context, t *testing.T, id string) (release func()) {
	t.Helper()
	entered, released := make(chan struct{}), make(chan struct{})
	check(t, s.do.Tell(ctx, id, s.message(func(*actor.Context, *pb.Tally) error {
		close(entered)
		<-released
		return nil
	})))
	receive(t, entered)
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// on activates an actor and puts it on a node.
func (s sample) on(t *testing.T, n *testcluster.Node, id string) {
	t.Helper()
	must(s.get.Ask(n.Context(), id, nil))(t)
	check(t, s.Move(n.Context(), id, n.ID))
}

func (s sample) await(ctx context.Context, t *testing.T, id string, want func(*pb.Tally) bool) (got *pb.Tally) {
	t.Helper()
	testenv.Eventually(t, patience, func() (err error) {
		if got, err = s.get.Ask(ctx, id, nil); err == nil && !want(got) {
			got.Ballast = nil
			err = fmt.Errorf("%s holds %v", id, got)
		}
		return err
	})
	return got
}

func value(want int64) func(*pb.Tally) bool {
	return func(t *pb.Tally) bool { return t.GetValue() == want && len(t.GetFaults()) == 0 }
}

func notes(want ...string) func(*pb.Tally) bool {
	return func(t *pb.Tally) bool { return slices.Equal(t.GetNotes(), want) }
}

func (s sample) awaitInactive(ctx context.Context, t *testing.T, id string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if at, err := s.Locate(ctx, id); !errors.Is(err, actor.ErrNotFound) {
			return fmt.Errorf("%s is at %v: %w", id, at, err)
		}
		return nil
	})
}

// deadLetters collects what OnDeadLetter reports.
func deadLetters() (actor.Part, chan actor.DeadLetter) {
	letters := make(chan actor.DeadLetter, 100_000)
	return actor.OnDeadLetter(func(d actor.DeadLetter) { letters <- d }), letters
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error, says ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, part := range says {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("%q is missing from: %v", part, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func receive[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return v
}

func inBackground(do func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return result
}

func within(ctx context.Context, t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(ctx, d)
	t.Cleanup(cancel)
	return ctx
}

func awaitLog(t *testing.T, c *testcluster.Cluster, says ...string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		for line := range strings.Lines(c.Log()) {
			if !slices.ContainsFunc(says, func(part string) bool { return !strings.Contains(line, part) }) {
				return nil
			}
		}
		return fmt.Errorf("no line of the log has %q", says)
	})
}

func awaitUnlisted(t *testing.T, c *testcluster.Cluster, name string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if _, listed := c.Client.Member.Lookup(name); listed {
			return fmt.Errorf("%s is still listed", name)
		}
		return nil
	})
}

// copies counts the nodes that hold an actor.
func copies(kind, id string, nodes ...*testcluster.Node) (n int) {
	for _, node := range nodes {
		if slices.Contains(node.System.Active(kind), id) {
			n++
		}
	}
	return n
}
