package actorsys

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// alarm is a message that an actor will hand to itself: a timer, or a watch that
// becomes due when the watched actor ends. Both are data, and are saved and moved.
type alarm struct {
	name    string
	due     time.Time // zero for a watch that has not fired
	method  *spec.Method
	msg     proto.Message
	trace   uint64
	unsaved bool

	watched key
	life    uint64
	cancel  context.CancelFunc // ends the watching goroutine
}

// alarms belong to the actor's goroutine.
type alarms struct {
	list    []*alarm
	timer   *time.Timer // set for the earliest, or earlier
	ringing bool        // one may be due
	rang    bool        // mail is next, or a fast timer would starve it
}

func (as *alarms) find(name string) *alarm {
	if i := slices.IndexFunc(as.list, func(a *alarm) bool { return a.name == name }); i >= 0 {
		return as.list[i]
	}
	return nil
}

func (as *alarms) removeIf(drop func(*alarm) bool) {
	as.list = slices.DeleteFunc(as.list, func(a *alarm) bool {
		dropped := drop(a)
		if dropped && a.cancel != nil {
			a.cancel()
		}
		return dropped
	})
}

func (as *alarms) remove(name string) { as.removeIf(func(a *alarm) bool { return a.name == name }) }

func (as *alarms) clear() {
	as.removeIf(func(*alarm) bool { return true })
	if as.ringing = false; as.timer != nil {
		as.timer.Stop()
	}
}

// earliest returns nil if none has a time.
func (as *alarms) earliest() (first *alarm) {
	for _, a := range as.list {
		if !a.due.IsZero() && (first == nil || a.due.Before(first.due)) {
			first = a
		}
	}
	return first
}

// After implements spec.Turn.
func (c *cell) After(name string, d time.Duration, m *spec.Method, msg proto.Message) error {
	if err := checkID("a timer's name", name); err != nil {
		return err
	}
	const century = 100 * 365 * 24 * time.Hour // keeps the time within an int64 of nanoseconds
	return c.setAlarm(&alarm{name: name, due: time.Now().Add(min(max(d, 0), century)), method: m, msg: msg})
}

// Cancel implements spec.Turn.
func (c *cell) Cancel(name string) { c.alarms.remove(name) }

func (c *cell) setAlarm(a *alarm) error {
	if err := c.checkOwn(a.method); err != nil {
		return err
	}
	if size := proto.Size(a.msg); size > MaxMessage {
		return errTooLarge(a.method.Name, size, MaxMessage)
	}
	if !a.msg.ProtoReflect().IsValid() {
		a.msg = a.method.Message.New().Interface()
	}
	if c.alarms.remove(a.name); len(c.alarms.list) >= maxAlarms {
		return musterv1.Errorf(tooLarge, "%s has %d timers and watches already", c.key(), maxAlarms)
	}
	a.trace = c.origin.Trace
	c.alarms.list = append(c.alarms.list, a)
	c.arm()
	return nil
}

// replaceSavedAlarms keeps the unsaved alarms and swaps the others for these.
func (c *cell) replaceSavedAlarms(saved []*alarm) {
	// A watch that is the same goes on, so that a refused message costs no requests.
	running := map[string]*alarm{}
	for _, a := range c.alarms.list {
		if a.cancel != nil && a.due.IsZero() {
			running[a.name] = a
		}
	}
	var kept []*alarm
	for i, a := range saved {
		if same := running[a.name]; same != nil && same.life == a.life {
			same.method, same.msg = a.method, a.msg
			saved[i], kept = same, append(kept, same)
		}
	}
	c.alarms.list = slices.DeleteFunc(c.alarms.list, func(a *alarm) bool { return slices.Contains(kept, a) })
	c.alarms.removeIf(func(a *alarm) bool { return !a.unsaved })
	c.alarms.list = append(c.alarms.list, saved...)
	c.arm()
}

// arm sets the timer, and starts the watches that are not running.
func (c *cell) arm() {
	for _, a := range c.alarms.list {
		if a.due.IsZero() && a.cancel == nil {
			c.startWatching(a)
		}
	}
	first := c.alarms.earliest()
	switch {
	case first == nil:
	case c.alarms.timer == nil:
		ring := func() { c.alarms.ringing = true }
		c.alarms.timer = time.AfterFunc(time.Until(first.due), func() { c.order(ring) })
	default:
		c.alarms.timer.Reset(time.Until(first.due))
	}
}

// ring handles the earliest alarm if it is due.
func (c *cell) ring() {
	a := c.alarms.earliest()
	if c.alarms.ringing = a != nil && !a.due.After(time.Now()); !c.alarms.ringing {
		c.arm()
		return
	}
	c.alarms.remove(a.name)
	c.alarms.rang = true
	if a.trace == 0 {
		a.trace = newTrace()
	}
	_ = c.handle(&letter{method: a.method, msg: a.msg, trace: a.trace}, c.handlerOf(a.method), a)
}

// snapshot encodes the actor: all of it for a move, or else what is saved.
func (c *cell) snapshot(moving bool, limit int) (*nodev1.Snapshot, error) {
	state, err := marshal(c.state, limit)
	if err != nil {
		return nil, err
	}
	s := &nodev1.Snapshot{State: state}
	for _, a := range c.alarms.list {
		if a.unsaved && !moving {
			continue
		}
		body, err := marshal(a.msg, MaxMessage)
		if err != nil {
			return nil, err
		}
		if a.watched.kind != "" {
			s.Watches = append(s.Watches, &nodev1.Watch{Kind: a.watched.kind, Id: a.watched.id, Life: a.life, Type: a.method.Name, Body: body})
		} else {
			s.Timers = append(s.Timers, &nodev1.Timer{Name: a.name, DueUnixNs: a.due.UnixNano(), Type: a.method.Name, Body: body, Unsaved: a.unsaved})
		}
	}
	return s, nil
}

// restore decodes a snapshot. It fails rather than drop an alarm that this build
// has no handler for.
func (k *hosted) restore(s *nodev1.Snapshot) (proto.Message, []*alarm, error) {
	state, err := decode(k.State, s.GetState())
	if err != nil {
		return nil, nil, err
	}
	var list []*alarm
	for _, t := range s.GetTimers() {
		a := &alarm{name: t.GetName(), due: time.Unix(0, t.GetDueUnixNs()), unsaved: t.GetUnsaved()}
		if a.method, a.msg, err = k.decode(t.GetType(), t.GetBody()); err != nil {
			return nil, nil, err
		}
		list = append(list, a)
	}
	for _, w := range s.GetWatches() {
		a := &alarm{watched: key{w.GetKind(), w.GetId()}, life: w.GetLife()}
		a.name = watchName(a.watched)
		if a.method, a.msg, err = k.decode(w.GetType(), w.GetBody()); err != nil {
			return nil, nil, err
		}
		list = append(list, a)
	}
	return state, list, nil
}
