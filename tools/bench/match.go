package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/muster/muster/internal/rules"
)

func init() {
	parts = append(parts,
		part{"match", "solo", measureSoloRounds}, part{"match", "roles", measureRoleRounds}, part{"match", "hostile", measureHostileRounds})
}

const matchTrials = 9

var (
	matchTime   = time.Unix(1_800_000_000, 0)
	skillWindow = rules.Window{Within: 100}
)

// queueOf returns a pool of so many players, none of whom is overdue. party makes a ticket's
// players around a skill, and no more of them than are left.
func queueOf(players int, party func(random *rand.Rand, skill float64, left int) []rules.Player) rules.Pool {
	random := rand.New(rand.NewPCG(1, uint64(players)))
	pool := rules.Pool{Now: matchTime}
	for n := 0; n < players; {
		t := &rules.Ticket{
			ID:      fmt.Sprint("ticket-", n),
			Since:   matchTime.Add(-time.Duration(random.Int64N(int64(rules.DefaultOverdue)))),
			Players: party(random, 1500+300*random.NormFloat64(), players-n),
		}
		for i := range t.Players {
			t.Players[i].ID = fmt.Sprint("player-", n)
			n++
		}
		pool.Tickets = append(pool.Tickets, t)
	}
	return pool
}

func timeOf(f func()) time.Duration {
	runtime.GC()
	start := time.Now()
	f()
	return time.Since(start)
}

// judgeRound checks every match, and returns their mean spread and how many players they hold.
func judgeRound(r *run, e *rules.Engine, pool rules.Pool, matches []rules.Match) (spread float64, players int) {
	seen := map[*rules.Ticket]bool{}
	for _, m := range matches {
		r.check(e.Verify(m, pool))
		for _, t := range m.Tickets {
			if seen[t] {
				r.Fatalf("%s is in two matches", t.ID)
			}
			seen[t] = true
		}
		spread += m.Spread / float64(len(matches))
		players += len(m.Places)
	}
	return spread, players
}

// takeNeighbours is the baseline. It sorts skills, and returns the mean spread of each run of size.
func takeNeighbours(skills []float64, size int) float64 {
	slices.Sort(skills)
	sum := 0.0
	for i := size; i <= len(skills); i += size {
		sum += skills[i-1] - skills[i-size]
	}
	return sum / float64(len(skills)/size)
}

// soloRound compares a round with the baseline.
type soloRound struct {
	took, bare              time.Duration
	spreadRatio, matchedPct float64
}

func (s soloRound) ratio() float64 { return float64(s.took) / float64(s.bare) }

func measureSoloRound(r *run, team, tickets int) soloRound {
	e, err := rules.Compile(rules.Rules{Skill: skillWindow}, []int{team, team})
	r.check(err)
	pool := queueOf(tickets, func(_ *rand.Rand, skill float64, _ int) []rules.Player { return []rules.Player{{Rating: skill}} })
	var (
		took, bare []time.Duration
		matches    []rules.Match
		bareSpread float64
	)
	skills := make([]float64, tickets)
	for range matchTrials {
		for i, t := range pool.Tickets {
			skills[i] = t.Players[0].Rating
		}
		bare = append(bare, timeOf(func() { bareSpread = takeNeighbours(skills, 2*team) }))
		took = append(took, timeOf(func() { matches = e.Round(pool) }))
	}
	spread, players := judgeRound(r, e, pool, matches)
	return soloRound{percentile(took, 0.5), percentile(bare, 0.5), spread / bareSpread, 100 * float64(players) / float64(tickets)}
}

func hundredths(n float64) float64 { return math.Round(100*n) / 100 }

func measureSoloRounds(r *run) {
	round, growth, spread, matched := 0.0, 0.0, 0.0, 100.0
	for _, team := range []int{1, 5} {
		small, large := measureSoloRound(r, team, 10_000), measureSoloRound(r, team, 100_000)
		round, growth = max(round, small.ratio()), max(growth, large.ratio()/small.ratio())
		spread, matched = max(spread, small.spreadRatio), min(matched, small.matchedPct)
		for name, took := range map[string]time.Duration{
			"round": small.took, "baseline": small.bare, "round_100k": large.took, "baseline_100k": large.bare,
		} {
			r.figures[fmt.Sprintf("%s_%dv%[2]d_ms", name, team)] = hundredths(1000 * took.Seconds())
		}
	}
	r.figures["round_ratio"], r.figures["growth_ratio"] = hundredths(round), hundredths(growth)
	r.figures["spread_ratio"], r.figures["matched_percent"] = hundredths(spread), hundredths(matched)
}

func measureRoleRounds(r *run) {
	const players = 10_000
	e, err := rules.Compile(rules.Rules{
		Skill: skillWindow,
		Roles: map[string]rules.Quota{"tank": {Min: 1, Max: 1}, "healer": {Min: 1, Max: 1}, "damage": {Min: 3, Max: 3}},
	}, []int{5, 5})
	r.check(err)
	// Each player of a party takes another of a team's places, and one in four lists a second role.
	pool := queueOf(players, func(random *rand.Rand, skill float64, left int) []rules.Player {
		places := []string{"tank", "healer", "damage", "damage", "damage"}
		party := make([]rules.Player, min(1+random.IntN(5), left))
		for i, place := range random.Perm(len(places))[:len(party)] {
			party[i] = rules.Player{Rating: skill + 50*random.NormFloat64(), Roles: []string{places[place]}}
			if random.IntN(4) == 0 {
				party[i].Roles = append(party[i].Roles, places[(min(place, 2)+1+random.IntN(2))%3])
			}
		}
		return party
	})
	var (
		took    []time.Duration
		matches []rules.Match
	)
	for range matchTrials {
		took = append(took, timeOf(func() { matches = e.Round(pool) }))
	}
	_, matched := judgeRound(r, e, pool, matches)
	r.figures["roles_round_ms"] = hundredths(1000 * percentile(took, 0.5).Seconds())
	r.figures["roles_matched_percent"] = hundredths(100 * float64(matched) / players)
}

// measureHostileRounds times rounds in which every ticket is overdue and every search fails.
func measureHostileRounds(r *run) {
	const tickets = 10_000
	ids := make([]string, tickets)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	e, err := rules.Compile(rules.Rules{Equal: []rules.Attribute{{Name: "code"}}, Overlap: []rules.Attribute{{Name: "map"}}}, []int{5, 5})
	r.check(err)
	for name, spoil := range map[string]func(i int, t *rules.Ticket){
		"pairs": func(i int, t *rules.Ticket) { t.Players = append(t.Players, rules.Player{ID: "friend-" + ids[i]}) },
		"codes": func(i int, t *rules.Ticket) { t.Strings = map[string]string{"code": ids[i]} },
		"tags": func(i int, t *rules.Ticket) {
			for n := range rules.MaxTags {
				t.Tags = append(t.Tags, fmt.Sprint("map:", i, "-", n))
			}
		},
		// Among each 9,000 with one code, only those of nine different sets get along.
		"blocks": func(i int, t *rules.Ticket) {
			const sets, span = 9, 9 * rules.MaxBlocks
			t.Strings = map[string]string{"code": ids[i/span]}
			for j := i/span*span + i%sets; j < min(tickets, (i/span+1)*span); j += sets {
				t.Players[0].Blocks = append(t.Players[0].Blocks, ids[j])
			}
		},
	} {
		pool := rules.Pool{Now: matchTime}
		for i, id := range ids {
			pool.Tickets = append(pool.Tickets, &rules.Ticket{ID: id, Since: matchTime.Add(-time.Hour), Players: []rules.Player{{ID: id}}})
			spoil(i, pool.Tickets[i])
			r.check(e.Check(pool.Tickets[i]))
		}
		var took []time.Duration
		for range 3 {
			took = append(took, timeOf(func() {
				if len(e.Round(pool)) > 0 {
					r.Fatalf("the pool of %s gave a match", name)
				}
			}))
		}
		r.figures["hostile_"+name+"_ms"] = hundredths(1000 * percentile(took, 0.5).Seconds())
	}
}
