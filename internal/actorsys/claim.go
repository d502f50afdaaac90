package actorsys

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// directoryError names an error of the directory for senders. It passes nil through.
func (s *System) directoryError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, directory.ErrNotReady) {
		s.keeper.hurry()
		return errRebuilding
	}
	if s.directory.FailsOver() {
		return fmt.Errorf("%w: %w: %w", passing("Redis cannot be reached; try again"), errFailingOver, err)
	}
	return because(err, unavailable, "Redis cannot be reached; try again")
}

func (s *System) release(k key, held directory.Location) error {
	ctx, cancel := context.WithTimeout(s.ctx, stepTimeout)
	defer cancel()
	return s.directoryError(s.directory.Release(ctx, k.String(), held))
}

// claimOnce tries to put this cell in the place of expect.
func (c *cell) claimOnce(ctx context.Context, expect directory.Location) (now directory.Location, won bool, err error) {
	s := c.sys
	s.keeper.claiming.RLock()
	defer s.keeper.claiming.RUnlock()
	name, held := s.member.Lease()
	if !held {
		return now, false, errNoLease
	}
	if name != s.keeper.registeredAs {
		s.keeper.hurry()
		return now, false, errRebuilding
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	now, won, err = s.directory.Claim(ctx, s.keeper.generation, c.key().String(), expect, name)
	if won {
		c.mu.Lock()
		c.at, c.blocked = now, nil
		c.mu.Unlock()
	} else if err != nil && !errors.Is(err, directory.ErrNotReady) {
		s.strays.note(c.key()) // it may have won
	}
	return now, won, s.directoryError(err)
}

// claimSurely is for a cell that holds state which exists nowhere else: it tries
// until it knows who has the actor. It is false also when the node stops.
func (c *cell) claimSurely(expect directory.Location) bool {
	unsure := false
	for pause := newBackoff(); ; {
		now, won, err := c.claimOnce(c.sys.ctx, expect)
		name, _ := c.sys.member.Lease()
		switch {
		case err == nil && !won && unsure && now.Node == name:
			expect = now // an earlier try did win
		case err == nil:
			return won
		case pause.wait(c.sys.ctx) != nil:
			return false
		case !answered(err):
			unsure = true
		}
	}
}

// reclaim keeps the actor for this node's new incarnation, if nobody has taken it.
func (c *cell) reclaim() {
	name, held := c.sys.member.Lease()
	if c.state == nil || !held || name == c.at.Node {
		return
	}
	now, won, err := c.claimOnce(c.sys.ctx, c.at)
	// An entry under the new name can only be an earlier try's. With none at all, the
	// actor may have lived elsewhere since; only one that played on is still current.
	if err == nil && !won && (now.Node == name || now.Node == "" && c.kind.PlayOn) {
		_, won, err = c.claimOnce(c.sys.ctx, now)
	}
	if err == nil && !won {
		c.finish(musterv1.Errorf(unavailable, "%s was lost while its node was cut off; try again", c.key()), false)
	}
}

// resume wakes the actors that paused for the lease, and has those of an earlier
// incarnation claim their place again. Without the lease, it pauses those that run.
func (s *System) resume() {
	name, held := s.member.Lease()
	for _, c := range s.cells.all() {
		if held {
			c.resume(name)
		} else if c.current.Load() != nil {
			c.order(func() {}) // ends its batch of mail
		}
	}
}

func (c *cell) resume(name string) {
	c.mu.Lock()
	outdated := c.phase == active && c.at.Node != name && len(c.orders) == 0
	if c.parked && !outdated {
		c.wake()
		return
	}
	c.mu.Unlock()
	if outdated {
		c.order(c.reclaim)
	}
}
