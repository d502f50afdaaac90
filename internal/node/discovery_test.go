package node

import (
	"encoding/json"
	"testing"

	"github.com/muster/muster/cluster"
)

func TestDiscoveryListsEachReadableNodeOnce(t *testing.T) {
	worker := cluster.Entry{ID: "battle-a", Role: cluster.Battle, Zone: "eu", Region: "paris", OpsAddr: "[::1]:9", State: cluster.Draining}
	for want, entries := range map[string][]cluster.Entry{
		`[]`: nil, // and not null
		`[{"targets":["[::1]:9"],"labels":{"cluster":"game","instance":"battle-a","region":"paris","role":"battle","zone":"eu"}}]`: {worker, worker, {ID: "newer"}},
	} {
		if got, err := json.Marshal(targetsOf("game", entries)); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
