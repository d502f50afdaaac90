package allocate

import (
	"time"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/trace"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// note logs how the search for a worker has ended. Without a battle, it does so for each player.
func (a *Allocator) note(m *nodev1.Allocate, began time.Time, battle *nodev1.Allocated, err error) {
	if places := battle.GetPlaces(); err == nil && len(places) > 0 {
		trace.Placement.LogFor(kinds.Sessions(m.GetOrigins()), a.node.Log, "placed on a worker",
			trace.Battle, places[0].GetBattleId(), "mode", m.GetMode(), "worker", places[0].GetBattle().GetNodeId(), trace.Since(began))
		return
	}
	for _, p := range m.GetRoster() {
		trace.Placement.Log(a.node.Log, "no worker took the battle", trace.Player, p.GetPlayerId(),
			trace.Optional(trace.Session, m.GetOrigins()[p.GetPlayerId()].GetSessionId()), "mode", m.GetMode(), "error", err, trace.Since(began))
	}
}
