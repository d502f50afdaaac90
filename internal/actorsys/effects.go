package actorsys

import (
	"bytes"
	"context"
	"errors"
	"sync"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// errUndone is the outcome of a turn that is known not to have been saved.
var errUndone = errors.New("the handler's changes were undone")

// effect is something that a durable handler did which must wait for its save. It
// gets nil once that is certain, errUndone, or why it will never be known.
type effect func(outcome error)

// effects collects those of one turn. A handler may send from several goroutines.
type effects struct {
	mu   sync.Mutex // guards all
	open bool
	list []effect
}

func (e *effects) begin() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open = true
}

func (e *effects) end() (list []effect) {
	e.mu.Lock()
	defer e.mu.Unlock()
	list, e.list, e.open = e.list, nil, false
	return list
}

func run(list []effect, outcome error) {
	for _, do := range list {
		do(outcome)
	}
}

// afterSave holds do until a durable turn's outcome is known, and runs it at once in any other.
func (c *cell) afterSave(do effect) error {
	if c.durable == nil {
		do(nil)
		return nil
	}
	e := &c.durable.effects
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.open {
		return musterv1.Errorf(invalid, "a context of %s was used after its handler returned; slow work gets its own from Go", c.key())
	} else if len(e.list) >= maxEffects {
		return musterv1.Errorf(tooLarge, "a durable handler may send %d messages", maxEffects)
	}
	e.list = append(e.list, do)
	return nil
}

// hold keeps a Tell back until the save.
func (c *cell) hold(r *route, hint string, l letter) error {
	return c.afterSave(func(err error) {
		if err == nil {
			err = r.send(c.sys.ctx, hint, &l)
		}
		if err != nil && !errors.Is(err, errUndone) {
			c.sys.fail(r.to, &l, err)
		}
	})
}

// doubt is a save that got no answer, with the effects that depend on it.
type doubt struct {
	before, after []byte
	operation     string
	effects       []effect
}

// resolveDoubt learns from the row just loaded whether that save took place.
func (c *cell) resolveDoubt(ctx context.Context, row []byte) error {
	d := c.durable.doubt
	if d == nil {
		return nil
	}
	var outcome error
	switch {
	case d.operation != "":
		_, done, err := c.sys.store.Recall(ctx, c.kind.Name, c.id, d.operation)
		if err != nil {
			return err
		} else if !done {
			outcome = errUndone
		}
	case bytes.Equal(row, d.before):
		outcome = errUndone
	case !bytes.Equal(row, d.after):
		outcome = c.errDoubt()
	}
	c.durable.doubt = nil
	run(d.effects, outcome)
	return nil
}

func (c *cell) errDoubt() error {
	return musterv1.Errorf(outcomeUnknown, "the save of %s that this waited for was never confirmed", c.key())
}

func (c *cell) inDoubt() bool { return c.durable != nil && c.durable.doubt != nil }
