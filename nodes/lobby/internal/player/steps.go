package player

import (
	"log/slog"

	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// step logs a step of the player's journey. session may be empty.
func (l *lobby) step(s trace.Step, player, session, message string, args ...any) {
	s.Log(l.Node.Log, message, append([]any{trace.Player, player, trace.Optional(trace.Session, session)}, args...)...)
}

// note is step for the present session.
func (t *turn) note(s trace.Step, message string, args ...any) {
	t.step(s, t.ID(), t.session().GetId(), message, args...)
}

func (t *turn) noteAssigned(place *musterv1.Assigned, by slog.Attr) {
	t.note(trace.Assign, "sent to its battle", trace.Battle, place.GetBattleId(), by,
		trace.Optional("worker", place.GetBattle().GetNodeId()), trace.Optional("public_addr", place.GetBattle().GetPublicAddr()))
}

// noteReward names the session only if that is the one that played. It precedes forgetBattle.
func (t *turn) noteReward(battle string) {
	player, session, online := t.ID(), "", t.Online()
	if t.session().GetBattleId() == battle {
		session = t.session().GetId()
	}
	t.own().AfterSave(func() {
		t.step(trace.Reward, player, session, "the result and its reward are saved", trace.Battle, battle, "online", online)
	})
}
