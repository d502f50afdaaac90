package seat

import (
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// reservation is the part of a slot that ends with its last seat. A zero time is never.
type reservation struct {
	seats []*seat
	args  []string

	sessionEnd, idleWarning, idleEnd time.Time
}

type seat struct {
	id        ID
	connected bool
	// deadline is zero while the viewer is connected or the connect timeout has not begun.
	deadline time.Time
}

// Free returns how many times Reserve would succeed, and how many of those would
// get an instance that is ready.
func (p *Pool) Free() (free, ready int) {
	if p.paused {
		return 0, 0
	}
	var unreserved [Unhealthy + 1]int
	for _, s := range p.usable() {
		if len(s.seats) == 0 {
			unreserved[s.state]++
		}
	}
	if ready = unreserved[Idle]; p.app.DialIn() {
		return ready, ready
	}
	return ready + unreserved[Starting] + unreserved[Draining] + min(unreserved[Cold], p.machine.room(p.app)), ready
}

// Reserve takes a whole instance for this many viewers: the one that will be ready
// soonest. With args, that is a process started for them alone.
func (p *Pool) Reserve(viewers int, args []string, now time.Time) (slot int, seats []ID, err error) {
	p.Advance(now)
	states := []State{Idle, Starting, Cold, Draining}
	switch {
	case p.draining || p.paused:
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "this worker is stopping; try another")
	case viewers < 1 || viewers > p.app.Viewers:
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "an instance seats 1 to %d viewers, not %d", p.app.Viewers, viewers)
	case p.app.DialIn() && len(args) > 0:
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "an engine that dials in cannot be given arguments; use values")
	case p.app.DialIn():
		states = []State{Idle}
	case len(args) > 0:
		states = []State{Cold, Draining, Starting, Idle}
	}
	s := p.free(states...)
	if s == nil {
		return 0, nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "no instance is free; try again shortly")
	}
	if s.args = args; len(args) > 0 && s.live() {
		p.stop(s, Draining, nil)
	}
	for range viewers {
		seats = append(seats, p.add(s, now))
	}
	if s.state == Cold {
		p.start(s, now) // before a warm spare can take its share
	}
	p.Advance(now)
	return s.index, seats, nil
}

// HasRoom tells whether Add would succeed.
func (p *Pool) HasRoom(slot int) bool {
	s := p.slots[slot]
	return len(s.seats) < p.app.Viewers && (len(s.seats) > 0 || s.state == Idle && !p.paused)
}

// Add gives a reserved slot one more seat, or an idle one its first. It applies no
// deadline, so that the slot is still the one that the caller saw.
func (p *Pool) Add(slot int, now time.Time) (ID, error) {
	if !p.HasRoom(slot) {
		return 0, musterv1.Errorf(musterv1.Code_CODE_FULL, "every seat of this stream is taken")
	}
	return p.add(p.slots[slot], now), nil
}

func (p *Pool) add(s *slot, now time.Time) ID {
	p.lastID++
	p.held[p.lastID] = s
	s.seats = append(s.seats, &seat{id: p.lastID})
	if s.live() && s.state != Starting {
		p.open(s, now)
	}
	return p.lastID
}

// Connect reports that a seat's viewer has a socket, which may be before the
// instance is ready. A seat that is not held gives CODE_PASS_EXPIRED.
func (p *Pool) Connect(id ID, now time.Time) error {
	p.Advance(now)
	s, seat := p.find(id)
	if seat == nil {
		return lapsed()
	}
	seat.connected, seat.deadline = true, time.Time{}
	if s.state == Connecting {
		p.open(s, now)
	}
	return nil
}

// Disconnect reports that a seat's viewer has dropped, and starts its grace.
func (p *Pool) Disconnect(id ID, now time.Time) {
	if _, seat := p.find(id); seat != nil && seat.connected {
		seat.connected, seat.deadline = false, now.Add(p.app.ReconnectGrace)
	}
	p.Advance(now)
}

// Expect reports that a seat's viewer has been sent on its way again, and so gets at
// least the connect timeout.
func (p *Pool) Expect(id ID, now time.Time) {
	if _, seat := p.find(id); seat != nil {
		seat.connected, seat.deadline = false, now.Add(max(p.app.ConnectTimeout, p.app.ReconnectGrace))
	}
}

// Touch reports input by a seat's viewer. An instance is idle only when all of its
// viewers are, and never before its first Touch.
func (p *Pool) Touch(id ID, now time.Time) {
	p.Advance(now)
	if s, _ := p.find(id); s != nil && s.state == Active && p.app.IdleTimeout > 0 {
		s.idleEnd = now.Add(p.app.IdleTimeout)
		s.idleWarning = s.idleEnd.Add(-p.app.IdleWarning)
	}
}

// Ends returns when the slot's session reaches its limit and, once its viewers have
// been warned, when it ends for being idle. Zero is never.
func (p *Pool) Ends(slot int) (session, idle time.Time) {
	s := p.slots[slot]
	if s.idleWarning.IsZero() {
		idle = s.idleEnd
	}
	return s.sessionEnd, idle
}

// Remove takes a seat away with no grace.
func (p *Pool) Remove(id ID, reason *musterv1.Error, now time.Time) {
	if s, seat := p.find(id); seat != nil {
		p.evict(s, seat, reason)
	}
	p.Advance(now)
}

// Finish takes all of a slot's seats away.
func (p *Pool) Finish(slot int, reason *musterv1.Error, now time.Time) {
	p.evictAll(p.slots[slot], reason)
	p.Advance(now)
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
	came := false
	for _, seat := range s.seats {
		came = came || seat.connected
		if !seat.connected && seat.deadline.IsZero() {
			seat.deadline = now.Add(p.app.ConnectTimeout)
		}
	}
	switch {
	case s.state == Active:
	case came:
		s.state, s.spent = Active, s.spent || !p.app.Reuse && !p.app.DialIn()
		if p.app.SessionLimit > 0 {
			s.sessionEnd = now.Add(p.app.SessionLimit)
		}
	case len(s.seats) > 0:
		s.state = Connecting
	default:
		s.state = Idle
	}
}

func (p *Pool) expire(s *slot, now time.Time) {
	for i := len(s.seats) - 1; i >= 0; i-- {
		if due(s.seats[i].deadline, now) {
			p.evict(s, s.seats[i], lapsed())
		}
	}
	switch {
	case due(s.sessionEnd, now):
		p.evictAll(s, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "this session has reached its time limit"))
	case due(s.idleEnd, now):
		p.evictAll(s, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "this session was left idle for too long"))
	case due(s.idleWarning, now):
		s.idleWarning = time.Time{}
		p.actions = append(p.actions, Action{Verb: Warn, Slot: s.index})
	}
}

func (p *Pool) evictAll(s *slot, reason *musterv1.Error) {
	for len(s.seats) > 0 {
		p.evict(s, s.seats[len(s.seats)-1], reason) // the host last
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
	s.reservation = reservation{}
	if s.state == Active {
		s.backoff = 0
	}
	if s.state == Connecting || s.state == Active {
		s.state = Idle // Advance stops it if it is spent
	}
}

func lapsed() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "this seat is no longer held; ask for a new one")
}
