package lobby

import (
	"maps"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
)

func TestOnlyAnotherLobbyOfTheZoneGoesAndComesBack(t *testing.T) {
	self, other := cluster.Entry{ID: "a", Role: cluster.Lobby, Zone: "eu"}, cluster.Entry{ID: "b", Role: cluster.Lobby, Zone: "eu"}
	all := []cluster.Entry{self, other, {ID: "c", Role: cluster.Lobby, Zone: "us"}, {ID: "d", Role: cluster.Battle, Zone: "eu"}}
	ns := neighbours{gone: map[string]time.Time{}}
	for i, step := range []struct {
		nodes []cluster.Entry
		want  map[string]bool
	}{{all, nil}, {nil, map[string]bool{"b": false}}, {nil, nil}, {all, map[string]bool{"b": true}}, {all, nil}} {
		if got := ns.update(step.nodes, self, time.Unix(1000, 0)); !maps.Equal(got, step.want) {
			t.Errorf("step %d gave %v, want %v", i, got, step.want)
		}
	}
}
