package admin

import (
	"testing"
	"time"

	"github.com/muster/muster/cluster"
)

func TestHistoryIsBoundedAndForgetsNodesThatLeft(t *testing.T) {
	var h history
	const samples = roleSamples + 10
	for i := range samples {
		entries := []cluster.Entry{
			{ID: "a", Role: cluster.Battle, State: cluster.Serving, Ability: i, Capacity: 1000},
			{ID: "b", Role: cluster.Battle, State: cluster.Draining, Ability: 1, Capacity: 50},
		}
		if i < samples-1 {
			entries = append(entries, cluster.Entry{ID: "gone", Role: cluster.Lobby, Ability: 3})
		}
		h.add(time.Unix(int64(i), 0), entries)
	}
	if a := h.nodes["a"]; len(h.nodes) != 2 || len(a) != nodeSamples || a[0] != samples-nodeSamples || a[nodeSamples-1] != samples-1 {
		t.Errorf("nodes: %v", h.nodes)
	}
	battle, lobby := h.roles[cluster.Battle], h.roles[cluster.Lobby].Ability
	if len(battle.Ability) != roleSamples || battle.Ability[roleSamples-1] != samples || battle.Capacity[0] != 1000 {
		t.Errorf("workers: %v", battle)
	}
	if lobby[roleSamples-2] != 3 || lobby[roleSamples-1] != 0 {
		t.Errorf("Lobbies: %v", lobby)
	}
}
