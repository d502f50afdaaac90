package actorsys

import (
	"fmt"
	"runtime/debug"

	protoactor "github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// runCell is the protoactor actor of any cell, whose only message is the cell itself.
// The mail stays in the cell, where it can be counted, refused and moved.
func runCell(ctx protoactor.Context) {
	if c, ok := ctx.Message().(*cell); ok {
		c.run()
	}
}

// run does the actor's work until there is none that it may do.
func (c *cell) run() {
	handled, bytes, paused := 0, 0, false
	for {
		orders, more := c.refill(handled, bytes, paused)
		if !more {
			return
		}
		handled, bytes = 0, 0
		for _, do := range orders {
			do()
		}
		// The letters were taken before the clock is read, so none is newer than the lease.
		if paused = !c.mayRun(); paused || !c.runOwnWork() {
			continue
		}
		limit := turnsPerLease
		if c.durable != nil {
			limit = 1
		}
		for c.hand != nil && c.next < len(*c.hand) && handled < limit && !c.attention.Load() {
			l := &(*c.hand)[c.next]
			c.next++
			handled, bytes = handled+1, bytes+l.size
			_ = c.handle(l, c.handlerOf(l.method), nil)
		}
		c.current.Store(nil)
	}
}

// refill books what was handled and fetches the next work. When it returns false,
// the goroutine must leave the cell alone.
func (c *cell) refill(handled, bytes int, paused bool) (orders []func(), more bool) {
	if c.hand != nil && c.next == len(*c.hand) {
		clear(*c.hand)
		*c.hand = (*c.hand)[:0]
		mailBuffers.Put(c.hand)
		c.hand, c.next = nil, 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.bytes = c.waiting-handled, c.bytes-bytes
	if c.changed != nil && handled > 0 && c.hasRoom() {
		c.signal()
	}
	if c.hand == nil {
		c.hand, c.mail = c.mail, nil
	}
	if orders = c.orders; orders != nil {
		c.orders = nil
		c.attention.Store(false)
	}
	work := c.phase != gone && (c.hand != nil || c.starting || c.stopping || c.alarms.ringing || c.inDoubt())
	c.parked = work && paused
	c.scheduled = orders != nil || work && !paused
	return orders, c.scheduled
}

// mayRun is true while this activation is certain to be the only one.
func (c *cell) mayRun() bool {
	if c.state == nil {
		return false // it has finished
	}
	// Only this goroutine writes at, once the cell is active.
	name, held := c.sys.member.Lease()
	return held && name == c.at.Node || c.kind.PlayOn
}

// runOwnWork does what comes before mail. If it did anything, it returns false, so
// that the lease is checked again.
func (c *cell) runOwnWork() (idle bool) {
	switch {
	case c.stopping:
		c.stop()
	case c.durable != nil && c.durable.stale:
		c.reload()
	case c.starting:
		c.start()
	case c.alarms.ringing && (!c.alarms.rang || c.hand == nil):
		c.ring()
	default:
		c.alarms.rang = false
		return true
	}
	c.current.Store(nil)
	return false
}

// handlerOf returns nil for a message that this node does not know.
func (c *cell) handlerOf(m *spec.Method) *spec.Handler {
	if c.handler == nil || c.handler.Method != m {
		c.handler = c.kind.handlers[m.Name]
	}
	return c.handler
}

// start runs OnStart. An actor that it fails or stops does not take mail.
func (c *cell) start() {
	c.starting = false
	err := c.handle(&letter{method: c.kind.start.Method, msg: &emptypb.Empty{}, trace: newTrace()}, c.kind.start, nil)
	if err != nil {
		err = fmt.Errorf("%s did not start: %w", c.key(), err)
	} else if c.stopping {
		err = musterv1.Errorf(notFound, "%s stopped as it started", c.key())
	}
	c.mu.Lock()
	c.started, c.notStarted = err == nil, err
	c.signal()
	c.mu.Unlock()
	if err != nil {
		c.finish(err, true)
	} else if c.state != nil && c.durable != nil {
		c.starting = c.durable.stale // its save may be lost
	}
}

// handle is one turn, and returns the handler's error, which it has passed on. rung
// is the alarm that the letter came from, if any.
func (c *cell) handle(l *letter, h *spec.Handler, rung *alarm) error {
	err := l.open()
	if h == nil {
		err = errNoHandler(c.kind.Name, l.method.Name)
	}
	if err != nil {
		c.sys.fail(c.key(), l, err)
		return nil
	}
	c.turns.Add(1)
	if c.current.Load() != h.Method {
		c.current.Store(h.Method)
	}
	if c.terms.Load() != l.terms {
		c.terms.Store(l.terms)
	}
	c.origin.Trace = l.trace
	if c.durable != nil {
		return c.handleDurably(l, h, rung)
	}
	body, err := c.call(l, h)
	c.conclude(l, body, err)
	return err
}

// call runs the handler. The reply is encoded at once, since it may share memory
// with the state, and only if somebody may want it.
func (c *cell) call(l *letter, h *spec.Handler) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = c.panicked(l.method.Name, cause)
		}
	}()
	var reply proto.Message
	if reply, err = h.Func(&c.context, c.state, l.msg); err != nil || l.terms == nil {
		return nil, err
	}
	return marshal(reply, MaxMessage)
}

// conclude passes on a handler's outcome.
func (c *cell) conclude(l *letter, body []byte, err error) {
	if l.isAsk() {
		c.sys.answer(l.terms, body, err)
	} else if err != nil && musterv1.CodeOf(err) != musterv1.Code_CODE_PANIC {
		c.Log().Warn("handler failed, and nobody waits for it", "message", l.method.Name, "error", err)
	}
}

// panicked is called while the panic's stack is still there.
func (c *cell) panicked(message string, cause any) error {
	c.sys.metrics.panics.WithLabelValues(c.kind.Name).Inc()
	c.sys.log.Error("handler panicked", "actor", c.key().String(), "message", message,
		"panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	return musterv1.Errorf(musterv1.Code_CODE_PANIC, "%s panicked on %s; the log of node %s has the stack", c.key(), message, c.sys.id)
}

// takeMail empties the mailbox.
func (c *cell) takeMail() []letter {
	var letters []letter
	if c.hand != nil {
		letters = (*c.hand)[c.next:]
	}
	c.hand, c.next = nil, 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mail != nil {
		letters = append(letters, *c.mail...)
	}
	c.mail = nil
	for i := range letters {
		c.waiting, c.bytes = c.waiting-1, c.bytes-letters[i].size
	}
	c.signal()
	return letters
}
