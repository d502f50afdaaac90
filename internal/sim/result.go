package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Ranking lists places, best first, each with the teams that share it. Teams
// that are left out share the last place and do not win.
type Ranking [][]int

// AddScore adds to a player's score, which stops at the ends of an int32.
func (b *Battle) AddScore(id string, points int) {
	p := b.player(id)
	const most = math.MaxUint32 // from one end to the other
	sum := int64(p.score) + min(max(int64(points), -most), most)
	p.score = int32(min(max(sum, math.MinInt32), math.MaxInt32))
}

// Score is a player's score.
func (b *Battle) Score(id string) int { return int(b.player(id).score) }

// TeamScore sums the scores of a team's players, present or not.
func (b *Battle) TeamScore(team int) int {
	sum := 0
	for _, p := range b.players {
		if int(p.GetTeam()) == team {
			sum += int(p.score)
		}
	}
	return sum
}

// RankByScore ranks the teams that have players, highest score first.
func (b *Battle) RankByScore() Ranking {
	var teams []int
	scores := make([]int, len(b.mode.Teams))
	for team := range scores {
		if b.manned(team) {
			teams, scores[team] = append(teams, team), b.TeamScore(team)
		}
	}
	slices.SortStableFunc(teams, func(x, y int) int { return cmp.Compare(scores[y], scores[x]) })
	var ranking Ranking
	for i, team := range teams {
		if i == 0 || scores[team] != scores[teams[i-1]] {
			ranking = append(ranking, nil)
		}
		ranking[len(ranking)-1] = append(ranking[len(ranking)-1], team)
	}
	return ranking
}

// Finish ends the battle when the running hook returns. The first call counts.
func (b *Battle) Finish(r Ranking) {
	if r = b.checked(r); b.finished == nil {
		b.finished = &r
	}
}

// checked returns a copy of r without the teams that have no players.
func (b *Battle) checked(r Ranking) Ranking {
	var kept Ranking
	seen := make([]bool, len(b.mode.Teams))
	for _, place := range r {
		var teams []int
		for _, team := range place {
			if team < 0 || team >= len(seen) || seen[team] {
				panic(fmt.Sprintf("ranking %v repeats team %d, or the mode has no such team", r, team))
			}
			seen[team] = true
			if b.manned(team) {
				teams = append(teams, team)
			}
		}
		if len(teams) > 0 {
			kept = append(kept, teams)
		}
	}
	return kept
}

func (b *Battle) manned(team int) bool {
	return slices.ContainsFunc(b.players, func(p *player) bool { return int(p.GetTeam()) == team })
}

func (b *Battle) end(ending musterv1.Ending, r Ranking) {
	ranks := make([]uint32, len(b.mode.Teams))
	next := uint32(1)
	for _, place := range r {
		rank := next
		for _, team := range place {
			ranks[team] = rank
			next++
		}
	}
	result := &musterv1.Result{BattleId: b.id, Mode: b.mode.Name, Ending: ending}
	for _, p := range b.players {
		result.Standings = append(result.Standings, &musterv1.Standing{
			PlayerId: p.GetPlayerId(), Name: p.GetName(), Team: p.GetTeam(), Score: p.score, Rank: cmp.Or(ranks[p.GetTeam()], next),
			Rating: p.GetRating(), Role: p.GetRole(),
		})
		if len(r) > 0 && len(r[0]) == 1 && r[0][0] == int(p.GetTeam()) {
			result.Winners = append(result.Winners, p.GetPlayerId())
		}
	}
	slices.SortStableFunc(result.Standings, func(x, y *musterv1.Standing) int {
		return cmp.Or(cmp.Compare(x.GetRank(), y.GetRank()), cmp.Compare(y.GetScore(), x.GetScore()))
	})
	b.result, b.due, b.backfill.changed = result, true, true
}
