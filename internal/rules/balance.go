package rules

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxDealt is how many tickets of two teams are dealt afresh at once, in every possible way.
	maxDealt = 12
	// Strong teams are paired with weak ones up to maxFolds times, and then every two teams up to maxPasses times.
	maxFolds, maxPasses = 8, 3
	// splitsPerPlayer ends those passes early in a match of many large teams.
	splitsPerPlayer = 200
)

// deal shares some tickets between two teams: as evenly full as they can be, and then with the closest mean ratings.
type deal struct {
	entries []entry
	teams   []*lineup // those being balanced
	splits  int       // that may still be judged
	a, b    *lineup
	scratch tally

	hand    []int32 // the tickets to share
	sizes   [maxDealt]int
	ratings [maxDealt]float64

	players int     // of both teams' members
	total   float64 // all ratings in both teams
	best    split
}

// split is one way to share a hand.
type split struct {
	toA    uint // a bit for each ticket of the hand
	uneven int
	gap    float64
}

// balance moves tickets between the open teams, while every team stays able to play.
func (d *deal) balance(lineups []lineup) {
	teams := d.teams[:0]
	d.splits = 0
	for k := range lineups {
		if lineups[k].open() {
			teams = append(teams, &lineups[k])
			d.splits += splitsPerPlayer * lineups[k].size()
		}
	}
	d.teams = teams
	// Pairing the strongest with the weakest closes wide gaps in far fewer deals than trying all pairs.
	for fold := 0; fold < maxFolds && len(teams) > 2; fold++ {
		slices.SortStableFunc(teams, func(a, b *lineup) int { return cmp.Compare(a.mean(d.entries), b.mean(d.entries)) })
		better := false
		for k := range len(teams) / 2 {
			better = d.even(teams[k], teams[len(teams)-1-k]) || better
		}
		if !better {
			break
		}
	}
	for range maxPasses {
		better := false
		for k, b := range teams {
			for _, a := range teams[:k] {
				if d.splits <= 0 && len(teams) > 2 {
					return
				}
				better = d.even(a, b) || better
			}
		}
		if !better || len(teams) == 2 && len(teams[0].members)+len(teams[1].members) <= maxDealt {
			return
		}
	}
}

// even deals all tickets of two teams, and says whether the teams are better for it.
func (d *deal) even(a, b *lineup) (better bool) {
	d.a, d.b = a, b
	tickets := len(a.members) + len(b.members)
	if tickets <= 2 && a.shape == b.shape {
		return false
	}
	for range (tickets + maxDealt - 1) / maxDealt {
		better = d.redeal() || better
	}
	return better
}

// redeal shares the first tickets of both teams afresh and puts them last, so
// that the next deal takes others. It says whether the teams are better for it.
func (d *deal) redeal() bool {
	a, b := d.a, d.b
	fromA := min(len(a.members), max(maxDealt/2, maxDealt-len(b.members)))
	fromB := min(len(b.members), maxDealt-fromA)
	d.hand = append(append(d.hand[:0], a.members[:fromA]...), b.members[:fromB]...)
	d.players, d.total = a.size()+b.size(), a.sum(d.entries)+b.sum(d.entries)
	d.best = d.judge(1<<fromA-1, a.size(), a.sum(d.entries))
	before := d.best

	a.members, b.members = slices.Delete(a.members, 0, fromA), slices.Delete(b.members, 0, fromB)
	for n, i := range d.hand {
		x := &d.entries[i]
		d.sizes[n], d.ratings[n] = x.tally.players(), x.ratings()
		d.teamOf(before.toA, n).load.merge(x.tally, -1)
	}
	if a.shape == b.shape && a.size()+a.present+b.size()+b.present == 0 {
		d.try(1, 1, d.sizes[0], 0, d.ratings[0]) // the other splits mirror these
	} else {
		d.try(0, 0, a.size(), b.size(), a.sum(d.entries))
	}
	for n, i := range d.hand {
		d.teamOf(d.best.toA, n).add(i, &d.entries[i])
	}
	return d.best.toA != before.toA
}

func (d *deal) teamOf(toA uint, n int) *lineup {
	if toA>>n&1 != 0 {
		return d.a
	}
	return d.b
}

// try deals the hand from its nth ticket on, in every way that overfills neither team.
func (d *deal) try(n int, toA uint, inA, inB int, sumA float64) {
	if n == len(d.hand) {
		const noise = 1e-6 // sums in another order differ by less
		d.splits--
		s := d.judge(toA, inA, sumA)
		better := s.uneven < d.best.uneven || s.uneven == d.best.uneven && s.gap < d.best.gap-noise
		if better && d.playable(d.a, toA) && d.playable(d.b, ^toA) {
			d.best = s
		}
		return
	}
	if inA+d.sizes[n] <= d.a.max {
		d.try(n+1, toA|1<<n, inA+d.sizes[n], inB, sumA+d.ratings[n])
	}
	if inB+d.sizes[n] <= d.b.max {
		d.try(n+1, toA, inA, inB+d.sizes[n], sumA)
	}
}

func (d *deal) judge(toA uint, inA int, sumA float64) split {
	inB := d.players - inA
	uneven := fuller(d.a, inA, d.b, inB)
	s := split{toA: toA, uneven: max(uneven, -uneven)}
	if inA, inB = inA+d.a.present, inB+d.b.present; inA > 0 && inB > 0 {
		s.gap = math.Abs(sumA/float64(inA) - (d.total-sumA)/float64(inB))
	}
	return s
}

func (d *deal) playable(t *lineup, gets uint) bool {
	copy(d.scratch, t.load)
	for n, i := range d.hand {
		if gets>>n&1 != 0 {
			d.scratch.merge(d.entries[i].tally, 1)
		}
	}
	return t.accepts(d.scratch)
}

// sum adds up the ratings of all the team's players.
func (t *lineup) sum(entries []entry) float64 {
	sum := t.ratings
	for _, i := range t.members {
		sum += entries[i].ratings()
	}
	return sum
}

// mean is zero for a team without players.
func (t *lineup) mean(entries []entry) float64 {
	return t.sum(entries) / float64(max(t.size()+t.present, 1))
}
