package actorsys

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// An Ask carries the chain of actors that wait on it, which catches a cycle within
// one request at once. Two actors that ask each other at the same moment are in
// different chains; they are found by chasing who waits on whom, after this long.
const chaseAfter = 100 * time.Millisecond

const maxChase = 64

// wait is an actor's Ask in progress.
type wait struct {
	on   *route
	call *call
}

// waiters returns the actors that wait for the message in hand, and until when all do.
func (c *cell) waiters() (chain []string, until time.Time) {
	if t := c.terms.Load(); t != nil && time.Now().Before(t.until) {
		return t.chain, t.until
	}
	return nil, time.Time{}
}

// waitOn notes that the actor is blocked on a call, until done is called.
func (c *cell) waitOn(other *route, call *call) (done func()) {
	w := &wait{other, call}
	c.waitingOn.Store(w)
	timer := time.AfterFunc(chaseAfter, func() { c.chase(w) })
	return func() {
		c.waitingOn.CompareAndSwap(w, nil)
		timer.Stop()
	}
}

// chase fails the call if it closes a cycle. The last actor to join one finds it.
func (c *cell) chase(w *wait) {
	ctx, cancel := bounded(c.sys.ctx)
	defer cancel()
	follow := func() *nodev1.Chase {
		found, _ := c.sys.chaseHere(ctx, &nodev1.Chase{Path: []string{c.key().String()}})
		return found
	}
	// The same calls seen twice were all waiting at one moment.
	if first := follow(); len(first.GetPath()) > 0 && follow().GetCalls() == first.GetCalls() && c.waitingOn.Load() == w {
		w.call.complete(nil, errCycle(first.GetPath()))
	}
}

func (s *System) chaseHere(ctx context.Context, m *nodev1.Chase) (*nodev1.Chase, error) {
	path := m.GetPath()
	if len(path) == 0 || len(path) > maxChase {
		return nil, nil
	}
	c := s.cells.get(parseKey(path[len(path)-1]))
	if c == nil {
		return nil, nil
	}
	w := c.waitingOn.Load()
	if w == nil || slices.Index(path, w.on.to.String()) > 0 {
		return nil, nil
	}
	next := &nodev1.Chase{Path: append(path, w.on.to.String()), Calls: m.GetCalls() + w.call.id}
	if path[0] == w.on.to.String() {
		return next, nil
	}
	// With a hint, or all who wait for one slow actor would queue for the directory too.
	at, err := s.resolve(ctx, &spec.Kind{Name: w.on.to.kind}, w.on.to.id, w.on.lastSeen(), nodev1.Intent_INTENT_FIND)
	if err != nil {
		return nil, err
	}
	return callAt[*nodev1.Chase](ctx, s, at, next)
}
