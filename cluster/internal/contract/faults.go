package contract

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/cluster"
)

func leaseLapsesFirst(w *world) {
	manager, worker := w.manager(), w.worker("a")
	w.awaitView(manager, "manager.1", "a.1")
	w.Cut("a")
	cut := time.Now()

	w.awaitView(manager, "manager.1")
	w.must(leased(worker, "a.1", false))
	if took, limit := time.Since(cut), worker.SessionTimeout()+2*time.Second; took > limit {
		w.Errorf("the silent node stayed for %v, over %v", took, limit)
	}
	w.must(named(w.list(), "manager.1"))
	if _, err := manager.Pick(cluster.Query{Role: cluster.Battle, Wide: true}); !errors.Is(err, cluster.ErrNoNode) {
		w.Errorf("Pick returned %v", err)
	}
}

func partitionedNodeReturns(w *world) {
	manager, worker := w.manager(), w.worker("a")
	w.eventually(func() error { return settled(worker) })
	w.Cut("a")
	w.awaitLease(worker, "a.1", false)
	if worker.Settled() {
		w.Error("settled without a lease")
	}
	w.awaitView(manager, "manager.1")
	w.worker("b")
	worker.SetAbility(60)
	w.must(named(worker.Nodes(), "manager.1", "a.1"))

	healed := time.Now()
	w.Heal("a")
	w.awaitLease(worker, "a.2", true)
	w.must(named(worker.Nodes(), "manager.1", "a.2", "b.1"))
	w.awaitView(manager, "manager.1", "a.2", "b.1")
	if seen, _ := manager.Lookup("a.2"); seen.Ability != 60 {
		w.Errorf("it returned with ability %d", seen.Ability)
	}
	w.eventually(func() error { return settled(worker) })
	if took := time.Since(healed); took < worker.SessionTimeout() {
		w.Errorf("it settled only %v after the partition", took)
	}

	w.must(manager.Leave(w.context()))
	w.awaitView(worker, "a.2", "b.1")
}

func deletedEntryReturns(w *world) {
	worker := w.worker("a")
	w.must(w.session().Delete(w.context(), "a.1"))
	w.awaitLease(worker, "a.2", true)
	w.must(named(w.list(), "a.2"))
}

func wipedRegistryFillsAgain(w *world) {
	manager, worker, withdrawn := w.manager(), w.worker("a"), w.worker("b")
	withdrawn.Withdraw()
	w.awaitView(manager, "manager.1", "a.1")
	// ZooKeeper turns away only clients that have seen more writes than it has.
	for range 100 {
		_, err := worker.RaiseGeneration(w.context(), 0)
		w.must(err)
	}
	for _, m := range []*cluster.Member{manager, withdrawn} {
		_, err := m.Names(w.context())
		w.must(err)
	}

	w.Wipe()
	w.awaitLease(worker, "a.2", true)
	w.awaitView(manager, "manager.2", "a.2")
	w.awaitView(withdrawn, "manager.2", "a.2")
	if raised, err := worker.RaiseGeneration(w.context(), 100); raised != 101 || err != nil {
		w.Errorf("RaiseGeneration returned %d, %v", raised, err)
	}
}

func withdrawnNodeStaysOut(w *world) {
	worker := w.worker("a")
	worker.Rejoin()
	w.must(leased(worker, "a.1", true))
	worker.Withdraw()
	w.must(leased(worker, "a.1", false))
	w.awaitView(worker)

	// A newcomer takes a session timeout to settle, and the node is still out then.
	manager := w.manager()
	w.eventually(func() error { return settled(manager) })
	w.must(named(w.list(), "manager.1"))
	_, err := worker.RaiseGeneration(w.context(), 0)
	w.must(err)

	worker.Rejoin()
	w.awaitLease(worker, "a.2", true)
	worker.Withdraw()
	worker.Rejoin()
	w.awaitLease(worker, "a.3", true)
	w.must(named(w.list(), "manager.1", "a.3"))
}

func callsHonourContext(w *world) {
	worker := w.worker("a")
	w.Cut("a")
	for _, c := range []struct {
		name string
		call func(context.Context) error
	}{
		{"Names", func(ctx context.Context) error { return second(worker.Names(ctx)) }},
		{"Generation", func(ctx context.Context) error { return second(worker.Generation(ctx)) }},
		{"RaiseGeneration", func(ctx context.Context) error { return second(worker.RaiseGeneration(ctx, 0)) }},
		{"Leave", worker.Leave},
		{"Join", func(ctx context.Context) error {
			return second(cluster.Join(ctx, w.Registry("a"), worker.Self(), cluster.Options{}))
		}},
	} {
		// Cancelled rather than timed out, to tell it from the member's own time limit.
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(20*time.Millisecond, cancel)
		if err := c.call(ctx); !errors.Is(err, context.Canceled) || !errors.Is(err, cluster.ErrUnavailable) {
			w.Errorf("%s returned %v", c.name, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }
