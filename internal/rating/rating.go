// Package rating estimates players' skill from the results of battles between teams.
//
// It is the Plackett-Luce update of Weng and Lin, "A Bayesian Approximation Method for
// Online Ranking" (JMLR 12, 2011), with the paper's scale multiplied by 60.
package rating

import "math"

const (
	scale        = 60
	newMean      = 25 * scale
	newDeviation = newMean / 3.0
	// luck is how far one performance strays from a player's skill: the paper's beta.
	luck = newDeviation / 2
	// drift is how far skill may move between two battles. Without it deviations would
	// shrink for ever, and a veteran's rating would freeze.
	drift = newDeviation / 100
	// leastKept is the share of its variance that a rating keeps at worst: the paper's kappa.
	leastKept = 0.0001
)

// Rating is a belief about a player's skill, as a normal distribution.
type Rating struct{ Mean, Deviation float64 }

// New returns the rating of a player who has not played: 1500, give or take 500.
func New() Rating { return Rating{newMean, newDeviation} }

// Update returns the ratings after a battle, in the shape of teams, which it leaves alone.
// ranks holds one rank for each team: lower is better, and equal ranks tie.
//
// A team is as strong as the sum of its players. Empty teams take no part, and with fewer
// than two others nothing is learned. A rating that is not finite or has no deviation,
// such as the zero Rating, counts as New.
func Update(teams [][]Rating, ranks []int) [][]Rating { return update(teams, ranks, drift) }

// side is a team that has players.
type side struct {
	players        []Rating
	rank           int
	mean, variance float64
}

func update(teams [][]Rating, ranks []int, drift float64) [][]Rating {
	if len(teams) != len(ranks) {
		panic("rating: Update needs one rank for each team")
	}
	after := make([][]Rating, len(teams))
	var sides []side
	for i, team := range teams {
		for _, r := range team {
			if sum := r.Mean + r.Deviation; r.Deviation <= 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
				r = New()
			}
			after[i] = append(after[i], r)
		}
		if len(team) > 0 {
			sides = append(sides, side{players: after[i], rank: ranks[i]})
		}
	}
	if len(sides) < 2 {
		return after
	}

	total := 0.0
	for i := range sides {
		s := &sides[i]
		for j := range s.players {
			r := &s.players[j]
			r.Deviation = math.Hypot(r.Deviation, drift)
			s.mean += r.Mean
			s.variance += r.Deviation * r.Deviation
		}
		total += s.variance + luck*luck
	}
	c := math.Sqrt(total)
	surprise, information := evidence(sides, c)
	for i, s := range sides {
		damping := math.Sqrt(s.variance) / c
		for j := range s.players {
			r := &s.players[j]
			variance := r.Deviation * r.Deviation
			r.Mean += variance / c * surprise[i]
			r.Deviation *= math.Sqrt(max(1-damping*variance/total*information[i], leastKept))
		}
	}
	return after
}

// evidence reads a result as one contest for each place, among the sides that did no better.
// It returns by how much each side beat its chances, and how much those contests tell of it.
func evidence(sides []side, c float64) (surprise, information []float64) {
	surprise, information = make([]float64, len(sides)), make([]float64, len(sides))
	odds := make([]float64, len(sides))
	for w, winner := range sides {
		strongest, tied, sum := math.Inf(-1), 0.0, 0.0
		for _, s := range sides {
			if s.rank >= winner.rank {
				strongest = max(strongest, s.mean)
			}
			if s.rank == winner.rank {
				tied++
			}
		}
		for i, s := range sides {
			odds[i] = 0
			if s.rank >= winner.rank {
				odds[i] = math.Exp((s.mean - strongest) / c) // against the strongest, or large teams would overflow
			}
			sum += odds[i]
		}
		surprise[w] += 1 / tied
		for i := range sides {
			chance := odds[i] / sum
			surprise[i] -= chance / tied
			information[i] += chance * (1 - chance) / tied
		}
	}
	return surprise, information
}
