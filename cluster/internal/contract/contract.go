// Package contract holds the tests that a member must pass on every registry.
package contract

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/testenv"
)

// Backend is an empty registry and the faults that it can suffer.
type Backend interface {
	// Registry returns the registry as the node with this ID reaches it.
	Registry(id string) cluster.Registry
	// Cut turns that node's path into a black hole, until Heal.
	Cut(id string)
	Heal(id string)
	// Wipe makes the registry lose all that it holds.
	Wipe()
}

// Run runs each case as a subtest. with must call test on a new Backend, which
// no other test shares if wipes is set.
func Run(t *testing.T, with func(t *testing.T, wipes bool, test func(*testing.T, Backend))) {
	for _, c := range []struct {
		name  string
		test  func(*world)
		wipes bool
	}{
		{name: "a wiped registry fills again", test: wipedRegistryFillsAgain, wipes: true},
		{name: "entries are listed whole and in role order", test: entriesAreListed},
		{name: "members see nodes come and go", test: membersSeeNodesComeAndGo},
		{name: "reports reach managers at once and others on a timer", test: reportsArrive},
		{name: "names are fresh", test: namesAreFresh},
		{name: "a second node with the same ID is refused", test: sameIDIsRefused},
		{name: "an unreadable entry still counts as alive", test: unreadableEntryIsAlive},
		{name: "a deleted entry returns as a new incarnation", test: deletedEntryReturns},
		{name: "the lease lapses before others see the entry go", test: leaseLapsesFirst},
		{name: "a node that is cut off keeps its view and returns as a new incarnation", test: partitionedNodeReturns},
		{name: "a withdrawn node stays out until it rejoins", test: withdrawnNodeStaysOut},
		{name: "calls end with their context while cut off", test: callsHonourContext},
		{name: "no generation is given twice", test: generationsAreUnique},
		{name: "published documents reach every member and outlive their writer", test: documentsReachEveryMember},
		{name: "a burst of picks spreads while reports arrive", test: burstSpreads},
	} {
		t.Run(c.name, func(t *testing.T) {
			with(t, c.wipes, func(t *testing.T, b Backend) { c.test(&world{t, b}) })
		})
	}
}

// patience bounds a wait for something that must happen.
const patience = time.Minute

type world struct {
	*testing.T
	Backend
}

func (w *world) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	w.Cleanup(cancel)
	return ctx
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) eventually(check func() error) {
	w.Helper()
	testenv.Eventually(w, patience, check)
}

func (w *world) joinAs(self cluster.Entry, opts cluster.Options) *cluster.Member {
	w.Helper()
	m, err := cluster.Join(w.context(), w.Registry(self.ID), self, opts)
	w.must(err)
	w.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = m.Leave(ctx) // it may still be cut off
	})
	return m
}

func (w *world) worker(id string) *cluster.Member {
	w.Helper()
	return w.joinAs(cluster.Entry{ID: id, Role: cluster.Battle, Capacity: 100}, cluster.Options{})
}

func (w *world) manager() *cluster.Member {
	w.Helper()
	return w.joinAs(cluster.Entry{ID: "manager", Role: cluster.BattleMgr}, cluster.Options{Manager: true})
}

func (w *world) list() []cluster.Entry {
	w.Helper()
	entries, err := cluster.List(w.context(), w.Registry(""))
	w.must(err)
	return entries
}

// session opens a bare session, to do what no member would.
func (w *world) session() cluster.Session {
	w.Helper()
	s, err := w.Registry("").Open(w.context(), cluster.Client{})
	w.must(err)
	w.Cleanup(func() { s.Close(context.Background()) })
	return s
}

// await waits for check, woken by nothing but m.Changed.
func (w *world) await(m *cluster.Member, check func() error) {
	w.Helper()
	deadline := time.After(patience)
	for {
		changed := m.Changed()
		err := check()
		if err == nil {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			w.Fatalf("no change came after this: %v", err)
		}
	}
}

func (w *world) awaitView(m *cluster.Member, names ...string) {
	w.Helper()
	w.await(m, func() error { return named(m.Nodes(), names...) })
}

func (w *world) awaitLease(m *cluster.Member, name string, held bool) {
	w.Helper()
	w.await(m, func() error { return leased(m, name, held) })
}

func named(entries []cluster.Entry, want ...string) error {
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("entries are %v, want %v", got, want)
	}
	return nil
}

func leased(m *cluster.Member, wantName string, wantHeld bool) error {
	if name, held := m.Lease(); name != wantName || held != wantHeld {
		return fmt.Errorf("lease is (%s, %v), want (%s, %v)", name, held, wantName, wantHeld)
	}
	return nil
}

func settled(m *cluster.Member) error {
	if !m.Settled() {
		return fmt.Errorf("%s has not settled", m.Self().Name())
	}
	return nil
}
