package login

import (
	"time"

	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// noteSignIn logs how a sign-in has ended, once its credential has shown whose it is.
func (r *Role) noteSignIn(player string, began time.Time, in *musterv1.SignedIn, err error) {
	if err != nil {
		trace.Login.Log(r.node.Log, "not signed in", trace.Player, player, "error", err, trace.Since(began))
		return
	}
	trace.Login.Log(r.node.Log, "signed in", trace.Player, player, trace.Session, in.GetSessionId(), trace.Optional(trace.Battle, in.GetBattleId()),
		"lobby", in.GetLobby().GetNodeId(), "public_addr", in.GetLobby().GetPublicAddr(), trace.Since(began))
}
