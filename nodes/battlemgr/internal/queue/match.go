package queue

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// A match asks for a battle this often before its tickets wait again.
	maxAttempts = 3
	retryPause  = 250 * time.Millisecond
	// A ticket ends once this many of its matches have failed to start on workers with room.
	maxFailures = 3
	// A ticket that has not been short of a worker for this long no longer is.
	stallGap = 5 * time.Second
	// A match is off if it cannot even ask for a battle for this long.
	dueLife = 30 * time.Second
)

// The stages of a match, in order, by their names in the admin API.
const (
	rollCall   = "roll_call"
	readyCheck = "ready_check"
	starting   = "starting"
)

type match struct {
	*nodev1.Match
	tickets []*ticket
	content string
	stage   string
	// deadline ends a roll call or a ready check. While starting, it is when to try
	// again if resting, and when to give up if not busy either.
	deadline      time.Time
	resting, busy bool
	attempts      int
	// asked is true if the players know of its ready check, and stale if not of every answer.
	asked, stale bool
}

// current returns a round's tickets, or nil if one of them has changed or gone since.
func (l *line) current(made rules.Match) (tickets []*ticket) {
	for _, r := range made.Tickets {
		t := l.tickets[r.ID]
		if t == nil || t.rules != r || t.match != nil {
			return nil
		}
		tickets = append(tickets, t)
	}
	return tickets
}

// form starts one of a round's matches on its way, and reports whether it still could.
func (l *line) form(made rules.Match) bool {
	tickets := l.current(made)
	if tickets == nil {
		return false
	}
	m := &match{Match: &nodev1.Match{Id: kinds.NewID(), Region: made.Region, Shared: made.Shared}, tickets: tickets}
	if made.Battle != nil {
		v := l.vacancies[made.Battle.ID]
		if v == nil || !v.open() {
			return false
		}
		m.BattleId, v.match = made.Battle.ID, m
	}
	seekers := map[string]*nodev1.Seeker{}
	for _, t := range tickets {
		m.TicketIds = append(m.TicketIds, t.rules.ID)
		for _, s := range t.wire.GetPlayers() {
			seekers[s.GetMember().GetPlayerId()] = s
		}
	}
	for _, place := range made.Places {
		s := seekers[place.Player]
		m.Roster = append(m.Roster, &musterv1.Participant{
			PlayerId: place.Player, Name: s.GetMember().GetName(), Team: uint32(place.Team), Role: place.Role, Rating: ratingOf(s),
		})
	}
	l.callRoll(m)
	return true
}

// callRoll has the match wait until each of its holders has shown that it is still there.
func (l *line) callRoll(m *match) {
	m.stage, m.deadline, m.content = rollCall, l.now.Add(silentAfter), m.tickets[0].wire.GetContent()
	l.matches[m.GetId()], l.dirty[matchKey+m.GetId()] = m, true
	for _, t := range m.tickets {
		t.match, t.answered = m, false
		l.tell(t.wire, &nodev1.TicketNews{News: &nodev1.TicketNews_RollCall{RollCall: &nodev1.RollCall{}}})
	}
}

func (l *line) heardFrom(t *ticket) {
	m := t.match
	if t.answered = true; m.stage != rollCall || slices.ContainsFunc(m.tickets, func(t *ticket) bool { return !t.answered }) {
		return
	}
	for _, t := range m.tickets {
		if t.wire.GetBridged() { // it has no way to answer
			l.accept(m, t.rules.Players[0].ID)
		}
	}
	if l.ReadyCheck == 0 || len(m.Accepted) == len(m.Roster) {
		l.start(m)
		return
	}
	m.stage, m.deadline = readyCheck, l.now.Add(l.ReadyCheck)
	l.announce(m, false)
}

func (l *line) accept(m *match, player string) {
	if !slices.Contains(m.Accepted, player) {
		m.Accepted, m.stale, l.dirty[matchKey+m.GetId()] = append(m.Accepted, player), true, true
	}
}

func (l *line) start(m *match) {
	m.stage, m.resting, m.deadline, l.due = starting, false, l.now.Add(dueLife), append(l.due, m)
}

func (l *line) announce(m *match, failed bool) {
	m.asked, m.stale = true, false
	for _, t := range m.tickets {
		check := &musterv1.ReadyCheck{TicketId: t.rules.ID, MatchId: m.GetId(), Accepted: uint32(len(m.Accepted)), Players: uint32(len(m.Roster)), Failed: failed}
		if !failed {
			check.WithinMs = milliseconds(m.deadline.Sub(l.now))
		}
		l.tell(t.wire, &nodev1.TicketNews{News: &nodev1.TicketNews_ReadyCheck{ReadyCheck: check}})
	}
}

// answer takes one player's answer to a ready check. To accept twice is no error.
func (l *line) answer(a *nodev1.Answer) error {
	t := l.tickets[a.GetTicketId()]
	if t == nil || t.match == nil || t.match.GetId() != a.GetMatchId() || l.byPlayer[a.GetPlayerId()] != t {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "that ready check is over")
	}
	m := t.match
	if !a.GetAccept() {
		l.fail(t, "declined", musterv1.Errorf(musterv1.Code_CODE_LEFT, "a player of this ticket declined the match"))
	} else if l.accept(m, a.GetPlayerId()); m.stage == readyCheck && len(m.Accepted) == len(m.Roster) {
		l.announce(m, false)
		l.callRoll(m) // those who accepted first may have gone since
	}
	return nil
}

// close takes a match off the books.
func (l *line) close(m *match, outcome string) {
	delete(l.matches, m.GetId())
	l.dirty[matchKey+m.GetId()] = true
	l.observer.matchEnded(outcome)
	for _, t := range m.tickets {
		t.match = nil
	}
	if v := l.vacancies[m.GetBattleId()]; v != nil && v.match == m {
		v.match, v.outdated = nil, m.attempts > 0
	}
}

// dissolve has a match's tickets wait again, with the time that they have waited.
func (l *line) dissolve(m *match, outcome string) {
	l.close(m, outcome)
	if m.asked {
		l.announce(m, true)
	}
	for _, t := range m.tickets {
		l.recheck(t)
	}
}

// tick moves the matches on whose time has come.
func (l *line) tick() {
	for _, m := range l.matches {
		switch late := !l.now.Before(m.deadline); {
		case m.stage == rollCall && late:
			l.dissolve(m, "absent")
		case m.stage == readyCheck && late:
			l.endReadyCheck(m)
		case m.stage == readyCheck && m.stale:
			l.announce(m, false)
		case m.resting && late:
			l.start(m)
		case m.stage == starting && !m.busy && late:
			l.dissolve(m, "stuck")
		}
	}
}

func (l *line) endReadyCheck(m *match) {
	var ready, unready []*ticket
	for _, t := range m.tickets {
		if slices.ContainsFunc(t.rules.Players, func(p rules.Player) bool { return !slices.Contains(m.Accepted, p.ID) }) {
			t.match, unready = nil, append(unready, t)
		} else {
			ready = append(ready, t)
		}
	}
	m.tickets = ready
	l.dissolve(m, "not_ready")
	for _, t := range unready {
		l.fail(t, "not_ready", musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "a player of this ticket did not accept the match within %v", l.ReadyCheck))
	}
}

// next returns the first match that is due, or nil. begin takes it off that list.
func (l *line) next() *match {
	for ; len(l.due) > 0; l.due = l.due[1:] {
		if m := l.due[0]; l.matches[m.GetId()] == m {
			return m
		}
	}
	return nil
}

func (l *line) begin(m *match) { l.due, m.busy, m.attempts = l.due[1:], true, m.attempts+1 }

// request returns what a worker or a running battle must know of a match. It shares no memory with it.
func (m *match) request() *nodev1.Allocate {
	r := &nodev1.Allocate{Roster: m.Roster, Region: m.Region, Shared: m.Shared, Content: m.content, Origins: map[string]*nodev1.Origin{}}
	for _, t := range m.tickets {
		for i, p := range t.rules.Players {
			seeker := t.wire.GetPlayers()[i]
			r.Origins[p.ID] = &nodev1.Origin{TicketId: t.rules.ID, Blocked: p.Blocks, SessionId: seeker.GetSessionId(), Loadout: seeker.GetLoadout()}
		}
	}
	return proto.CloneOf(r)
}

// placed ends a match's tickets with their places. It returns false if the match is off.
func (l *line) placed(m *match, places []*musterv1.Assigned) bool {
	if l.matches[m.GetId()] != m {
		return false
	}
	outcome := "started"
	if m.GetBattleId() != "" {
		outcome = "backfilled"
	}
	l.close(m, outcome)
	for _, t := range m.tickets {
		own := &nodev1.Places{}
		for _, place := range places {
			if l.byPlayer[place.GetPlayerId()] == t {
				own.Places = append(own.Places, place)
			}
		}
		l.remove(t)
		l.ended[t.rules.ID], l.dirty[placedKey+t.rules.ID] = &ending{battle: places[0].GetBattleId(), told: l.now, heard: l.now}, true
		l.tell(t.wire, &nodev1.TicketNews{News: &nodev1.TicketNews_Places{Places: own}})
		l.waits.add(t, l.now.Sub(t.rules.Since))
		l.observer.ticketEnded("matched", l.now.Sub(t.rules.Since))
	}
	return true
}

// unplaced takes the failure of an attempt to give a match its battle.
func (l *line) unplaced(m *match, err *musterv1.Error) {
	code := err.GetCode()
	m.busy = false
	refused := code == musterv1.Code_CODE_FULL || code == musterv1.Code_CODE_CONFLICT || code == musterv1.Code_CODE_NOT_FOUND
	switch backfill := m.GetBattleId() != ""; {
	case l.matches[m.GetId()] != m:
	case m.attempts < maxAttempts && (!backfill || !refused):
		m.resting, m.deadline = true, l.now.Add(time.Duration(m.attempts)*retryPause)
	case backfill:
		l.dissolve(m, "too_late")
	case code == musterv1.Code_CODE_FULL:
		l.dissolve(m, "no_worker")
		l.stall(m.tickets, err)
	default:
		l.dissolve(m, "failed")
		for _, t := range m.tickets {
			if t.failures++; t.failures >= maxFailures && l.tickets[t.rules.ID] == t {
				l.fail(t, "failed", err)
			}
		}
	}
}

func (l *line) stalled(t *ticket) bool {
	return l.now.Sub(t.stalledAt) < stallGap+l.Interval+2*l.FunctionTimeout
}

// stall notes that waiting tickets lack only a worker, and ends those that have for too long.
func (l *line) stall(tickets []*ticket, err *musterv1.Error) {
	for _, t := range tickets {
		if !l.stalled(t) {
			t.stalledSince = l.now
		}
		if t.stalledAt = l.now; l.workerWait > 0 && l.now.Sub(t.stalledSince) >= l.workerWait && l.tickets[t.rules.ID] == t {
			l.fail(t, "no_worker", err)
		}
	}
}

// underWay counts the matches that may yet take a place on the workers of a version and region.
func (l *line) underWay(content, region string) (count int) {
	overlap := func(a, b string) bool { return a == b || a == "" || b == "" }
	for _, m := range l.matches {
		if m.GetBattleId() == "" && overlap(m.content, content) && overlap(m.GetRegion(), region) {
			count++
		}
	}
	return count
}

// take forms a round's matches, longest waiting first, for as long as room says that
// workers in their regions could take them.
func (l *line) take(content string, round []rules.Match, room func(region string) (int, *musterv1.Error)) {
	since := func(m rules.Match) time.Time {
		return slices.MinFunc(m.Tickets, func(a, b *rules.Ticket) int { return a.Since.Compare(b.Since) }).Since
	}
	slices.SortStableFunc(round, func(a, b rules.Match) int { return since(a).Compare(since(b)) })
	type region struct {
		free    int
		refusal *musterv1.Error
	}
	regions := map[string]*region{}
	for _, made := range round {
		r := regions[made.Region]
		if r == nil {
			r = new(region)
			r.free, r.refusal = room(made.Region)
			r.free -= l.underWay(content, made.Region)
			regions[made.Region] = r
		}
		switch {
		case made.Battle != nil:
			l.form(made)
		case r.refusal != nil:
			l.stall(l.current(made), r.refusal)
		case r.free > 0 && l.form(made):
			r.free--
		}
	}
}
