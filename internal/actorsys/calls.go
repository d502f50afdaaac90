package actorsys

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

// calls are the requests that this node waits on. protoactor's futures race near
// their deadline and repeat their ids after a restart; an answer to one of these is
// addressed to a node incarnation, so it cannot reach a later boot.
type calls struct {
	mu      sync.Mutex // guards all
	last    uint64
	pending map[uint64]*call
}

type call struct {
	id     uint64
	done   chan answer          // holds the first answer
	holder atomic.Pointer[peer] // the node that accepted the request, if not this one
}

type answer struct {
	body []byte
	err  error
}

func (cs *calls) begin() *call {
	c := &call{done: make(chan answer, 1)}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.pending == nil {
		cs.pending = map[uint64]*call{}
	}
	cs.last++
	c.id = cs.last
	cs.pending[c.id] = c
	return c
}

func (cs *calls) end(c *call) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.pending, c.id)
}

// find returns nil once the caller has given up.
func (cs *calls) find(id uint64) *call {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.pending[id]
}

// failHeldBy fails the calls that p accepted.
func (cs *calls) failHeldBy(p *peer, err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.pending {
		if c.holder.Load() == p {
			c.complete(nil, err)
		}
	}
}

// complete does nothing on a nil or answered call.
func (c *call) complete(body []byte, err error) {
	if c == nil {
		return
	}
	select {
	case c.done <- answer{body, err}:
	default:
	}
}

// wait returns the call's answer, or why the caller stopped waiting.
func (s *System) wait(ctx context.Context, c *call, deadline time.Time) (body []byte, answered bool, err error) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case a := <-c.done:
		return a.body, true, a.err
	case <-timer.C:
		return nil, false, context.DeadlineExceeded
	case <-ctx.Done():
		return nil, false, ctx.Err()
	case <-s.ctx.Done():
		return nil, false, context.Canceled
	}
}

// answer replies to a call. The reply takes the same form on this node as across
// the network, so that a game behaves alike wherever its actors are.
func (s *System) answer(t *terms, body []byte, err error) {
	f := encodeFailure(err)
	if t.caller != nil {
		t.caller.post(&nodev1.Run{Answers: t.call, Failure: f, Body: body})
		return
	}
	s.calls.find(t.call).complete(body, decodeFailure(f))
}

func decodeFailure(f *nodev1.Failure) error {
	if f == nil {
		return nil
	}
	return failure{f}
}
