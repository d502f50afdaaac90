package kinds

import (
	"slices"
	"testing"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestARosterKeepsTeamsEvenAndWithinTheirSizes(t *testing.T) {
	for _, c := range []struct{ sizes, want []uint32 }{
		{[]uint32{5, 5}, []uint32{0, 1, 0}},
		{[]uint32{1, 3}, []uint32{0, 1, 1, 1}},
		{[]uint32{2}, []uint32{0, 0}},
	} {
		var teams []uint32
		for _, p := range Roster(&musterv1.Mode{Teams: c.sizes}, make([]*musterv1.Member, len(c.want))) {
			teams = append(teams, p.GetTeam())
		}
		if !slices.Equal(teams, c.want) {
			t.Errorf("for the sizes %v got the teams %v, want %v", c.sizes, teams, c.want)
		}
	}
}
