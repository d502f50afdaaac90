package rules_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/internal/rules"
)

var (
	roleNames   = []string{"tank", "healer", "damage"}
	regionNames = []string{"eu", "us", "asia"}
)

// world is a mode with random rules, and a source of tickets for it.
type world struct {
	*testing.T
	*rand.Rand
	oracle
	engine  *rules.Engine
	seed    uint64
	players int
}

// eachWorld runs a test in so many worlds, and in fifty times as many at full size.
func eachWorld(t *testing.T, worlds uint64, test func(w *world)) {
	if os.Getenv("TEST_FULL_SIZE") != "" {
		worlds *= 50
	}
	for seed := range worlds {
		w := &world{T: t, Rand: rand.New(rand.NewPCG(seed, 7)), seed: seed}
		for w.engine == nil {
			r, sizes := w.randomRules()
			w.engine, _ = rules.Compile(r, sizes)
			if w.engine != nil {
				w.oracle = newOracle(r, sizes, regionNames[:w.IntN(4)])
			}
		}
		test(w)
	}
}

func (w *world) fail(problem any, about ...any) {
	w.Helper()
	text, _ := json.Marshal(append([]any{w.rules, w.teams, w.regions}, about...))
	w.Fatalf("seed %d: %v\n%s", w.seed, problem, text)
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *world) some(names []string) (some []string) {
	for _, i := range w.Perm(len(names))[:1+w.IntN(len(names))] {
		some = append(some, names[i])
	}
	return some
}

func (w *world) seconds(most int) rules.Duration {
	return rules.Duration(w.IntN(2)*w.IntN(most)) * rules.Duration(time.Second)
}

func (w *world) quotas() map[string]rules.Quota {
	quotas := map[string]rules.Quota{}
	for _, role := range w.some(roleNames) {
		quotas[role] = rules.Quota{Min: w.IntN(2), Max: w.IntN(4)}
	}
	return quotas
}

func (w *world) window(scale float64) rules.Window {
	return []rules.Window{{}, {Within: 2 * scale}, {Within: scale, Widen: scale / 10}, {Widen: scale / 5, UpTo: 3 * scale}}[w.IntN(4)]
}

func (w *world) randomRules() (r rules.Rules, sizes []int) {
	for kinds := 1 + w.IntN(2); kinds > 0; kinds-- {
		size := 1 + w.IntN(5)
		team := rules.Team{Count: w.IntN(3), Min: w.IntN(2) * w.IntN(size+1), Max: w.IntN(2) * w.IntN(size+1)}
		if w.oneIn(5) {
			team.Roles = w.quotas()
		}
		r.Teams, sizes = append(r.Teams, team), append(sizes, slices.Repeat([]int{size}, max(team.Count, 1))...)
	}
	if w.oneIn(4) {
		r.Teams = nil
	}
	if w.oneIn(3) {
		r.MinTeams = w.IntN(len(sizes) + 1)
	}
	if w.oneIn(2) {
		r.Roles = w.quotas()
	}
	if w.oneIn(3) {
		r.Equal = []rules.Attribute{{Name: w.some([]string{"language", "league"})[0], Until: w.seconds(40)}}
	}
	if w.oneIn(3) {
		r.Overlap = []rules.Attribute{{Name: "map", Until: w.seconds(40)}}
	}
	r.Skill, r.Latency, r.FillWait, r.Overdue = w.window(100), w.window(40), w.seconds(45), w.seconds(40)
	return r, sizes
}

func (w *world) player() rules.Player {
	w.players++
	p := rules.Player{ID: fmt.Sprint("p", w.players), Rating: float64(1500 + 25*w.IntN(16))}
	if !w.oneIn(4) {
		p.Roles = w.some(roleNames)
	}
	if w.oneIn(2) {
		p.Latency = map[string]int{}
		for _, region := range append(w.some(regionNames), "eu") {
			p.Latency[region] = 10 * w.IntN(11)
		}
	}
	for w.oneIn(5) {
		p.Blocks = append(p.Blocks, fmt.Sprint("p", w.players-10+w.IntN(20)))
	}
	return p
}

func (w *world) pool(tickets int) rules.Pool {
	pool := rules.Pool{Now: now, Regions: w.regions}
	for range tickets {
		t := &rules.Ticket{ID: fmt.Sprint("t", w.players), Since: now.Add(time.Duration(1-w.IntN(40)) * time.Second)}
		for range 1 + w.IntN(2)*w.IntN(4) {
			t.Players = append(t.Players, w.player())
		}
		if w.oneIn(4) {
			t.Strings = map[string]string{"language": w.some([]string{"de", "en"})[0]}
			t.Numbers = map[string]float64{"league": float64(w.IntN(3)) / 2}
		}
		if !w.oneIn(3) {
			t.Tags = w.some([]string{"map:dunes", "map:docks", "map:caves", "mapped"})
		}
		pool.Tickets = append(pool.Tickets, t)
	}
	return pool
}

// leftBy checks matches, and returns the tickets that are in none.
func (w *world) leftBy(matches []rules.Match, pool rules.Pool) []*rules.Ticket {
	w.Helper()
	left := slices.Clone(pool.Tickets)
	for _, m := range matches {
		o := w.oracle
		o.battle = m.Battle
		if err := o.judge(m); err != nil {
			w.fail(err, m)
		}
		if err := w.engine.Verify(m, pool); err != nil {
			w.fail(err, m)
		}
		if len(o.common(m.Tickets)) != len(m.Shared) {
			w.fail("an attribute is not settled", m)
		}
		for _, t := range m.Tickets {
			i := slices.Index(left, t)
			if i < 0 {
				w.fail(t.ID+" is in two matches", matches)
			}
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}

// atLeast guards against a test whose worlds are too harsh or too kind to show anything.
func atLeast(t *testing.T, want int, seen map[bool]int) {
	t.Helper()
	if seen[true] < want || seen[false] < want {
		t.Errorf("the outcomes were %v, want %d of each", seen, want)
	}
}

func TestUpToTwelveTicketsNoMatchIsMissed(t *testing.T) {
	matched := map[bool]int{}
	eachWorld(t, 2000, func(w *world) {
		pool := w.pool(12 - w.IntN(2)*w.IntN(12))
		matches := w.engine.Round(pool)
		if left := w.leftBy(matches, pool); w.bruteForce(nil, left) {
			w.fail("brute force finds a match among those left", left)
		}
		matched[len(matches) > 0]++
	})
	atLeast(t, 400, matched)
}

func TestTheOldestOverdueTicketIsMatchedIfItCanBe(t *testing.T) {
	matched := map[bool]int{}
	eachWorld(t, 1000, func(w *world) {
		pool := w.pool(10)
		oldest := pool.Tickets[0]
		oldest.Since = now.Add(-time.Minute)
		got := !slices.Contains(w.leftBy(w.engine.Round(pool), pool), oldest)
		if want := w.bruteForce([]*rules.Ticket{oldest}, pool.Tickets[1:]); got != want {
			w.fail(fmt.Sprintf("matched: %v, by brute force: %v", got, want), pool)
		}
		matched[got]++
	})
	atLeast(t, 250, matched)
}

func TestLargePoolsBreakNoRuleInAnyOrder(t *testing.T) {
	matched := map[bool]int{}
	eachWorld(t, 60, func(w *world) {
		pool := w.pool(13 + w.IntN(300))
		before, _ := json.Marshal(pool)
		matches := w.engine.Round(pool)
		left := len(w.leftBy(matches, pool))
		if after, _ := json.Marshal(pool); string(after) != string(before) {
			w.fail("the round changed its pool")
		}
		w.Shuffle(len(pool.Tickets), reflect.Swapper(pool.Tickets))
		if !reflect.DeepEqual(w.engine.Round(pool), matches) {
			w.fail("the order of the tickets matters")
		}
		matched[true] += len(pool.Tickets) - left
		matched[false] += left
	})
	atLeast(t, 2000, matched)
}

// runningBattle returns a match from which some players have left, or nil.
func (w *world) runningBattle() *rules.Battle {
	matches := w.engine.Round(w.pool(12))
	if len(matches) == 0 {
		return nil
	}
	m := matches[0]
	b := &rules.Battle{ID: fmt.Sprint("b", w.players), Region: m.Region, Shared: m.Shared}
	players, anonymous := playersOf(m.Tickets), w.oneIn(4)
	for _, at := range m.Places {
		if anonymous {
			at.Ticket = ""
		}
		if !w.oneIn(4) {
			p := players[slices.IndexFunc(players, func(p rules.Player) bool { return p.ID == at.Player })]
			b.Present = append(b.Present, rules.Present{Player: p, Ticket: at.Ticket, Team: at.Team, Role: at.Role})
		}
	}
	return b
}

func TestBackfillBreaksNoRuleAndMissesNobody(t *testing.T) {
	filled := map[bool]int{}
	eachWorld(t, 1500, func(w *world) {
		battles := slices.DeleteFunc([]*rules.Battle{w.runningBattle(), w.runningBattle()}, func(b *rules.Battle) bool { return b == nil })
		pool := w.pool(1 + w.IntN(12))
		if w.oneIn(10) {
			pool = w.pool(100)
		}
		matches := w.engine.Backfill(pool, battles)
		left := w.leftBy(matches, pool)
		for _, b := range battles {
			gained := slices.ContainsFunc(matches, func(m rules.Match) bool { return m.Battle == b })
			if w.battle = b; !gained && len(pool.Tickets) <= 12 && w.bruteForce(nil, left) {
				w.fail("brute force finds newcomers", b, left)
			}
			filled[gained]++
		}
	})
	atLeast(t, 400, filled)
}

func TestVerifyAgreesWithTheOracleOnDamagedMatches(t *testing.T) {
	sound := map[bool]int{}
	eachWorld(t, 1500, func(w *world) {
		b, pool := w.runningBattle(), w.pool(12)
		matches := w.engine.Round(pool)
		if b != nil {
			matches = append(matches, w.engine.Backfill(pool, []*rules.Battle{b})...)
		}
		for _, m := range matches {
			at, n := &m.Places[w.IntN(len(m.Places))], w.IntN(len(m.Tickets))
			ticket, other := *m.Tickets[n], w.pool(1).Tickets[0]
			m.Tickets[n], ticket.Players = &ticket, slices.Clone(ticket.Players)
			switch w.IntN(7) {
			case 0:
				at.Team = w.IntN(len(w.teams))
			case 1:
				at.Role = append(w.some(roleNames), "")[w.IntN(2)]
			case 2:
				other.Players[0].ID, other.Players[0].Blocks = ticket.Players[0].ID, []string{at.Player}[:w.IntN(2)]
				ticket.Players[0] = other.Players[0]
			case 3:
				ticket.Since, ticket.Strings, ticket.Numbers, ticket.Tags = now, other.Strings, other.Numbers, other.Tags
			case 4:
				m.Tickets = slices.Delete(m.Tickets, n, n+1)
				m.Places = slices.DeleteFunc(m.Places, func(p rules.Place) bool { return p.Ticket == ticket.ID })
			case 5:
				m.Region = append(slices.Clone(w.regions), "")[w.IntN(len(w.regions)+1)]
			case 6:
				m.Places = m.Places[1:]
			}
			w.battle = m.Battle
			got, want := w.engine.Verify(m, pool), w.judge(m)
			if (got == nil) != (want == nil) {
				w.fail(fmt.Sprintf("Verify says %v, and the oracle %v", got, want), m)
			}
			sound[got == nil]++
		}
	})
	atLeast(t, 500, sound)
}

func TestWhySaysReadyExactlyWhenThereIsAMatch(t *testing.T) {
	ready := map[bool]int{}
	eachWorld(t, 1000, func(w *world) {
		pool := w.pool(1 + w.IntN(10))
		why := w.engine.Why(pool.Tickets[0], pool)
		want := w.bruteForce([]*rules.Ticket{pool.Tickets[0]}, pool.Tickets[1:])
		// A ticket that must still wait for free places may fit a match that is made without it.
		young := now.Sub(pool.Tickets[0].Since) < time.Duration(w.rules.FillWait)
		if got := why.Rule == rules.Ready; got != want && (got || !young) || why.Reason == "" || why.Candidates != len(pool.Tickets)-1 {
			w.fail(why, pool)
		}
		ready[want]++
	})
	atLeast(t, 150, ready)
}
