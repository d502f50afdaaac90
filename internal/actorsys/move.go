package actorsys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var errLeft = passing("the actor has just left this node")

// Move implements spec.Runtime.
func (s *System) Move(ctx context.Context, kind *spec.Kind, id, node string) error {
	if from := spec.OriginOf(ctx); from != nil {
		// A move waits for the actor's turn to end, and that turn may be waiting for this one.
		if c, ok := from.Turn.(*cell); ok {
			who := key{kind.Name, id}
			if waiters, _ := c.waiters(); who == c.key() || slices.Contains(waiters, who.String()) {
				return c.moveAfterTurn(kind, id, node)
			}
		}
	}
	_, err := persist(ctx, func(ctx context.Context) (place, error) {
		at, err := s.find(ctx, kind, id, nodev1.Intent_INTENT_FIND)
		if err == nil {
			_, err = callAt[*emptypb.Empty](ctx, s, at, &nodev1.Move{Kind: kind.Name, Id: id, To: node})
		}
		return at, err
	})
	return err
}

func (c *cell) moveAfterTurn(kind *spec.Kind, id, node string) error {
	who := key{kind.Name, id}
	report := func(err error) {
		if err != nil && c.sys.ctx.Err() == nil {
			c.sys.log.Warn("the actor stays where it is", "actor", who.String(), "error", err)
		}
	}
	meanwhile := func() { go func() { report(c.sys.Move(c.sys.ctx, kind, id, node)) }() }
	return c.afterSave(func(outcome error) {
		switch {
		case outcome != nil:
		case who != c.key():
			meanwhile()
		default:
			c.order(func() { // ahead of the next message
				if err := c.move(node); !errors.Is(err, errPassing) {
					report(err)
				} else if c.state != nil && !c.stopping {
					meanwhile()
				}
			})
		}
	})
}

func (s *System) moveHere(ctx context.Context, m *nodev1.Move) error {
	c := s.cells.get(key{m.GetKind(), m.GetId()})
	if c == nil {
		return errLeft
	}
	return c.do(ctx, func() error { return c.move(m.GetTo()) })
}

// do runs work on the actor's goroutine, once the message in hand is finished.
func (c *cell) do(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	if err := c.await(ctx, func() bool { return c.pid != nil || c.isGone() }); err != nil {
		return because(err, unavailable, "%s is still starting", c.key())
	}
	if !c.order(func() { result <- work() }) {
		return errLeft
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return because(ctx.Err(), outcomeUnknown, "%s is still busy", c.key())
	}
}

// move hands the actor to the node with this id, or to one picked by load.
func (c *cell) move(to string) error {
	s := c.sys
	switch {
	case c.state == nil || c.stopping:
		return errLeft
	case to == s.id:
		return nil
	case !c.mayMoveTo(to):
		return musterv1.Errorf(invalid, "%s cannot move", c.key())
	case !c.mayRun():
		return errNoLease
	case c.starting || c.inDoubt():
		return passing(c.key().String() + " is starting or reloading")
	}
	if err := c.settleSends(settleTimeout); err != nil {
		return err
	}
	if to != "" {
		node, ok := s.nodeByID(to)
		if !ok {
			return musterv1.Errorf(notFound, "there is no node %q", to)
		}
		return c.moveTo(node)
	}
	// A node may be full, draining or of an older build; another may not be.
	var refusal error
	for tried := []string{s.id}; ; {
		node, err := s.pick(c.kind.Kind, c.id, tried)
		if err != nil {
			return errors.Join(refusal, err)
		}
		if refusal = c.moveTo(node); refusal == nil || c.state == nil || len(tried) == 3 {
			return refusal
		}
		tried = append(tried, node.ID)
	}
}

// moveTo is the move itself. The directory's compare-and-set decides it: either the
// target replaces our entry, or we do, and only the winner goes on.
func (c *cell) moveTo(node cluster.Entry) error {
	s := c.sys
	target, err := s.peer(node.Name(), node.Addr)
	if err != nil {
		return err
	}
	began, generation := time.Now(), s.keeper.currentGeneration()
	portable, _ := c.local.(Portable)
	if portable != nil {
		// It plays on through an outage, and a move that met one would stop it.
		if s.Ready() != nil {
			return musterv1.Errorf(unavailable, "%s cannot move while ZooKeeper or Redis is out of reach", c.key())
		}
		if err := portable.Pack(); err != nil {
			return err
		}
		defer func() {
			if c.state != nil {
				portable.Stay()
			}
		}()
	}
	snapshot, err := c.snapshot(true, maxMovedState)
	if err != nil {
		return err
	}
	c.setPhase(closed)
	letters, runs := c.packMail(target.self)

	ctx, cancel := context.WithTimeout(s.ctx, stepTimeout)
	defer cancel()
	_, err = callPeer[*emptypb.Empty](ctx, target, &nodev1.Adopt{
		Kind: c.kind.Name, Id: c.id, Owner: c.at.Node, Epoch: c.at.Epoch, Life: c.life, Snapshot: snapshot, Mail: runs,
	})
	if err != nil && c.claimSurely(c.at) {
		if musterv1.CodeOf(err) == outcomeUnknown && generation != s.keeper.currentGeneration() {
			// Redis has forgotten whether the target had the actor for a while.
			for i := range letters {
				s.fail(c.key(), &letters[i], err)
			}
			if letters = nil; c.durable != nil {
				c.durable.stale = true
			}
		}
		c.putBack(letters)
		c.setPhase(active)
		s.metrics.moves.WithLabelValues("failed").Inc()
		if musterv1.CodeOf(err) == outcomeUnknown {
			err = musterv1.Errorf(unavailable, "node %s did not answer", node.ID)
		}
		return fmt.Errorf("%s stays on node %s: %w", c.key(), s.id, err)
	}

	if err != nil {
		// The target, or whoever took over from this node, has the actor. Only a living
		// target is sure to have the mail too.
		if _, owner, _ := s.lookUp(s.ctx, c.key()); owner == nil || owner.Name() != target.name {
			err = because(err, outcomeUnknown, "%s was lost sight of while it moved", c.key())
			c.putBack(letters)
			c.finish(err, false)
			s.metrics.moves.WithLabelValues("unknown").Inc()
			return err
		}
	}
	if portable != nil {
		portable.Leave(node)
	}
	c.forwardCalls(letters, target)
	c.finish(nil, false)
	if c.jobs.Load() > 0 {
		go c.attendJobs()
	}
	s.metrics.moves.WithLabelValues("moved").Inc()
	s.metrics.movePause.Observe(time.Since(began).Seconds())
	return nil
}

// packMail takes the mail out and encodes it, leaving the letters usable.
func (c *cell) packMail(self string) (letters []letter, runs []*nodev1.Run) {
	for _, l := range c.takeMail() {
		n := len(letters)
		joins := n > 0 && l.terms == nil && letters[n-1].terms == nil && letters[n-1].method == l.method
		var run *nodev1.Run
		if joins {
			run = runs[len(runs)-1]
		} else {
			run = &nodev1.Run{Type: l.method.Name, Terms: l.terms.encode()}
		}
		messages, err := l.appendTo(run.Messages)
		if err != nil {
			c.sys.fail(c.key(), &l, err)
			continue
		}
		if run.Messages = messages; !joins {
			runs = append(runs, run)
		}
		if l.isAsk() {
			run.Terms.Caller = &nodev1.Peer{Name: self, Addr: c.sys.transport.Addr()}
			if p := l.terms.caller; p != nil {
				run.Terms.Caller = &nodev1.Peer{Name: p.name, Addr: p.addr}
			}
		}
		letters = append(letters, l)
	}
	return letters, runs
}

// putBack returns letters to the front of the mailbox, after takeMail.
func (c *cell) putBack(letters []letter) {
	if len(letters) == 0 {
		return
	}
	c.hand, c.next = &letters, 0
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range letters {
		c.waiting, c.bytes = c.waiting+1, c.bytes+letters[i].size
	}
}

// forwardCalls tells those who wait on moved mail where it has gone.
func (c *cell) forwardCalls(letters []letter, target *peer) {
	to := &nodev1.Peer{Name: target.name, Addr: target.addr}
	for _, l := range letters {
		switch {
		case !l.isAsk():
		case l.terms.caller == nil:
			c.sys.followCall(c.sys.calls.find(l.terms.call), to)
		default:
			l.terms.caller.post(&nodev1.Run{Answers: l.terms.call, MovedTo: to})
		}
	}
}
