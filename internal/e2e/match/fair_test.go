package match

import (
	"fmt"
	"maps"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// fair says how a result breaks the manual's rules, or splits the party.
func fair(result *musterv1.Result, party []*client.Session) error {
	roles, teams := []map[string]int{{}, {}}, map[string]uint32{}
	for _, s := range result.GetStandings() {
		roles[s.GetTeam()][s.GetRole()]++
		teams[s.GetPlayerId()] = s.GetTeam()
	}
	for _, got := range roles {
		if !maps.Equal(got, map[string]int{"tank": 1, "healer": 1, "damage": 3}) {
			return fmt.Errorf("battle %s has the roles %v", result.GetBattleId(), roles)
		}
	}
	for _, s := range party {
		if team, there := teams[s.PlayerID()]; !there || team != teams[party[0].PlayerID()] {
			return fmt.Errorf("battle %s splits the party of %s", result.GetBattleId(), s.PlayerID())
		}
	}
	return nil
}
