package queue

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/rating"
	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// A holder that has been silent for this long is not matched.
	silentAfter = 5 * kinds.TicketReminder / 2
	// A reminder within this time of a ticket's last news has crossed it.
	crossing = 2 * kinds.TicketReminder
	// An ended ticket is remembered for this long after its holder last spoke of it.
	rememberEnded = 15 * time.Second
	// A ticket whose holder has missed its places waits for this long for new ones.
	recallLife = time.Minute
	// A queue that has not run for this long was paused, which is not its holders' fault.
	pausedAfter = 2 * time.Second
)

// observer hears how tickets and matches end.
type observer interface {
	ticketEnded(outcome string, waited time.Duration)
	matchEnded(outcome string)
}

// line is a queue's state with its rules. It does no I/O and reads no clock: its
// caller sets the time with advance, and carries out what gathers in the last four fields.
type line struct {
	Settings
	workerWait time.Duration
	engine     *rules.Engine
	observer   observer
	now        time.Time

	tickets   map[string]*ticket
	byPlayer  map[string]*ticket
	matches   map[string]*match
	ended     map[string]*ending // by ticket id
	vacancies map[string]*vacancy
	waits     estimator

	dirty   map[string]bool // the keys of records to write
	letters []letter
	due     []*match         // to be given their battles
	recalls []*nodev1.Ticket // whose holders have missed their places
}

type ticket struct {
	wire  *nodev1.Ticket
	rules *rules.Ticket // never changed, since rounds read it
	heard time.Time
	// restored is true until its holder is heard from.
	restored bool
	estimate time.Duration // as its holder knows it

	match    *match // nil while it waits
	answered bool   // the roll call of its match
	failures int    // matches of it that did not start
	// From when until when it would have been matched, had a worker had room.
	stalledSince, stalledAt time.Time
}

// ending is how a ticket ended, for a holder that has not heard.
type ending struct {
	battle      string
	failure     *musterv1.Error
	told, heard time.Time
	missed      time.Time // when new places were first asked for
	recalling   bool
}

type letter struct {
	to   *nodev1.Ticket
	news *nodev1.TicketNews
	at   time.Time
}

func newLine(s Settings, workerWait time.Duration, engine *rules.Engine, o observer, now time.Time) *line {
	return &line{
		Settings: s, workerWait: workerWait, engine: engine, observer: o, now: now,
		tickets: map[string]*ticket{}, byPlayer: map[string]*ticket{}, matches: map[string]*match{},
		ended: map[string]*ending{}, vacancies: map[string]*vacancy{}, dirty: map[string]bool{},
	}
}

// advance sets the time. A pause does not count against anyone who had to be heard in it.
func (l *line) advance(now time.Time) {
	pause := now.Sub(l.now)
	if l.now = now; pause < pausedAfter {
		return
	}
	for _, t := range l.tickets {
		t.heard = t.heard.Add(pause)
	}
	for _, m := range l.matches {
		m.deadline = m.deadline.Add(pause)
	}
	for _, e := range l.ended {
		e.heard = e.heard.Add(pause)
	}
}

func (l *line) tell(t *nodev1.Ticket, news *nodev1.TicketNews) {
	news.TicketId = t.GetId()
	l.letters = append(l.letters, letter{t, news, l.now})
}

func failure(err *musterv1.Error) *nodev1.TicketNews {
	return &nodev1.TicketNews{News: &nodev1.TicketNews_Failure{Failure: proto.CloneOf(err)}}
}

// ForRules returns a ticket as rules and match functions see it.
func ForRules(t *nodev1.Ticket) *rules.Ticket {
	fields := t.GetFields()
	r := &rules.Ticket{ID: t.GetId(), Since: time.UnixMilli(t.GetSinceUnixMs()), Numbers: fields.GetNumbers(), Strings: fields.GetStrings(), Tags: fields.GetTags()}
	for _, s := range t.GetPlayers() {
		p := rules.Player{ID: s.GetMember().GetPlayerId(), Rating: ratingOf(s).GetMean(), Roles: s.GetRoles(), Blocks: s.GetBlocked()}
		if packed := s.GetLoadout(); packed != nil {
			if loadout, err := packed.UnmarshalNew(); err == nil { // or else it is of another build, and counts as none
				p.Loadout = loadout
			}
		}
		if len(s.GetLatencies()) > 0 {
			p.Latency = map[string]int{}
		}
		for region, ms := range s.GetLatencies() {
			p.Latency[region] = int(ms)
		}
		r.Players = append(r.Players, p)
	}
	return r
}

func ratingOf(s *nodev1.Seeker) *musterv1.Rating {
	if s.GetRating() != nil {
		return s.GetRating()
	}
	fresh := rating.New()
	return &musterv1.Rating{Mean: fresh.Mean, Deviation: fresh.Deviation}
}

// submit adds a ticket if there is room, or takes its holder's reminder. A refusal is also
// sent as news, since nobody waits for the answer to a reminder.
func (l *line) submit(wire *nodev1.Ticket, room bool) (*musterv1.Queued, error) {
	if len(wire.GetPlayers()) == 0 || wire.GetId() == "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "a ticket needs an id and a player")
	}
	if e := l.ended[wire.GetId()]; e != nil {
		l.repeat(wire, e)
		return l.queued(&ticket{wire: wire}), nil
	}
	t := l.tickets[wire.GetId()]
	if t == nil || t.match == nil && !proto.Equal(t.wire, wire) {
		var refusal *musterv1.Error
		if t, refusal = l.admit(wire, t, room); refusal != nil {
			l.tell(wire, failure(refusal))
			return nil, refusal
		}
	}
	t.heard, t.restored = l.now, false
	if t.match != nil {
		l.heardFrom(t)
	} else if estimate := l.waits.of(t); differs(estimate, t.estimate) {
		t.estimate = estimate
		l.tell(wire, &nodev1.TicketNews{News: &nodev1.TicketNews_Queued{Queued: l.queued(t)}})
	}
	return l.queued(t), nil
}

// admit puts a new ticket in the line, or new contents in the one that was. A player holds
// one ticket, so the newer replaces the older.
func (l *line) admit(wire *nodev1.Ticket, was *ticket, room bool) (*ticket, *musterv1.Error) {
	t := &ticket{wire: wire, rules: ForRules(wire)}
	if t.rules.Since.After(l.now) { // by another machine's clock
		t.rules.Since = l.now
	}
	if t.estimate = l.waits.of(t); was != nil {
		t.estimate, t.failures, t.stalledSince, t.stalledAt = was.estimate, was.failures, was.stalledSince, was.stalledAt
		l.remove(was)
	}
	if err := l.engine.Check(t.rules); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err)
	}
	replaced := musterv1.Errorf(musterv1.Code_CODE_REPLACED, "a player of this ticket has queued again")
	for _, p := range t.rules.Players {
		if other := l.byPlayer[p.ID]; other != nil && other.wire.GetSinceUnixMs() > wire.GetSinceUnixMs() {
			return nil, replaced
		}
	}
	for _, p := range t.rules.Players {
		if other := l.byPlayer[p.ID]; other != nil {
			l.fail(other, "replaced", replaced)
			room = true
		}
	}
	if !room && was == nil {
		return nil, busy.Errorf("the queue for %s is full; try again later", wire.GetMode())
	}
	l.insert(t)
	return t, nil
}

func (l *line) insert(t *ticket) {
	l.tickets[t.rules.ID], l.dirty[ticketKey+t.rules.ID] = t, true
	for _, p := range t.rules.Players {
		l.byPlayer[p.ID] = t
	}
}

func (l *line) remove(t *ticket) {
	delete(l.tickets, t.rules.ID)
	l.dirty[ticketKey+t.rules.ID] = true
	for _, p := range t.rules.Players {
		delete(l.byPlayer, p.ID)
	}
}

func (l *line) queued(t *ticket) *musterv1.Queued {
	return &musterv1.Queued{TicketId: t.wire.GetId(), Mode: t.wire.GetMode(), SinceUnixMs: t.wire.GetSinceUnixMs(), EstimateMs: milliseconds(t.estimate)}
}

func milliseconds(d time.Duration) uint32 { return uint32(min(max(d.Milliseconds(), 0), 1<<32-1)) }

// drop ends a ticket without a battle. The others of its match wait again.
func (l *line) drop(t *ticket, outcome string) {
	l.remove(t)
	l.observer.ticketEnded(outcome, l.now.Sub(t.rules.Since))
	m := t.match
	if m == nil {
		return
	}
	if m.asked && outcome == "absent" { // its holder may yet come back
		l.tell(t.wire, &nodev1.TicketNews{News: &nodev1.TicketNews_ReadyCheck{ReadyCheck: &musterv1.ReadyCheck{TicketId: t.rules.ID, MatchId: m.GetId(), Failed: true}}})
	}
	m.tickets, t.match = slices.DeleteFunc(m.tickets, func(other *ticket) bool { return other == t }), nil
	if m.GetBattleId() == "" || m.attempts == 0 || len(m.tickets) == 0 {
		l.dissolve(m, outcome)
		return
	}
	// A running battle may be holding places for the others already, so they go on.
	gone := func(player string) bool { return l.byPlayer[player] == nil }
	m.TicketIds = slices.DeleteFunc(m.TicketIds, func(id string) bool { return id == t.rules.ID })
	m.Roster = slices.DeleteFunc(m.Roster, func(p *musterv1.Participant) bool { return gone(p.GetPlayerId()) })
	m.Accepted, l.dirty[matchKey+m.GetId()] = slices.DeleteFunc(m.Accepted, gone), true
}

// fail is drop with news for the holder.
func (l *line) fail(t *ticket, outcome string, err *musterv1.Error) {
	l.drop(t, outcome)
	l.ended[t.rules.ID] = &ending{failure: err, told: l.now, heard: l.now}
	l.tell(t.wire, failure(err))
}

// cancel ends a ticket, unless its places are on their way to a holder that wants them.
func (l *line) cancel(m *nodev1.CancelTicket) error {
	if t := l.tickets[m.GetTicketId()]; t != nil {
		l.drop(t, "cancelled")
	} else if e := l.ended[m.GetTicketId()]; e != nil && e.battle != "" && !m.GetGone() {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "a match has been found; its battle follows")
	}
	return nil
}

// repeat answers a reminder of a ticket that has ended.
func (l *line) repeat(wire *nodev1.Ticket, e *ending) {
	switch e.heard = l.now; {
	case e.recalling || l.now.Sub(e.told) < crossing:
	case e.failure != nil:
		e.told = l.now
		l.tell(wire, failure(e.failure))
	default:
		e.recalling, l.recalls = true, append(l.recalls, wire)
	}
}

// errMissed ends a ticket that is spent: its battle went on without its players.
var errMissed = musterv1.Errorf(musterv1.Code_CODE_FINISHED, "news of your battle came too late; queue again")

// recalled takes a battle's new places for a ticket. CODE_NOT_FOUND means that the battle
// was never played, and then the holder's next reminder puts the ticket back in the line.
func (l *line) recalled(wire *nodev1.Ticket, places []*musterv1.Assigned, err error) {
	e := l.ended[wire.GetId()]
	if e == nil {
		return
	}
	if e.recalling = false; e.missed.IsZero() {
		e.missed = l.now
	}
	switch code := musterv1.CodeOf(err); {
	case err == nil:
		e.told = l.now
		l.tell(wire, &nodev1.TicketNews{News: &nodev1.TicketNews_Places{Places: &nodev1.Places{Places: places}}})
	case code == musterv1.Code_CODE_NOT_FOUND:
		delete(l.ended, wire.GetId())
		l.dirty[placedKey+wire.GetId()] = true
	case code == errMissed.GetCode() || l.now.Sub(e.missed) >= recallLife:
		e.told, e.failure = l.now, errMissed
		l.tell(wire, failure(errMissed))
	}
}

// setRules ends the waiting tickets that the new rules could never match.
func (l *line) setRules(engine *rules.Engine) {
	l.engine = engine
	for _, t := range l.tickets {
		if t.match == nil {
			l.recheck(t)
		}
	}
}

func (l *line) recheck(t *ticket) {
	if err := l.engine.Check(t.rules); err != nil {
		l.fail(t, "refused", musterv1.Errorf(musterv1.Code_CODE_INVALID, "the rules have changed: %v", err))
	}
}

// sweep ends what has lapsed.
func (l *line) sweep() {
	for _, t := range l.tickets {
		if l.now.Sub(t.heard) >= kinds.TicketLife {
			l.drop(t, "absent")
		} else if t.match == nil && l.Timeout > 0 && l.now.Sub(t.rules.Since) >= l.Timeout {
			l.fail(t, "timed_out", musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "no match was found within %v", l.Timeout))
		}
	}
	for id, e := range l.ended {
		if l.now.Sub(e.heard) >= rememberEnded {
			if delete(l.ended, id); e.battle != "" {
				l.dirty[placedKey+id] = true
			}
		}
	}
	maps.DeleteFunc(l.vacancies, func(_ string, v *vacancy) bool { return v.match == nil && l.now.Sub(v.heard) >= kinds.VacancyLife })
}

func (l *line) silent(t *ticket) bool { return t.restored || l.now.Sub(t.heard) >= silentAfter }

// pools returns the tickets that may be matched, by their content version.
func (l *line) pools() map[string][]*rules.Ticket {
	pools := map[string][]*rules.Ticket{}
	for _, t := range l.tickets {
		if t.match == nil && !l.silent(t) {
			pools[t.wire.GetContent()] = append(pools[t.wire.GetContent()], t.rules)
		}
	}
	return pools
}
