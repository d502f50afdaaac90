package rating

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// The values are on the paper's scale, from the tests of OpenSkill (github.com/philihp/openskill.js):
// src/__tests__/rate.test.ts at c477d12, and src/models/__tests__/plackett-luce.test.ts at 1528fe7.
func TestUpdateGivesOpenSkillsValues(t *testing.T) {
	type teams = [][]Rating
	n := Rating{25, 25.0 / 3}
	a, b, c := Rating{29.182, 4.782}, Rating{27.174, 4.922}, Rating{16.672, 6.217}
	for name, test := range map[string]struct {
		before teams
		ranks  []int
		drift  float64
		after  teams
	}{
		"a duel": {teams{{n}, {n}}, []int{2, 1}, 0, teams{{{22.36476861652635, 8.065506316323548}}, {{27.63523138347365, 8.065506316323548}}}},
		"four alone": {teams{{a}, {b}, {c}, {n}}, []int{1, 2, 3, 4}, 0, teams{
			{{30.209971908310553, 4.764898977359521}}, {{27.64460833689499, 4.882789305097372}},
			{{17.403586731283518, 6.100723440599442}}, {{19.214790707434826, 7.8542613981643985}},
		}},
		"three pairs": {teams{{a, n}, {b, n}, {c, n}}, []int{3, 1, 2}, 0, teams{
			{{27.857928218465247, 4.743791738484319}, {20.979038689398703, 8.129445198549202}},
			{{27.99071775460834, 4.901007097140011}, {27.341134074194173, 8.231039243636156}},
			{{17.60695098907354, 6.140737155130899}, {26.679827236407125, 8.148750467726549}},
		}},
		"uneven teams": {teams{{n, n, n}, {n}, {n, n}}, []int{1, 2, 3}, 0, teams{
			slices.Repeat([]Rating{{25.939870821784513, 8.247641552260456}}, 3),
			{{27.21366020491262, 8.274321317985242}},
			slices.Repeat([]Rating{{21.84646897330287, 8.213058173195341}}, 2),
		}},
		"a tie for second": {teams{{{10, 8}}, {{5, 10}}, {{0, 12}}}, []int{1, 2, 2}, 0, teams{
			{{11.942833056030613, 7.926463661123746}}, {{2.938193791485662, 9.65347573412201}}, {{-1.4023734358082325, 11.323360667700934}},
		}},
		"all tie": {teams{{n}, {n}, {n}, {n}}, []int{1, 1, 1, 1}, 0, slices.Repeat(teams{{{25, 8.263160757613477}}}, 4)},
		"drift": {teams{{{25, 3}}, {{25, 3}}}, []int{1, 2}, 0.3, teams{
			{{25.624880438870754, 2.9879993738476953}}, {{24.375119561129246, 2.9879993738476953}},
		}},
	} {
		scaled := make(teams, len(test.before))
		for i, team := range test.before {
			for _, r := range team {
				scaled[i] = append(scaled[i], Rating{r.Mean * 60, r.Deviation * 60})
			}
		}
		got := update(scaled, test.ranks, test.drift*60)
		for i, team := range test.after {
			for j, want := range team {
				if r := got[i][j]; !(math.Abs(r.Mean/60-want.Mean)+math.Abs(r.Deviation/60-want.Deviation) < 1e-9) {
					t.Errorf("%s: team %d, player %d: got %v, want 60 times %v", name, i, j, r, want)
				}
			}
		}
	}
}

func TestEmptyTeamsAndUnusableRatings(t *testing.T) {
	duel := Update([][]Rating{{New()}, {New()}}, []int{0, 1})
	before := [][]Rating{nil, {{}}, {{math.Inf(1), 1}}}
	if got := Update(before, []int{0, 1, 2}); !reflect.DeepEqual(got, [][]Rating{nil, duel[0], duel[1]}) {
		t.Errorf("got %v, want an empty team and %v", got, duel)
	}
	if before[1][0] != (Rating{}) {
		t.Error("Update changed its argument")
	}
	if got := Update([][]Rating{{{1700, 90}}, nil}, []int{0, 1}); got[0][0] != (Rating{1700, 90}) {
		t.Errorf("a win over nobody gave %v", got)
	}
}

func TestAHugeTeamDoesNotOverflow(t *testing.T) {
	got := Update([][]Rating{slices.Repeat([]Rating{{9000, 20}}, 255), {New()}}, []int{1, 0})
	if loser, winner := got[0][0], got[1][0]; !(loser.Mean < 9000 && winner.Mean > 1500 && winner.Mean < 2500 && winner.Deviation > 0) {
		t.Errorf("got %v and %v", loser, winner)
	}
}

func TestRatingsFindTheTrueOrderAndStayAbleToMove(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ratings := slices.Repeat([]Rating{New()}, 6)
	for range 5000 {
		p := random.Perm(len(ratings)) // player i has the true skill 300 i
		ranks := []int{0, 1}
		if 300*float64(p[0]+p[1]-p[2]-p[3])+2*luck*random.NormFloat64() < 0 {
			ranks = []int{1, 0}
		}
		after := Update([][]Rating{{ratings[p[0]], ratings[p[1]]}, {ratings[p[2]], ratings[p[3]]}}, ranks)
		for i, r := range slices.Concat(after...) {
			ratings[p[i]] = r
		}
	}
	for i, r := range ratings {
		if i > 0 && r.Mean <= ratings[i-1].Mean || r.Deviation < 50 || r.Deviation > 250 {
			t.Fatalf("got %v", ratings)
		}
	}
}
