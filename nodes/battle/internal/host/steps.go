package host

import (
	"strings"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// note logs a step of a whole battle.
func (w *worker) note(s trace.Step, id string, b *nodev1.Battle, message string, args ...any) {
	s.LogFor(kinds.Sessions(b.GetOrigins()), w.Node.Log, message, append([]any{trace.Battle, id}, args...)...)
}

func (g *game) note(s trace.Step, message string, args ...any) {
	g.worker.note(s, g.id, g.about, message, append(args, "tick", g.sim.Ticks())...)
}

// noteOf logs a step of one player or spectator.
func (g *game) noteOf(id string, s trace.Step, message string, args ...any) {
	player, watches := strings.CutPrefix(id, spectatorPrefix)
	if watches {
		args = append(args, "spectator", true)
	}
	ids := []any{trace.Player, player, trace.Optional(trace.Session, g.about.GetOrigins()[id].GetSessionId()), trace.Battle, g.id, "tick", g.sim.Ticks()}
	s.Log(g.worker.Node.Log, message, append(ids, args...)...)
}

// noteResult follows the writing of a result, and may run off the mailbox.
func (w *worker) noteResult(sessions []string, r *musterv1.Result) {
	trace.Result.LogFor(sessions, w.Node.Log, "the result is recorded", trace.Battle, r.GetBattleId(), "ending", endingOf(r),
		trace.Optional("reason", r.GetReason()), trace.Optional("winners", strings.Join(r.GetWinners(), ",")))
}

func endingOf(r *musterv1.Result) string {
	return strings.ToLower(strings.TrimPrefix(r.GetEnding().String(), "ENDING_"))
}
