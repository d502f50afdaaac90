package seat

import (
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// An instance that was ready for this long is not part of a crash loop.
	stableAfter = time.Minute
)

// Pool is one app's slots on one worker. It is not safe for concurrent use.
type Pool struct {
	app      App
	machine  *Machine
	slots    []*slot
	held     map[ID]*slot
	lastID   ID
	draining bool
	paused   bool
	actions  []Action
	// trimAt is when the spares beyond Warm are stopped. It is zero while there are none.
	trimAt time.Time
}

type slot struct {
	index int
	state State
	// deadline ends the start-up or the back-off. Zero is none.
	deadline time.Time
	readyAt  time.Time
	backoff  time.Duration
	// share is held from Start to Exited, and beyond for a successor that is reserved.
	share *Share
	// spent marks a process that no new reservation may get.
	spent bool
	reservation
}

// NewPool returns the pool of a valid app, with a Start for each warm instance.
func NewPool(app App, machine *Machine, now time.Time) *Pool {
	p := &Pool{app: app, machine: machine, held: map[ID]*slot{}}
	p.Configure(app, now)
	return p
}

// Configure changes the settings. Instances that no longer match them are replaced:
// the unreserved at once, and the others when their viewers have gone.
func (p *Pool) Configure(app App, now time.Time) {
	changed := !slices.Equal(app.Command, p.app.Command) || app.Dialect != p.app.Dialect
	p.app = app
	for len(p.slots) < app.Instances() {
		p.slots = append(p.slots, &slot{index: len(p.slots)})
	}
	for _, s := range p.slots {
		s.spent = s.spent || changed || s.index >= app.Instances()
		if changed {
			s.backoff = 0
		}
	}
	p.Advance(now)
}

// Actions hands over the work that has come up since the last call.
func (p *Pool) Actions() []Action {
	actions := p.actions
	p.actions = nil
	return actions
}

// Len is the number of slots. It never falls.
func (p *Pool) Len() int { return len(p.slots) }

// State returns a slot's state.
func (p *Pool) State(slot int) State { return p.slots[slot].state }

// Arrive gives a slot to an engine that dials in. Exited must follow its Stop.
func (p *Pool) Arrive(now time.Time) (slot int, err error) {
	p.Advance(now)
	s := p.free(Cold)
	if s == nil {
		return 0, musterv1.Errorf(musterv1.Code_CODE_FULL, "this worker takes no more streamers; see the app's slots")
	}
	s.begin(now.Add(p.app.StartTimeout))
	return s.index, nil
}

// Ready reports that a slot's instance can take viewers.
func (p *Pool) Ready(slot int, now time.Time) {
	p.Advance(now)
	if s := p.slots[slot]; s.state == Starting {
		s.deadline, s.readyAt = time.Time{}, now
		p.open(s, now)
		p.trim(now)
	}
}

// Lost reports that a slot's instance has lost its signalling socket. It is replaced.
func (p *Pool) Lost(slot int, now time.Time) {
	p.Advance(now)
	p.fail(p.slots[slot], "the instance lost its connection", now)
}

// Exited reports that a slot's process has gone, asked to or not.
func (p *Pool) Exited(slot int, now time.Time) {
	p.Advance(now)
	s := p.slots[slot]
	p.fail(s, "the instance exited", now)
	if s.state == Unhealthy && !p.app.DialIn() {
		s.deadline = now.Add(s.backoff)
	} else {
		s.state = Cold
	}
	if s.share != nil && len(s.seats) == 0 {
		p.machine.give(s.share)
		s.share = nil
	}
	p.Advance(now)
}

// Drain takes no more reservations, and stops each instance once it has none.
func (p *Pool) Drain(now time.Time) {
	p.draining = true
	p.Advance(now)
}

// Pause has the pool give out no unreserved instance, or with false again. None is stopped.
func (p *Pool) Pause(paused bool) { p.paused = paused }

// Close evicts everyone and stops every instance, for good.
func (p *Pool) Close(now time.Time) {
	for _, s := range p.slots {
		p.evictAll(s, musterv1.Errorf(musterv1.Code_CODE_SHUTTING_DOWN, "the server is stopping"))
	}
	p.Drain(now)
}

// Deadline returns when Advance next has something to do, or zero.
func (p *Pool) Deadline() (first time.Time) {
	first = p.trimAt
	for _, s := range p.slots {
		first = sooner(sooner(first, s.deadline), sooner(s.sessionEnd, sooner(s.idleWarning, s.idleEnd)))
		for _, seat := range s.seats {
			first = sooner(first, seat.deadline)
		}
	}
	return first
}

// Advance applies the deadlines up to now and starts the instances that are wanted.
func (p *Pool) Advance(now time.Time) {
	spares := 0
	for _, s := range p.slots {
		p.expire(s, now)
		switch {
		case s.live() && len(s.seats) == 0 && (s.spent || p.draining):
			p.stop(s, Draining, nil)
		case s.state == Starting && due(s.deadline, now):
			p.fail(s, "the instance was not ready within start_timeout", now)
		case s.state == Unhealthy && due(s.deadline, now):
			s.state, s.deadline = Cold, time.Time{}
		case s.state == Cold && len(s.seats) > 0:
			p.start(s, now)
		}
		// A failed slot counts as a spare, or a crash loop would dodge its back-off in the next slot.
		if len(s.seats) == 0 && s.state != Cold && s.state != Draining {
			spares++
		}
	}
	p.trim(now)
	for ; spares < p.app.Warm && !p.app.DialIn(); spares++ {
		s := p.free(Cold)
		if s == nil {
			return
		}
		p.start(s, now)
	}
}

// trim stops the spares that lapsed reservations have added, once nobody has wanted them
// for a connect timeout. They hold memory that other apps may need.
func (p *Pool) trim(now time.Time) {
	var spares []*slot
	for _, s := range p.slots {
		if s.state == Idle {
			spares = append(spares, s)
		}
	}
	switch {
	case len(spares) <= p.app.Warm || p.app.Reuse || p.app.DialIn():
		p.trimAt = time.Time{}
	case p.trimAt.IsZero():
		p.trimAt = now.Add(p.app.ConnectTimeout)
	case due(p.trimAt, now):
		for _, s := range spares[p.app.Warm:] {
			p.stop(s, Draining, nil)
		}
		p.trimAt = time.Time{}
	}
}

// live tells whether the slot has a process that was not yet told to stop.
func (s *slot) live() bool { return s.state != Cold && s.state != Draining && s.state != Unhealthy }

func (s *slot) begin(deadline time.Time) {
	s.state, s.deadline, s.readyAt, s.spent = Starting, deadline, time.Time{}, len(s.args) > 0
}

// usable returns the slots that may take new work.
func (p *Pool) usable() []*slot {
	if p.draining {
		return nil
	}
	return p.slots[:p.app.Instances()]
}

// free returns an unreserved slot in the first of these states that has one.
func (p *Pool) free(states ...State) *slot {
	for _, state := range states {
		if state == Cold && !p.app.DialIn() && p.machine.room(p.app) == 0 {
			continue
		}
		for _, s := range p.usable() {
			if s.state == state && len(s.seats) == 0 {
				return s
			}
		}
	}
	return nil
}

func (p *Pool) start(s *slot, now time.Time) {
	if s.share == nil {
		s.share = p.machine.take(p.app)
	}
	s.begin(now.Add(p.app.StartTimeout))
	s.spent = s.spent || s.index >= p.app.Instances()
	p.actions = append(p.actions, Action{Verb: Start, Slot: s.index, Share: *s.share, Args: s.args})
}

func (p *Pool) stop(s *slot, next State, reason *musterv1.Error) {
	s.state, s.deadline = next, time.Time{}
	p.actions = append(p.actions, Action{Verb: Stop, Slot: s.index, Reason: reason})
}

func (p *Pool) fail(s *slot, why string, now time.Time) {
	if !s.live() {
		return
	}
	if !s.readyAt.IsZero() && now.Sub(s.readyAt) >= stableAfter {
		s.backoff = 0
	}
	s.backoff = min(max(2*s.backoff, firstBackoff), maxBackoff)
	reason := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%s", why)
	p.stop(s, Unhealthy, reason)
	p.evictAll(s, reason)
}

func due(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

// sooner takes zero for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
