package actorsys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A move that fails for a reason that may pass is tried this often.
const evictTries = 3

var errUnfinished = errors.New("one that plays on has not finished")

// Drain takes no more actors and empties the node. Those that can move go to other
// nodes; the rest handle the mail that they have and stop. One that plays on is only waited
// for, so that Close leaves it orphaned and not forgotten.
func (s *System) Drain(ctx context.Context) error {
	s.draining.Store(true)
	for cells := s.cells.all(); len(cells) > 0; cells = s.cells.all() {
		// Those that must first wait for their own letters go last.
		waits := map[*cell]int32{}
		for _, c := range cells {
			waits[c] = c.unaccepted.Load()
		}
		slices.SortFunc(cells, func(a, b *cell) int { return cmp.Compare(waits[a], waits[b]) })
		var group errgroup.Group
		group.SetLimit(32)
		for _, c := range cells {
			group.Go(func() error { return c.evict(ctx) })
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("%d actors did not leave: %w", len(s.cells.all()), err)
		}
	}
	return s.flush(ctx)
}

// flush waits a moment for this node's slow work to end and its last messages to be accepted.
func (s *System) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	for pause := newBackoff(); s.jobs.Load() > 0 || !s.routesIdle() || !s.peers.idle(); {
		if pause.wait(ctx) != nil {
			return errors.New("some messages to other nodes were not acknowledged")
		}
	}
	return nil
}

// Farewell keeps refusing mail for a moment. Call it between leaving the registry
// and Close.
func (s *System) Farewell() {
	if len(s.peers.all()) > 0 {
		time.Sleep(farewell)
	}
}

// evict gets the actor off a draining node.
func (c *cell) evict(ctx context.Context) error {
	failures := 0
	for pause := newBackoff(); ; {
		err := c.do(ctx, func() error {
			if c.kind.PlayOn && c.local != nil {
				return errUnfinished
			}
			if failures < evictTries {
				err := c.move("")
				if err == nil || c.state == nil || errors.Is(err, errPassing) && c.mayRun() {
					return err
				}
				if failures++; failures < evictTries {
					return err
				}
				if c.durable == nil && !c.kind.Builtin {
					c.Log().Warn("the actor has nowhere to go, and its state ends with this node", "error", err)
				}
			}
			c.retire()
			return errClosed
		})
		if c.sys.cells.get(c.key()) != c {
			return nil
		}
		if pause.wait(ctx) != nil {
			return err
		}
	}
}

// retire takes no more mail, and ends the actor once it has handled what it can.
func (c *cell) retire() {
	if c.state == nil {
		return
	}
	c.setPhase(closed)
	if !c.mayRun() || c.durable != nil && c.durable.failing || c.closeIfEmpty() {
		c.finish(errClosed, true)
	}
}
