package lobby

import (
	"maps"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/player"
	"github.com/muster/muster/nodes/lobby/internal/roster"
)

const (
	watchEvery = 500 * time.Millisecond
	// How long a Lobby that has left is known if it comes back, as after losing ZooKeeper.
	rememberGone = 24 * time.Hour
)

// keepWatch keeps the relay running, and tells the players when another Lobby of the
// zone goes or comes back. It returns when the node has stopped.
func keepWatch(n *node.Node, online *roster.Roster, relay *chat.Relay) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	lobbies := neighbours{gone: map[string]time.Time{}}
	for {
		var now time.Time
		select {
		case now = <-ticker.C:
		case <-n.Context().Done():
			return
		}
		for id, back := range lobbies.update(n.Member.Nodes(), n.Entry, now) {
			player.TellOfLobby(n, online.Players(), id, back)
		}
		if !n.Draining() && !online.Empty() {
			n.Report("start the chat relay", relay.Ensure(n.Context()))
		}
	}
}

// neighbours follows the other Lobbies of a zone.
type neighbours struct {
	there map[string]bool
	gone  map[string]time.Time
}

// update returns those that have gone since the last time, as false, or are back, as true.
func (ns *neighbours) update(nodes []cluster.Entry, self cluster.Entry, now time.Time) map[string]bool {
	there, changes := map[string]bool{}, map[string]bool{}
	for _, e := range nodes {
		if e.Role != cluster.Lobby || e.Zone != self.Zone || e.ID == self.ID {
			continue
		}
		if there[e.ID] = true; !ns.gone[e.ID].IsZero() {
			delete(ns.gone, e.ID)
			changes[e.ID] = true
		}
	}
	for id := range ns.there {
		if !there[id] {
			ns.gone[id], changes[id] = now, false
		}
	}
	ns.there = there
	maps.DeleteFunc(ns.gone, func(_ string, since time.Time) bool { return now.Sub(since) > rememberGone })
	return changes
}
