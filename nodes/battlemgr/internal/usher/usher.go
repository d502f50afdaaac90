// Package usher is the state machine of one stream app: its queue, its table of
// hosts and the choice among them. It does no I/O and reads no clock.
//
// Seats are never pushed to anyone. While n seats are free they are set aside for the
// first n places, and each is taken when its visitor next asks; a caller without a
// place gets only what is left over. So nobody is passed, a seat's timeout starts when
// its visitor learns of it, and one who has gone delays others only until the place lapses.
//
// Workers own their seats, and what is known of them is rebuilt from their reports.
// Places, seats on external servers and drains exist only here; Changes gives them to
// be stored, and Restore takes them back. Every call first applies the deadlines up to its time.
package usher

import (
	"maps"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// maxCalled bounds a Board. Those behind are called as the first are seated.
	maxCalled = 4096
	// The mean length of a session follows about this many of the latest.
	sessionMemory = 16
	// owedFor is how long the viewers of a dead worker have to come back and go first.
	owedFor = 2 * time.Minute
)

// Usher is not safe for concurrent use.
type Usher struct {
	settings seat.AppEntrance
	random   *rand.Rand

	line    line
	hosts   []*host          // in the order of their first report
	byKey   map[string]*host // by node id or URL
	drained map[string]bool  // by name
	picks   uint64

	claims map[string]*claim // by visitor
	held   map[string]*stay  // by visitor
	rooms  map[string]*stay  // of workers, by room
	// owed holds the visitors whose worker died under them, and until when they go first.
	owed map[string]time.Time
	// awaited are the workers that a new usher has not heard from, until awaitedUntil.
	awaited      map[string]bool
	awaitedUntil time.Time

	session  time.Duration
	sessions int
	revision uint64
	next     time.Time // no deadline comes sooner
	changes  map[string]*nodev1.Kept
}

// New returns an usher with no hosts and no queue.
func New(settings seat.AppEntrance, random *rand.Rand) *Usher {
	return &Usher{
		settings: settings, random: random, line: newLine(), session: settings.Queue.TypicalSession,
		byKey: map[string]*host{}, drained: map[string]bool{}, changes: map[string]*nodev1.Kept{},
		claims: map[string]*claim{}, held: map[string]*stay{}, rooms: map[string]*stay{}, owed: map[string]time.Time{},
		revision: random.Uint64(), // so that no successor repeats it
	}
}

// Visit gives the way to a seat, or else the visitor's place. It fails with
// CODE_NOT_FOUND for a room that is over or nothing to resume, with CODE_FULL for a full
// room or queue, with CODE_RATE_LIMITED for too many places from one address, and with
// CODE_UNAVAILABLE during Await.
func (u *Usher) Visit(m *nodev1.Visit, now time.Time) (*nodev1.Standing, error) {
	u.Advance(now)
	visitor := m.GetVisitor()
	if m.GetRoom() != "" {
		way, err := u.joinRoom(m, now)
		return u.standing(0, way), err
	}
	if c := u.claims[visitor]; c != nil && (!c.seated || m.GetParty() > 0) {
		return u.standing(1, nil), nil // another request of the same visitor is being seated
	}
	if way := u.wayBack(visitor); way != nil && m.GetParty() == 0 {
		u.dropPlace(visitor)
		return u.standing(0, way), nil
	}
	if _, owed := u.owed[visitor]; owed && (m.GetQueue() || m.GetResume()) {
		u.putFirst(m, now)
	}
	p := u.line.byVisitor[visitor]
	if len(u.awaited) > 0 {
		// The visitor may hold a seat on a worker that has yet to report, even one who has a place.
		if p != nil {
			p.until = u.deadline(now, u.settings.Queue.PlaceTimeout)
		}
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the seats are being looked up; try again in a moment")
	}
	if p == nil && m.GetResume() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this place has lapsed, or its stream is over; join again")
	}
	if ahead := u.line.ahead(p); ahead < u.free() {
		if h := u.choose(m); h != nil {
			return u.standing(0, u.take(h, m, now)), nil
		}
	}
	if p == nil && m.GetQueue() {
		var err error
		if p, err = u.line.join(visitor, m.GetAddress(), u.settings.Queue); err != nil {
			return nil, err
		}
		u.keepPlace(p)
	}
	if p == nil {
		return u.standing(0, nil), nil
	}
	p.until = u.deadline(now, u.settings.Queue.PlaceTimeout)
	return u.standing(u.line.ahead(p)+1, nil), nil
}

// putFirst gives a visitor who is owed a seat the head of the queue, whatever its limits.
func (u *Usher) putFirst(m *nodev1.Visit, now time.Time) {
	delete(u.owed, m.GetVisitor())
	u.dropPlace(m.GetVisitor())
	p := &place{visitor: m.GetVisitor(), address: m.GetAddress(), until: u.deadline(now, u.settings.Queue.PlaceTimeout)}
	u.line.insert(p)
	u.keepPlace(p)
	u.revision++
}

func (u *Usher) standing(position int, way *nodev1.Way) *nodev1.Standing {
	return &nodev1.Standing{Position: uint32(position), Revision: u.revision, Way: way}
}

func (u *Usher) take(h *host, m *nodev1.Visit, now time.Time) *nodev1.Way {
	u.picks++
	h.lastPick = u.picks
	if h.worker != nil {
		return u.claim(h, m, now)
	}
	return u.handOut(h, m, m.GetNewRoom(), now)
}

// wayBack leads to the seat that a visitor holds, if there is one.
func (u *Usher) wayBack(visitor string) *nodev1.Way {
	s := u.held[visitor]
	if c := u.claims[visitor]; c != nil {
		s = c.stay
	}
	if s == nil || s.battle == "" && !s.stillSeated() {
		return nil
	}
	return s.way()
}

func (u *Usher) joinRoom(m *nodev1.Visit, now time.Time) (*nodev1.Way, error) {
	if s := u.rooms[m.GetRoom()]; s != nil {
		return s.way(), nil // the worker decides
	}
	if way := u.wayBack(m.GetVisitor()); way.GetRoom() == m.GetRoom() {
		return way, nil
	}
	h := u.serverWithRoom(m.GetRoom())
	switch {
	case h == nil && len(u.awaited) > 0:
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the rooms are being looked up; try again in a moment")
	case h == nil || m.GetResume():
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this room has ended, or the link is incomplete")
	case h.free() == 0 || u.free() <= u.line.ahead(u.line.byVisitor[m.GetVisitor()]):
		// An external server's seats are also the queue's.
		return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "this room has no free seat")
	}
	return u.handOut(h, m, m.GetRoom(), now), nil
}

// Leave gives up a visitor's place and seat. A way that it returns names the worker to tell.
func (u *Usher) Leave(visitor string, now time.Time) *nodev1.Way {
	u.Advance(now)
	way := u.wayBack(visitor)
	u.dropPlace(visitor)
	if c := u.claims[visitor]; c != nil {
		u.endClaim(visitor, c, false, now)
	}
	if s := u.held[visitor]; s != nil && s.battle == "" && !s.arrived {
		u.takeBack(s)
	}
	delete(u.held, visitor)
	if way.GetBattle() == "" {
		return nil
	}
	return way
}

func (u *Usher) dropPlace(visitor string) {
	if p := u.line.byVisitor[visitor]; p != nil {
		u.line.remove(p)
		u.forgetPlace(p)
		u.revision++
	}
}

// Board describes the app to the entrances.
func (u *Usher) Board(now time.Time) *nodev1.Board {
	u.Advance(now)
	free := u.free()
	b := &nodev1.Board{Free: uint32(free), Waiting: uint32(len(u.line.places)), Revision: u.revision, SessionMs: u.session.Milliseconds()}
	for _, h := range u.hosts {
		if h.listed() {
			b.Hosts++
			b.Seats += uint32(h.seats())
		}
	}
	for _, p := range u.line.places[:min(free, len(u.line.places), maxCalled)] {
		b.Called = append(b.Called, p.visitor)
	}
	return b
}

// Wait estimates how long the visitor at a position will wait. Without any seat in
// service there is no estimate.
func Wait(b *nodev1.Board, position uint32) (d time.Duration, known bool) {
	if b.GetSeats() == 0 {
		return 0, false
	}
	sessions := max(0, int64(position)-int64(b.GetFree()))
	return time.Duration(sessions*b.GetSessionMs()/int64(b.GetSeats())) * time.Millisecond, true
}

// ended takes the length of one session into the mean.
func (u *Usher) ended(length time.Duration) {
	u.sessions = min(u.sessions+1, sessionMemory)
	u.session += (max(0, length) - u.session) / time.Duration(u.sessions+1)
}

// Excuse gives every place its full time again, after a spell in which no visitor could be heard.
func (u *Usher) Excuse(now time.Time) {
	for _, p := range u.line.places {
		p.until = u.deadline(now, u.settings.Queue.PlaceTimeout)
	}
}

// deadline returns now plus d, and has Advance look by then.
func (u *Usher) deadline(now time.Time, d time.Duration) time.Time {
	t := now.Add(d)
	if t.Before(u.next) {
		u.next = t
	}
	return t
}

// Advance applies the deadlines up to now.
func (u *Usher) Advance(now time.Time) {
	if now.Before(u.next) {
		return
	}
	u.next = now.Add(time.Hour)
	due := func(t time.Time) bool { return !u.pending(t, now) }
	for _, p := range u.line.removeIf(func(p *place) bool { return due(p.until) }) {
		u.forgetPlace(p)
		u.revision++
	}
	for visitor, c := range u.claims {
		if due(c.until) {
			if c.seated && (c.host.worker.GetVersion() == c.version || !now.Before(c.host.until)) { // the worker has fallen silent
				u.owed[visitor] = u.deadline(now, owedFor)
			}
			u.endClaim(visitor, c, !c.seated, now)
		}
	}
	maps.DeleteFunc(u.owed, func(_ string, until time.Time) bool { return due(until) })
	if len(u.awaited) > 0 && due(u.awaitedUntil) {
		u.awaited = nil
	}
	u.advanceHosts(due)
}

// pending tells whether t is still to come, and if so has Advance look by then.
func (u *Usher) pending(t, now time.Time) bool {
	if now.Before(t) {
		u.deadline(t, 0)
	}
	return now.Before(t)
}
