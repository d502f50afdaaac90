package actorsys

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func errExists(k key) error { return musterv1.Errorf(conflict, "%s exists already", k) }

// open answers whether an actor is on this node, after activating it if m says so.
func (s *System) open(ctx context.Context, m *nodev1.Open) (*nodev1.Opened, *cell, error) {
	k := key{m.GetKind(), m.GetId()}
	creating := m.GetIntent() == nodev1.Intent_INTENT_CREATE
	for {
		c, made := s.cells.get(k), false
		if c == nil && m.GetIntent() < nodev1.Intent_INTENT_ACTIVATE {
			return nil, nil, nil
		}
		if c == nil {
			var err error
			if c, made, err = s.reserve(k); err != nil {
				return nil, nil, err
			}
		}
		if made {
			won, err := c.activate(ctx, m)
			if err == nil && !won && creating {
				err = errExists(k)
			}
			if err != nil || !won {
				return nil, nil, err
			}
		}
		if m.GetTouch() {
			c.turns.Add(1)
		}
		if made && c.kind.start != nil {
			c.awaitStart(ctx)
		}
		opened, err := c.admit(ctx, m.GetIntent() != nodev1.Intent_INTENT_FIND && !creating)
		switch {
		case made && opened == nil && err == nil && c.startError() != nil:
			return nil, nil, c.startError() // or the sender would start it again and again
		case creating && made:
			return opened, c, nil
		case creating && opened != nil:
			return nil, nil, errExists(k)
		case opened != nil || err != nil:
			return opened, c, err
		}
	}
}

// awaitStart gives OnStart a moment to fail. Mail may meet a slower one and wait behind it.
func (c *cell) awaitStart(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, startMoment)
	defer cancel()
	_ = c.await(ctx, func() bool { return c.started || c.isGone() })
}

func (c *cell) startError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.notStarted
}

// admit waits until the cell takes mail, and returns nil if it is gone instead.
func (c *cell) admit(ctx context.Context, sending bool) (opened *nodev1.Opened, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout/2) // ahead of the caller's
	defer cancel()
	err = c.await(ctx, func() bool {
		if opened = nil; c.phase != active {
			return c.isGone()
		}
		opened = &nodev1.Opened{Epoch: c.at.Epoch, Life: c.life, Full: sending && !c.hasRoom()}
		return !opened.Full
	})
	if err != nil && opened == nil {
		return nil, passing(c.key().String() + " is starting, moving or stopping")
	}
	return opened, nil
}

// reserve returns the cell that holds k's slot, and whether it is a new one.
func (s *System) reserve(k key) (c *cell, made bool, err error) {
	kind := s.hosted[k.kind]
	unproven := kind != nil && kind.Durable && kind.Explicit
	switch {
	case kind == nil:
		return nil, false, musterv1.Errorf(unknownMessage, "node %s does not host kind %q", s.id, k.kind)
	case s.draining.Load() || !kind.admit(unproven):
		return nil, false, musterv1.Errorf(full, "node %s takes no more %s actors", s.id, k.kind)
	}
	c = &cell{sys: s, kind: kind, id: k.id, unproven: unproven, state: kind.State.New().Interface()}
	c.origin = c.context.Init(s.ctx, spec.Origin{Runtime: s, Turn: c})
	if kind.Durable {
		c.durable = &durable{stale: true, retry: newBackoff()}
	}
	if present := s.cells.add(k, c); present != c {
		kind.dismiss(unproven)
		return present, false, nil
	}
	return c, true, nil
}

// activate makes a reserved cell the actor, or gives the slot up.
func (c *cell) activate(ctx context.Context, m *nodev1.Open) (won bool, err error) {
	if c.state, err = decode(c.kind.State, m.GetState()); err == nil {
		won, err = c.claimVacant(ctx)
	}
	if won && c.durable != nil {
		err = c.load(c.sys.ctx)
	}
	if err != nil || !won {
		c.finish(err, won)
		return false, err
	}
	c.starting = c.kind.start != nil
	c.launch(newLife())
	return true, nil
}

// claimVacant claims an actor that has no entry, or whose entry names no living cell.
func (c *cell) claimVacant(ctx context.Context) (bool, error) {
	var expect directory.Location
	for {
		now, won, err := c.claimOnce(ctx, expect)
		if err != nil || won {
			return won, err
		}
		if name, _ := c.sys.member.Lease(); now.Node != "" && now.Node != name {
			if owner, err := c.sys.owner(ctx, now.Node); owner != nil || err != nil {
				return false, err
			}
		}
		expect = now
	}
}

func newLife() uint64 { return rand.Uint64() | 1 }

// launch gives the cell its process and opens the mailbox.
func (c *cell) launch(life uint64) {
	if c.unproven {
		c.unproven = false
		c.kind.prove()
	}
	pid := c.sys.engine.Root.Spawn(c.sys.props)
	c.mu.Lock()
	c.pid, c.life, c.phase = pid, life, active
	c.signal()
	c.wake()
}

// stop ends the activation because its handler said so.
func (c *cell) stop() {
	c.stopping = false
	c.alarms.clear()
	if err := c.settleSends(defaultTimeout / 2); err != nil {
		c.Log().Warn("stopping before its messages were accepted", "error", err)
	}
	if c.kind.Explicit && !c.kind.Durable {
		c.finish(musterv1.Errorf(notFound, "%s has stopped", c.key()), true)
		return
	}
	if c.closeIfEmpty() {
		c.finish(nil, true)
		return
	}
	// Mail is waiting, and would only bring the actor back: start afresh in place.
	if c.durable == nil {
		c.state = c.kind.State.New().Interface()
	}
	c.starting = c.kind.start != nil
	c.mu.Lock()
	defer c.mu.Unlock()
	c.life = newLife()
	c.signal()
}

// sleep ends the activation if it has done nothing since turns and has nothing to do.
func (c *cell) sleep(turns uint64) {
	busy := c.turns.Load() != turns || len(c.alarms.list) > 0 || c.local != nil || c.jobs.Load() > 0 || c.unaccepted.Load() > 0 || c.inDoubt()
	if !busy && c.closeIfEmpty() {
		c.finish(nil, true)
	}
}

func (c *cell) closeIfEmpty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting > 0 || c.phase == gone {
		return false
	}
	c.phase = closed
	return true
}

// settleSends waits until all that the actor has sent is accepted, so that what it
// sends from its next node cannot overtake it. The mailbox stays open meanwhile, or
// two actors that write to each other could never both leave.
func (c *cell) settleSends(patience time.Duration) error {
	if c.unaccepted.Load() == 0 {
		return nil
	}
	c.setSettling(true)
	defer c.setSettling(false)
	ctx, cancel := context.WithTimeout(c.sys.ctx, patience)
	defer cancel()
	for pause := backoff(50 * time.Microsecond); c.unaccepted.Load() > 0; {
		if pause.wait(ctx) != nil {
			return passing(c.key().String() + " has sent messages that are not accepted yet")
		}
	}
	return nil
}

func (c *cell) setSettling(settling bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settling = settling
	c.signal()
}

// finish ends the cell and fails its mail with cause. The slot stays taken until the
// directory entry is released, so a new cell never meets the old one's entry.
func (c *cell) finish(cause error, release bool) {
	c.mu.Lock()
	over, pid := c.isGone(), c.pid
	if !over {
		c.phase = closed
	}
	c.mu.Unlock()
	if over {
		return
	}
	c.alarms.clear()
	if c.inDoubt() {
		run(c.durable.doubt.effects, c.errDoubt())
		c.durable.doubt = nil
	}
	if c.local != nil {
		c.local.Close(cause)
	}
	c.state, c.local, c.starting, c.stopping = nil, nil, false, false
	letters := c.takeMail()
	for i := range letters {
		c.sys.fail(c.key(), &letters[i], cause)
	}
	if release && c.sys.release(c.key(), c.location()) != nil {
		c.sys.strays.note(c.key())
	}
	c.sys.cells.remove(c.key())
	c.kind.dismiss(c.unproven)
	c.setPhase(gone)
	if pid != nil {
		c.sys.engine.Root.Stop(pid)
	}
}
