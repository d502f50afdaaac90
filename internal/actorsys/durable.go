package actorsys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// durable is what a cell knows of its row.
type durable struct {
	fence   uint64
	saved   []byte // a Snapshot
	stale   bool   // the row may differ from saved
	failing bool   // the last reload did not reach the database
	retry   backoff
	effects effects
	writes  []shard.Write // of the turn in hand
	doubt   *doubt        // nil unless stale
}

// createDurable inserts the row, and then activates the actor if it can.
func (s *System) createDurable(ctx context.Context, kind *spec.Kind, m *nodev1.Open) error {
	if s.store == nil {
		return musterv1.Errorf(invalid, "creating a durable %s needs mysql.shards on this node", kind.Name)
	}
	row, err := marshal(&nodev1.Snapshot{State: m.GetState()}, MaxMessage)
	if err != nil {
		return err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	created, err := s.store.Create(ctx, kind.Name, m.GetId(), row)
	if err != nil {
		return because(err, outcomeUnknown, "the database did not answer")
	}
	if !created {
		return errExists(key{kind.Name, m.GetId()})
	}
	// It exists whatever this says, and its first message would try again.
	_, _ = s.resolve(ctx, kind, m.GetId(), "", nodev1.Intent_INTENT_ACTIVATE)
	return nil
}

// load raises the row's epoch, which also defeats any save still on its way, and
// takes what the row holds. The lease must be checked between this and a handler.
func (c *cell) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	fence, row, err := c.sys.store.Acquire(ctx, c.kind.Name, c.id, c.location().Epoch, !c.kind.Explicit)
	if err == nil {
		err = c.resolveDoubt(ctx, row)
	}
	if musterv1.CodeOf(err) == notFound {
		return musterv1.Errorf(notFound, "%s was never created", c.key())
	} else if err != nil {
		return because(err, unavailable, "the database cannot be reached; try again")
	}
	c.durable.fence, c.durable.saved = fence, row
	err = c.rollBack()
	c.durable.stale = err != nil
	return err
}

// reload runs before the next turn when a save had no answer. While the database is
// away, Asks fail, and Tells and timers wait.
func (c *cell) reload() {
	err := c.load(c.sys.ctx)
	c.durable.failing = err != nil
	switch {
	case err == nil:
		c.durable.retry = newBackoff()
	case musterv1.CodeOf(err) != unavailable || c.sys.ctx.Err() != nil:
		c.finish(err, true)
	default:
		var kept []letter
		for _, l := range c.takeMail() {
			if l.isAsk() {
				c.sys.fail(c.key(), &l, err)
			} else {
				kept = append(kept, l)
			}
		}
		c.putBack(kept)
		_ = c.durable.retry.wait(c.sys.ctx) // the next round sees a stopping node
	}
}

// rollBack returns to the last saved bytes, keeping what is never saved.
func (c *cell) rollBack() error {
	snapshot := new(nodev1.Snapshot)
	if err := proto.Unmarshal(c.durable.saved, snapshot); err != nil {
		return because(err, musterv1.Code_CODE_INTERNAL, "the saved row of %s is unreadable", c.key())
	}
	state, alarms, err := c.kind.restore(snapshot)
	if err != nil {
		return err
	}
	if field := c.kind.Unsaved; field != nil && c.state.ProtoReflect().Has(field) {
		state.ProtoReflect().Set(field, c.state.ProtoReflect().Get(field))
	}
	c.state = state
	c.replaceSavedAlarms(alarms)
	return nil
}

// handleDurably returns the handler's own error.
func (c *cell) handleDurably(l *letter, h *spec.Handler, rung *alarm) error {
	operation := ledgerKey(l)
	if operation != "" {
		ctx, cancel := context.WithTimeout(c.sys.ctx, defaultTimeout)
		first, done, err := c.sys.store.Recall(ctx, c.kind.Name, c.id, operation)
		cancel()
		if err != nil {
			c.sys.fail(c.key(), l, because(err, unavailable, "the database cannot be reached; try again"))
			return nil
		} else if done {
			c.conclude(l, first, nil)
			return nil
		}
	}

	c.durable.effects.begin()
	body, err := c.call(l, h)
	held, writes := c.durable.effects.end(), c.durable.writes
	c.durable.writes = nil
	if err == nil && c.stopping {
		c.alarms.clear()
	}
	var row []byte
	if err == nil {
		row, err = c.row()
	}
	if err != nil {
		run(held, errUndone)
		c.undo(rung)
		c.conclude(l, nil, err)
		return err
	}
	switch err := c.save(row, operation, body, writes...); {
	case err == nil:
		run(held, nil)
		c.conclude(l, body, nil)
	case musterv1.CodeOf(err) == outcomeUnknown:
		c.durable.doubt = &doubt{c.durable.saved, row, operation, held}
		c.sys.fail(c.key(), l, err)
	default:
		run(held, errUndone)
		c.sys.fail(c.key(), l, err)
	}
	return nil
}

// ledgerKey is the letter's operation id, if it has one, with a mark of its type: the
// steps of one operation may share an id.
func ledgerKey(l *letter) string {
	if l.terms == nil || l.terms.operation == "" {
		return ""
	}
	return fmt.Sprintf("%s#%08x", l.terms.operation, crc32.ChecksumIEEE([]byte(l.method.Name)))
}

// undo takes back a failed handler. Its alarm stays spent, or it would ring forever.
func (c *cell) undo(rung *alarm) {
	c.stopping = false
	err := c.rollBack()
	if err == nil && rung != nil && !rung.unsaved {
		c.alarms.remove(rung.name)
		var row []byte
		if row, err = c.row(); err == nil {
			err = c.save(row, "", nil)
		}
	}
	if err != nil {
		c.durable.stale = true
	}
}

// row encodes what is saved of the actor.
func (c *cell) row() ([]byte, error) {
	if field, state := c.kind.Unsaved, c.state.ProtoReflect(); field != nil && state.Has(field) {
		defer state.Set(field, state.Get(field))
		state.Clear(field)
	}
	snapshot, err := c.snapshot(false, MaxMessage)
	if err != nil {
		return nil, err
	}
	return marshal(snapshot, MaxMessage)
}

// save writes row unless nothing has changed.
func (c *cell) save(row []byte, operation string, reply []byte, writes ...shard.Write) error {
	d := c.durable
	if operation == "" && len(writes) == 0 && bytes.Equal(row, d.saved) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.sys.ctx, defaultTimeout)
	defer cancel()
	err := c.sys.store.Save(ctx, c.kind.Name, c.id, d.fence, row, operation, reply, writes...)
	switch {
	case err == nil:
		d.saved = row
	case errors.Is(err, shard.ErrFenced):
		err = musterv1.Errorf(unavailable, "another node has taken %s over; try again", c.key())
		c.finish(err, true)
	case musterv1.CodeOf(err) == unavailable:
		// Nothing was written. An actor with a part that is never saved has work that needs no database.
		d.stale, c.stopping = c.kind.Unsaved == nil || c.rollBack() != nil, false
		err = because(err, unavailable, "the database cannot be reached; try again")
	default:
		d.stale, c.stopping = true, false
		err = because(err, outcomeUnknown, "the database did not confirm the save")
	}
	return err
}
