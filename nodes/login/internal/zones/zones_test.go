package zones

import (
	"fmt"
	"slices"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func lobby(zone string, players int, band cluster.Band, state cluster.State) cluster.Entry {
	return cluster.Entry{Role: cluster.Lobby, Zone: zone, Ability: players, Capacity: 10, Band: band, State: state}
}

func TestAZoneHasTheStateAndLoadOfItsServingLobbies(t *testing.T) {
	nodes := []cluster.Entry{
		{Role: cluster.PlayerMgr, Zone: "back", State: cluster.Serving},
		lobby("us", 1, cluster.Low, cluster.Serving), lobby("us", 10, cluster.Full, cluster.Serving), lobby("us", 5, cluster.Low, cluster.Draining),
		lobby("eu", 10, cluster.Full, cluster.Serving), lobby("test", 2, cluster.Low, cluster.Serving),
		{Role: cluster.Login, Zone: "asia", State: cluster.Serving},
	}
	var got []string
	for _, z := range List(nodes, map[string]*accounts.Maintenance{"test": {Message: "soon"}, "stopped": {}}) {
		got = append(got, fmt.Sprintf("%s %s %d/%d %s", z.GetName(), z.GetState().String()[len("ZONE_STATE_"):], z.GetPlayers(), z.GetCapacity(), z.GetMessage()))
	}
	if want := []string{"asia OFFLINE 0/0 ", "eu FULL 10/10 ", "stopped MAINTENANCE 0/0 ", "test MAINTENANCE 2/10 soon", "us OPEN 11/20 "}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if z := List(nodes[1:2], nil)[0]; z.GetState() != musterv1.ZoneState_ZONE_STATE_OFFLINE {
		t.Errorf("without a PlayerMgr: %v", z)
	}
	for zone, want := range map[string]musterv1.Code{"eu": musterv1.Code_CODE_UNSPECIFIED, "asia": musterv1.Code_CODE_UNAVAILABLE, "back": musterv1.Code_CODE_NOT_FOUND} {
		if err := Check(nodes, zone); musterv1.CodeOf(err) != want {
			t.Errorf("%s: %v", zone, err)
		}
	}
}
