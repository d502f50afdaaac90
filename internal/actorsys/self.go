package actorsys

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Self implements spec.Turn.
func (c *cell) Self() (kind, id, node string) { return c.kind.Name, c.id, c.sys.id }

// Log implements spec.Turn.
func (c *cell) Log() *slog.Logger {
	return c.sys.log.With("actor", c.key().String(), "trace", fmt.Sprintf("%016x", c.origin.Trace))
}

// Stop implements spec.Turn.
func (c *cell) Stop() {
	c.stopping = true
	c.order(func() {}) // ends the batch of mail
}

// Go implements spec.Turn.
func (c *cell) Go(m *spec.Method, work func(context.Context) proto.Message) error {
	if err := c.checkOwn(m); err != nil {
		return err
	}
	if c.jobs.Add(1) > maxJobs {
		c.jobs.Add(-1)
		return musterv1.Errorf(tooLarge, "%s has %d jobs running already", c.key(), maxJobs)
	}
	from := spec.Origin{Runtime: c.sys, Trace: c.origin.Trace}
	err := c.afterSave(func(outcome error) {
		if outcome == nil {
			c.sys.jobs.Add(1)
			go c.runJob(from, m, work)
			return
		}
		if c.jobs.Add(-1); !errors.Is(outcome, errUndone) {
			c.sys.fail(c.key(), &letter{method: m}, outcome)
		}
	})
	if err != nil {
		c.jobs.Add(-1)
	}
	return err
}

func (c *cell) runJob(from spec.Origin, m *spec.Method, work func(context.Context) proto.Message) {
	defer c.sys.jobs.Add(-1)
	defer c.jobs.Add(-1)
	defer func() {
		if cause := recover(); cause != nil {
			c.sys.fail(c.key(), &letter{method: m}, c.panicked("slow work for "+m.Name, cause))
		}
	}()
	ctx := spec.WithOrigin(c.sys.ctx, from)
	if err := c.sys.Tell(ctx, &from, m, spec.Target{ID: c.id}, work(ctx)); err != nil {
		c.sys.fail(c.key(), &letter{method: m}, err)
	}
}

// attendJobs keeps an actor that has moved from going idle before its slow work ends.
func (c *cell) attendJobs() {
	s := c.sys
	for c.jobs.Load() > 0 {
		if at, err := s.resolve(s.ctx, c.kind.Kind, c.id, "", nodev1.Intent_INTENT_FIND); err == nil {
			_, _ = callAt[*nodev1.Opened](s.ctx, s, at, &nodev1.Open{Kind: c.kind.Name, Id: c.id, Intent: nodev1.Intent_INTENT_FIND, Touch: true})
		}
		select {
		case <-time.After(min(max(c.kind.Idle, tidyTick)/4, time.Minute)):
		case <-s.ctx.Done():
			return
		}
	}
}

// checkOwn makes sure that the actor can handle what it arranges for itself.
func (c *cell) checkOwn(m *spec.Method) error {
	if m.Kind.Name != c.kind.Name || c.kind.handlers[m.Name] == nil {
		return errNoHandler(c.kind.Name, m.Name)
	}
	return nil
}

// Local is what a pinned actor holds beside its state.
type Local interface {
	// Close runs on the actor's goroutine when the activation ends.
	Close(cause error)
}

// Own is what Muster's own handlers can do beyond a game's.
type Own struct{ c *cell }

// Of is valid for as long as the handler runs.
func Of(c *actor.Context) Own { return Own{(*spec.Context)(c).Origin().Turn.(*cell)} }

// Epoch rises each time the actor changes hands.
func (o Own) Epoch() uint64 { return o.c.at.Epoch }

// Local returns what SetLocal was given, or nil.
func (o Own) Local() Local { return o.c.local }

// SetLocal keeps l for the rest of this activation, and the actor from going idle.
// With nil, it may go idle again.
func (o Own) SetLocal(l Local) { o.c.local = l }

// AfterSave runs do once the handler's changes are saved, and not if they are not.
func (o Own) AfterSave(do func()) {
	_ = o.c.afterSave(func(outcome error) { // it fails only outside the handler
		if outcome == nil {
			do()
		}
	})
}

// IfUndone runs do once the handler's changes are known to be lost, or can no longer be confirmed.
func (o Own) IfUndone(do func()) {
	_ = o.c.afterSave(func(outcome error) { // it fails only outside the handler
		if outcome != nil {
			do()
		}
	})
}

// SaveWith has write commit with a durable handler's save, or not at all.
func (o Own) SaveWith(write shard.Write) { o.c.durable.writes = append(o.c.durable.writes, write) }

// UnsavedWatch is Unsaved for the watch on other.
func (o Own) UnsavedWatch(other actor.Ref) {
	kind, id := spec.Ref(other).Split()
	o.Unsaved(watchName(key{kind.Name, id}))
}

// Unsaved keeps the timer of this name out of a durable actor's saves and rollbacks.
func (o Own) Unsaved(timer string) {
	if a := o.c.alarms.find(timer); a != nil {
		a.unsaved = true
	}
}
