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
	app     App
	slots   []*slot
	held    map[ID]*slot
	lastID  ID
	closed  bool
	actions []Action
}

type slot struct {
	index int
	state State
	// deadline ends the start-up or the back-off. Zero is none.
	deadline time.Time
	readyAt  time.Time
	backoff  time.Duration
	seats    []*seat
}

type seat struct {
	id        ID
	connected bool
	// deadline is zero while the viewer is connected or the connect timeout has not begun.
	deadline time.Time
}

// NewPool returns the pool of a valid app, with a Start for each warm instance.
func NewPool(app App, now time.Time) *Pool {
	p := &Pool{app: app, held: map[ID]*slot{}}
	for i := range app.Slots {
		p.slots = append(p.slots, &slot{index: i})
	}
	p.Advance(now)
	return p
}

// Actions hands over the work that has come up since the last call.
func (p *Pool) Actions() []Action {
	actions := p.actions
	p.actions = nil
	return actions
}

// State returns a slot's state.
func (p *Pool) State(slot int) State { return p.slots[slot].state }

// Reserve takes a whole instance for this many viewers: the one that will be
// ready soonest.
func (p *Pool) Reserve(viewers int, now time.Time) (slot int, seats []ID, err error) {
	p.Advance(now)
	if p.closed {
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this worker is stopping; try another")
	}
	if viewers < 1 || viewers > p.app.Viewers {
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "an instance seats 1 to %d viewers, not %d", p.app.Viewers, viewers)
	}
	s := p.free(Idle, Starting, Cold, Draining)
	if s == nil {
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "no instance is free; try again shortly")
	}
	for range viewers {
		p.lastID++
		p.held[p.lastID] = s
		s.seats = append(s.seats, &seat{id: p.lastID})
		seats = append(seats, p.lastID)
	}
	if s.state == Idle {
		p.open(s, now)
	}
	p.Advance(now)
	return s.index, seats, nil
}

// Connect reports that a seat's viewer has a socket, which may be before the
// instance is ready. A seat that is not held gives CODE_PASS_EXPIRED.
func (p *Pool) Connect(id ID, now time.Time) (slot int, err error) {
	p.Advance(now)
	s, seat := p.find(id)
	if seat == nil {
		return 0, lapsed()
	}
	seat.connected, seat.deadline = true, time.Time{}
	if s.state == Connecting {
		s.state = Active
	}
	return s.index, nil
}

// Disconnect reports that a seat's viewer has dropped, and starts its grace.
func (p *Pool) Disconnect(id ID, now time.Time) {
	if _, seat := p.find(id); seat != nil && seat.connected {
		seat.connected, seat.deadline = false, now.Add(p.app.ReconnectGrace)
	}
	p.Advance(now)
}

// Remove takes a seat away with no grace.
func (p *Pool) Remove(id ID, reason *musterv1.Error, now time.Time) {
	if s, seat := p.find(id); seat != nil {
		p.evict(s, seat, reason)
	}
	p.Advance(now)
}

// Ready reports that a slot's instance has identified itself.
func (p *Pool) Ready(slot int, now time.Time) {
	p.Advance(now)
	if s := p.slots[slot]; s.state == Starting {
		s.deadline, s.readyAt = time.Time{}, now
		p.open(s, now)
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
	if s.state == Unhealthy {
		s.deadline = now.Add(s.backoff)
	} else {
		s.state = Cold
	}
	p.Advance(now)
}

// Close evicts everyone and stops every instance, for good.
func (p *Pool) Close() {
	p.closed = true
	for _, s := range p.slots {
		p.evictAll(s, musterv1.Errorf(musterv1.Code_CODE_SHUTTING_DOWN, "the server is stopping"))
		if s.live() {
			p.stop(s, Draining, nil)
		}
	}
}

// Deadline returns when Advance next has something to do, or zero.
func (p *Pool) Deadline() time.Time {
	var first time.Time
	consider := func(t time.Time) {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	for _, s := range p.slots {
		consider(s.deadline)
		for _, seat := range s.seats {
			consider(seat.deadline)
		}
	}
	return first
}

// Advance applies the deadlines up to now and starts the instances that are wanted.
func (p *Pool) Advance(now time.Time) {
	due := func(t time.Time) bool { return !t.IsZero() && !now.Before(t) }
	spares := 0
	for _, s := range p.slots {
		for i := len(s.seats) - 1; i >= 0; i-- {
			if due(s.seats[i].deadline) {
				p.evict(s, s.seats[i], lapsed())
			}
		}
		switch {
		case s.state == Starting && due(s.deadline):
			p.fail(s, "the instance was not ready within start_timeout", now)
		case s.state == Unhealthy && due(s.deadline):
			s.state, s.deadline = Cold, time.Time{}
		case s.state == Cold && len(s.seats) > 0:
			p.start(s, now)
		}
		// A failed slot counts as a spare, or a crash loop would dodge its back-off in the next slot.
		if len(s.seats) == 0 && s.state != Cold && s.state != Draining {
			spares++
		}
	}
	for ; spares < p.app.Warm && !p.closed; spares++ {
		s := p.free(Cold)
		if s == nil {
			return
		}
		p.start(s, now)
	}
}

// live tells whether the slot has a process that was not yet told to stop.
func (s *slot) live() bool { return s.state != Cold && s.state != Draining && s.state != Unhealthy }

// free returns an unreserved slot in the first of these states that has one.
func (p *Pool) free(states ...State) *slot {
	for _, state := range states {
		for _, s := range p.slots {
			if s.state == state && len(s.seats) == 0 {
				return s
			}
		}
	}
	return nil
}

func (p *Pool) find(id ID) (*slot, *seat) {
	s := p.held[id]
	if s == nil {
		return nil, nil
	}
	return s, s.seats[slices.IndexFunc(s.seats, func(seat *seat) bool { return seat.id == id })]
}

// open gives a ready instance to the holders of its seats, if any.
func (p *Pool) open(s *slot, now time.Time) {
	s.state = Idle
	if len(s.seats) > 0 {
		s.state = Connecting
	}
	for _, seat := range s.seats {
		if seat.connected {
			s.state = Active
		} else if seat.deadline.IsZero() {
			seat.deadline = now.Add(p.app.ConnectTimeout)
		}
	}
}

func (p *Pool) start(s *slot, now time.Time) {
	s.state, s.deadline, s.readyAt = Starting, now.Add(p.app.StartTimeout), time.Time{}
	p.actions = append(p.actions, Action{Verb: Start, Slot: s.index})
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

func (p *Pool) evictAll(s *slot, reason *musterv1.Error) {
	for len(s.seats) > 0 {
		p.evict(s, s.seats[0], reason)
	}
}

func (p *Pool) evict(s *slot, gone *seat, reason *musterv1.Error) {
	delete(p.held, gone.id)
	s.seats = slices.DeleteFunc(s.seats, func(seat *seat) bool { return seat == gone })
	p.actions = append(p.actions, Action{Verb: Evict, Slot: s.index, Seat: gone.id, Reason: reason})
	if len(s.seats) > 0 {
		return
	}
	p.actions = append(p.actions, Action{Verb: Release, Slot: s.index})
	if s.state == Connecting {
		s.state = Idle
	}
	if s.state == Active {
		s.backoff = 0
		p.stop(s, Draining, nil)
	}
}

func lapsed() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "this seat is no longer held; ask for a new one")
}
