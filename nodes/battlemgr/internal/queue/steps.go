package queue

import (
	"time"

	"github.com/muster/muster/internal/trace"
)

// note logs a step for each player of a ticket.
func (a *activation) note(s trace.Step, t *ticket, message string, args ...any) {
	for _, p := range t.wire.GetPlayers() {
		who := []any{trace.Player, p.GetMember().GetPlayerId(), trace.Optional(trace.Session, p.GetSessionId()), "ticket", t.rules.ID, "mode", a.need.Mode}
		s.Log(a.Node.Log, message, append(who, args...)...)
	}
}

// noteMatch follows the beginning of each attempt to give a match its battle.
func (a *activation) noteMatch(m *match) {
	if m.attempts > 1 {
		return
	}
	for _, t := range m.tickets {
		a.note(trace.Match, t, "matched", "match", m.GetId(), trace.Optional("region", m.GetRegion()),
			trace.Optional("backfill", m.GetBattleId()), trace.Since(t.rules.Since))
	}
}

// noteStalls tells of the tickets that have lacked nothing but a worker since just then.
func (a *activation) noteStalls(then time.Time) {
	for _, t := range a.line.tickets {
		if t.stalledSince.Equal(then) {
			a.note(trace.Match, t, "would be matched, but no worker has room")
		}
	}
}
