package driver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// run is a worker that ends when the test says so.
type run struct {
	machine     string
	stop, hurry context.Context
	exit        chan error
}

type bench struct {
	*testing.T
	*Local
	started chan *run
	runs    []*run
}

func onBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t, started: make(chan *run, 100)}
		b.Local = NewLocal(LocalSettings{StartTimeout: time.Minute}, func(stop, hurry context.Context, set []string) error {
			r := &run{strings.TrimPrefix(set[len(set)-1], "battle.machine="), stop, hurry, make(chan error, 1)}
			b.started <- r
			return <-r.exit
		})
		defer func() {
			for _, r := range b.runs {
				close(r.exit)
			}
		}()
		test(b)
	})
}

// apply requires that so many workers have been started in all.
func (b *bench) apply(o Order, started int) (Outcome, error) {
	b.Helper()
	synctest.Wait()
	outcome, err := b.Apply(b.Context(), o)
	for synctest.Wait(); len(b.started) > 0; {
		b.runs = append(b.runs, <-b.started)
	}
	if len(b.runs) != started {
		b.Fatalf("%d workers have been started, want %d (%v)", len(b.runs), started, err)
	}
	return outcome, err
}

func (b *bench) starts(o Order, started int) Outcome {
	b.Helper()
	outcome, err := b.apply(o, started)
	if err != nil {
		b.Fatal(err)
	}
	return outcome
}

func TestLocalCountsWorkersThatStartAndThoseOfOthers(t *testing.T) {
	onBench(t, func(b *bench) {
		byHand := worker("host", policy.Open, 0)
		b.starts(order(3, byHand), 2)
		if !b.starts(order(3, byHand, worker(b.runs[0].machine, policy.Open, 0)), 2).Unproven {
			b.Error("a worker that is not listed yet proves something")
		}
		own := []policy.Worker{worker(b.runs[0].machine, policy.Leaving, 3), worker(b.runs[1].machine, policy.Open, 0)}
		b.starts(order(5, append(own, byHand, worker("local-orphan", policy.Leaving, 3))...), 4) // its own that drains counts toward Max
	})
}

func TestLocalEndsAWorkerOnlyWhenItIsDrainedForGood(t *testing.T) {
	onBench(t, func(b *bench) {
		b.starts(order(1), 1)
		r := b.runs[0]
		if drain := b.starts(order(0, worker(r.machine, policy.Closed, 0), worker("local-busy", policy.Closed, 1)), 1).Drain; !slices.Equal(drain, []string{"on-" + r.machine}) {
			b.Errorf("%v are drained", drain)
		}
		b.Reap([]cluster.Entry{
			{Machine: r.machine, State: cluster.Serving}, {Machine: r.machine, State: cluster.Draining, Standby: true},
			{Machine: r.machine, State: cluster.Draining, Ability: 1}, {Machine: "other", State: cluster.Draining},
		})
		if r.stop.Err() != nil {
			b.Fatal("it was ended too soon")
		}
		if b.Reap([]cluster.Entry{{Machine: r.machine, State: cluster.Draining}}); r.stop.Err() == nil || r.hurry.Err() != nil {
			b.Fatal("it was not ended gently")
		}
		r.exit <- errors.New("of no account")
		b.starts(order(0), 1)
	})
}

func TestLocalReportsAWorkerThatFailsOrNeverComes(t *testing.T) {
	onBench(t, func(b *bench) {
		b.starts(order(1), 1)
		b.runs[0].exit <- errors.New("no database")
		if _, err := b.apply(order(1), 1); err == nil || !strings.Contains(err.Error(), "no database") {
			b.Fatalf("got %v", err)
		}
		b.starts(order(1), 2)
		time.Sleep(time.Hour) // as while ZooKeeper is away
		for range 5 {
			b.starts(order(1), 2)
			time.Sleep(maxGap)
		}
		if _, err := b.apply(order(1), 2); err == nil || b.runs[1].hurry.Err() == nil {
			b.Fatalf("got %v, and the worker runs on", err)
		}
		b.starts(order(1), 3)
	})
}

func TestLocalWaitsForItsWorkersAtTheEnd(t *testing.T) {
	onBench(t, func(b *bench) {
		b.starts(order(1), 1)
		patience, lose := context.WithCancel(b.Context())
		closed := make(chan struct{})
		go func() {
			b.Close(patience)
			close(closed)
		}()
		b.starts(order(3), 1)
		if r := b.runs[0]; r.stop.Err() == nil || r.hurry.Err() != nil {
			b.Error("the worker is not draining")
		}
		lose()
		<-b.runs[0].hurry.Done()
		synctest.Wait()
		select {
		case <-closed:
			b.Error("the worker was not waited for")
		default:
		}
		b.runs[0].exit <- nil
		<-closed
	})
}
