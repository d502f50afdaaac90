package queue

import (
	"slices"

	gamematch "github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// MaxListed bounds the players of the tickets in one report, and so the tickets.
const MaxListed = 5000

// report describes the line with some of its tickets, longest waiting first.
func (l *line) report(offset, limit int) *nodev1.QueueReport {
	r := &nodev1.QueueReport{
		Waiting: uint32(len(l.tickets)), Players: uint32(len(l.byPlayer)), Matches: uint32(len(l.matches)), EstimateMs: milliseconds(l.waits.all.median),
	}
	for _, v := range l.vacancies {
		if !v.GetClosed() {
			r.Vacancies++
		}
	}
	var listed []*rules.Ticket
	for _, t := range l.tickets {
		if r.LongestWaitMs = max(r.LongestWaitMs, milliseconds(l.now.Sub(t.rules.Since))); limit > 0 {
			listed = append(listed, t.rules)
		}
	}
	slices.SortFunc(listed, pipeline.LongestWaiting)
	players := 0
	for _, t := range listed[min(offset, len(listed)):] {
		if players += len(t.Players); len(r.Tickets) == limit || players > MaxListed {
			break
		}
		r.Tickets = append(r.Tickets, l.describe(l.tickets[t.ID]))
	}
	return r
}

func (l *line) describe(t *ticket) *nodev1.TicketReport {
	r := &nodev1.TicketReport{Id: t.rules.ID, State: "waiting", WaitedMs: milliseconds(l.now.Sub(t.rules.Since)), Rating: gamematch.Skill(t.rules)}
	if t.match != nil {
		r.State = t.match.stage
	} else if l.silent(t) {
		r.State = "silent"
	}
	for _, p := range t.rules.Players {
		r.Players = append(r.Players, p.ID)
	}
	return r
}

// find takes a ticket's id or one of its players'.
func (l *line) find(id string) (*ticket, error) {
	if t := l.tickets[id]; t != nil {
		return t, nil
	} else if t := l.byPlayer[id]; t != nil {
		return t, nil
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no ticket or player %.64q is in this queue", id)
}

// why explains a ticket's wait, given where workers are and whether functions make the matches.
func (l *line) why(t *ticket, regions []string, byFunctions bool) *nodev1.Explanation {
	switch {
	case t.match != nil:
		return &nodev1.Explanation{Rule: "matched", Reason: "It has a match, which is on its way to a battle."}
	case l.silent(t):
		return &nodev1.Explanation{Rule: "silent", Reason: "Its holder has not been heard from. Its Lobby may have died."}
	case l.stalled(t):
		return &nodev1.Explanation{Rule: "no_worker", Reason: "There is a match for it, and no worker with room in its region and version."}
	}
	pool := rules.Pool{Tickets: l.pools()[t.wire.GetContent()], Regions: regions, Now: l.now}
	if byFunctions {
		return &nodev1.Explanation{Rule: "function", Reason: "The mode's match functions have made no match with it.", Candidates: uint32(len(pool.Tickets) - 1)}
	}
	e := l.engine.Why(t.rules, pool)
	why := &nodev1.Explanation{Rule: e.Rule, Reason: e.Reason, Candidates: uint32(e.Candidates), Compatible: uint32(e.Compatible)}
	for _, x := range e.Excluded {
		why.Excluded = append(why.Excluded, &nodev1.Exclusion{Rule: x.Rule, Tickets: uint32(x.Tickets)})
	}
	return why
}
