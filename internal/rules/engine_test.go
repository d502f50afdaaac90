package rules_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/internal/rules"
)

var classic = map[string]rules.Quota{"tank": {Min: 1, Max: 1}, "healer": {Min: 1, Max: 1}, "damage": {Min: 3, Max: 3}}

func compile(t *testing.T, r rules.Rules, teams ...int) *rules.Engine {
	t.Helper()
	e, err := rules.Compile(r, teams)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// ticket has a player for each rating. The first has the ticket's id.
func ticket(id string, waited time.Duration, ratings ...float64) *rules.Ticket {
	t := &rules.Ticket{ID: id, Since: now.Add(-waited)}
	for i, rating := range ratings {
		t.Players = append(t.Players, rules.Player{ID: id + strings.Repeat("+", i), Rating: rating})
	}
	return t
}

func party(id string, size int) *rules.Ticket { return ticket(id, 0, make([]float64, size)...) }

// playing gives each player of t its roles, such as "tank healer".
func playing(t *rules.Ticket, roles ...string) *rules.Ticket {
	for i := range roles {
		t.Players[i].Roles = strings.Fields(roles[i])
	}
	return t
}

func measuring(t *rules.Ticket, latency map[string]int) *rules.Ticket {
	t.Players[0].Latency = latency
	return t
}

func poolOf(tickets ...*rules.Ticket) rules.Pool { return rules.Pool{Tickets: tickets, Now: now} }

// lineups writes matches as "a b | c d; e | f", with tickets, teams and matches each in order of name.
func lineups(matches []rules.Match) string {
	var all []string
	for _, m := range matches {
		teams := map[int][]string{}
		for _, at := range m.Places {
			teams[at.Team] = append(teams[at.Team], at.Ticket)
		}
		var sides []string
		for _, team := range teams {
			slices.Sort(team)
			sides = append(sides, strings.Join(slices.Compact(team), " "))
		}
		slices.Sort(sides)
		all = append(all, strings.Join(sides, " | "))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func wantRound(t *testing.T, e *rules.Engine, pool rules.Pool, want string) []rules.Match {
	t.Helper()
	matches := e.Round(pool)
	if got := lineups(matches); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return matches
}

func TestTicketsThatQueueManyRoundsApartMatch(t *testing.T) {
	e := compile(t, rules.Rules{Skill: rules.Window{Within: 100}}, 1, 1)
	pool := poolOf(ticket("a", 0, 1500))
	for range 1000 {
		wantRound(t, e, pool, "")
		pool.Now = pool.Now.Add(time.Second)
	}
	pool.Tickets = append(pool.Tickets, ticket("b", -1000*time.Second, 1550))
	wantRound(t, e, pool, "a | b")
}

func TestPartiesOfThreeAndTwoMakeNoMatchOfFour(t *testing.T) {
	for _, teams := range [][]int{{4}, {2, 2}, {3, 1}} {
		wantRound(t, compile(t, rules.Rules{}, teams...), poolOf(party("a", 3), party("b", 2)), "")
	}
}

func TestAPartyThatFillsAMatchPlaysAtOnceAndALargerOneIsRefused(t *testing.T) {
	e := compile(t, rules.Rules{}, 4)
	wantRound(t, e, poolOf(party("a", 4), party("b", 5)), "a")
	if err := e.Check(party("b", 5)); fmt.Sprint(err) != "a party of 5 is larger than any team; the largest holds 4" {
		t.Error(err)
	}
}

func TestTheWindowHoldsForEveryPairAndWidensUpToItsEnd(t *testing.T) {
	e := compile(t, rules.Rules{Skill: rules.Window{Within: 100, Widen: 10, UpTo: 200}}, 3)
	middle, high := ticket("b", 0, 1500), ticket("c", 0, 1580)
	wantRound(t, e, poolOf(ticket("a", 5*time.Second, 1420), middle, high), "")
	wantRound(t, e, poolOf(ticket("a", 6*time.Second, 1420), middle, high), "a b c")
	wantRound(t, e, poolOf(ticket("a", time.Hour, 1379), middle, high), "")
}

func TestOverdueTicketsChooseFirstAndTheRestGoInSkillOrder(t *testing.T) {
	e := compile(t, rules.Rules{}, 1, 1)
	a, b := ticket("a", 0, 1000), ticket("b", 0, 1010)
	wantRound(t, e, poolOf(a, b, ticket("c", 29*time.Second, 2000)), "a | b")
	wantRound(t, e, poolOf(a, b, ticket("c", 30*time.Second, 2000)), "b | c")
	wantRound(t, e, poolOf(ticket("d", 31*time.Second, 0), a, ticket("c", 32*time.Second, 1900)), "a | c")
	wantRound(t, e, poolOf(ticket("new", 0, 5), ticket("old", 2*time.Second, 5), ticket("older", 3*time.Second, 5)), "old | older")
}

func TestFreePlacesComeAfterFillWaitAndAreSharedEvenly(t *testing.T) {
	e := compile(t, rules.Rules{Teams: []rules.Team{{Count: 2, Min: 1}}, FillWait: rules.Duration(10 * time.Second)}, 4, 4)
	pool := poolOf(party("a", 2), party("b", 1), party("c", 1))
	wantRound(t, e, pool, "")
	pool.Now = now.Add(10 * time.Second)
	wantRound(t, e, pool, "a | b c")
	if least, most := e.Size(); least != 2 || most != 8 {
		t.Errorf("got %d to %d players", least, most)
	}
}

func TestAMatchTakesAsManyTeamsAsItCan(t *testing.T) {
	e := compile(t, rules.Rules{MinTeams: 2}, slices.Repeat([]int{2}, 100)...)
	var pool rules.Pool
	for i := range 351 {
		pool.Tickets = append(pool.Tickets, party(fmt.Sprint(i), 1))
	}
	if m := e.Round(pool); len(m) != 2 || len(m[0].Places) != 200 || len(m[1].Places) != 150 {
		t.Errorf("got %s", lineups(m))
	}
}

func TestTwoTeamsGetTheSmallestGapThereIs(t *testing.T) {
	e, random := compile(t, rules.Rules{}, 5, 5), rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var pool rules.Pool
		for left := 10; left > 0; {
			ratings := []float64{random.Float64() * 1000, random.Float64() * 1000}[:min(left, 1+random.IntN(2)*random.IntN(2))]
			pool.Tickets, left = append(pool.Tickets, ticket(fmt.Sprint(left), 0, ratings...)), left-len(ratings)
		}
		best := 1000.0
		for split := range 1 << len(pool.Tickets) {
			var teams [2][]rules.Player
			for i, t := range pool.Tickets {
				teams[split>>i&1] = append(teams[split>>i&1], t.Players...)
			}
			if gap := meanRating(teams[0]) - meanRating(teams[1]); len(teams[0]) == 5 && gap >= 0 {
				best = min(best, gap)
			}
		}
		for _, m := range e.Round(pool) {
			if m.Gap < best-1e-5 || m.Gap > best+1e-5 {
				t.Fatalf("%s has a gap of %v, and the best is %v", lineups([]rules.Match{m}), m.Gap, best)
			}
			best = 1000
		}
		if best != 1000 {
			t.Fatal("no match was made")
		}
	}
}

func TestLargeAndManyTeamsAreBalancedToo(t *testing.T) {
	var pool rules.Pool
	for i := range 100 {
		pool.Tickets = append(pool.Tickets, ticket(fmt.Sprint(i), 0, float64(i*i)/10))
	}
	for _, teams := range [][]int{{50, 50}, {80, 20}, slices.Repeat([]int{4}, 25)} {
		if m := compile(t, rules.Rules{}, teams...).Round(pool)[0]; m.Gap > m.Spread/50 {
			t.Errorf("%v: the gap is %v in a spread of %v", teams, m.Gap, m.Spread)
		}
	}
}

func TestTheLongestWaitingGetTheirFavouriteRoles(t *testing.T) {
	e := compile(t, rules.Rules{Roles: classic}, 5)
	m := wantRound(t, e, poolOf(
		playing(ticket("a", 0, 1), "tank damage"), playing(ticket("b", time.Second, 2), "tank damage"),
		playing(ticket("c", time.Minute, 3, 3, 3), "", "damage healer", "wizard damage"),
	), "a b c")[0]
	got := map[string]string{}
	for _, at := range m.Places {
		got[at.Player] = at.Role
	}
	if want := map[string]string{"a": "damage", "b": "tank", "c": "healer", "c+": "damage", "c++": "damage"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTheRegionIsWhereTheWorstLatencyIsLowest(t *testing.T) {
	pool := poolOf(
		measuring(party("a", 1), map[string]int{"eu": 10, "us": 60, "asia": 5}),
		measuring(party("b", 1), map[string]int{"eu": 70, "us": 50}),
	)
	for regions, want := range map[string]string{"eu us asia": "us", "eu asia": "eu", "": ""} {
		pool.Regions = strings.Split(regions, " ")
		for _, window := range []rules.Window{{}, {Within: 80}} {
			if m := wantRound(t, compile(t, rules.Rules{Latency: window}, 1, 1), pool, "a | b")[0]; m.Region != want {
				t.Errorf("of %q it chose %q", regions, m.Region)
			}
		}
	}
}

func TestTheOldestTicketPicksAmongSharedValues(t *testing.T) {
	a, b := ticket("a", 0, 1), ticket("b", time.Second, 2)
	a.Tags, a.Numbers = []string{"map:caves", "map:dunes"}, map[string]float64{"build": 20261225}
	b.Tags, b.Strings = []string{"map:docks", "map:dunes", "map:caves"}, map[string]string{"build": "20261225"}
	e := compile(t, rules.Rules{Equal: []rules.Attribute{{Name: "build"}}, Overlap: []rules.Attribute{{Name: "map"}, {Name: "time"}}}, 1, 1)
	if got := wantRound(t, e, poolOf(a, b), "a | b")[0].Shared; !reflect.DeepEqual(got, map[string]string{"build": "20261225", "map": "dunes"}) {
		t.Errorf("got %v", got)
	}
}

func present(id string, team int, role string, rating float64) rules.Present {
	return rules.Present{Player: rules.Player{ID: id, Rating: rating}, Team: team, Role: role}
}

func TestBackfillTakesTheOverdueAndThenTheNearest(t *testing.T) {
	e := compile(t, rules.Rules{}, 1, 1)
	battles := []*rules.Battle{{Present: []rules.Present{present("x", 0, "", 1500)}}, {Present: []rules.Present{present("y", 1, "", 1500)}}}
	got := e.Backfill(poolOf(ticket("far", 0, 1000), ticket("near", 0, 1600), ticket("overdue", time.Minute, 0), ticket("y", 0, 1500)), battles)
	if len(got) != 2 || lineups(got[:1]) != "overdue" || lineups(got[1:]) != "near" || got[1].Places[0].Team != 0 || got[1].Gap != 100 {
		t.Errorf("got %+v", got)
	}
}

func TestBackfillGivesTheStrongerNewcomerToTheWeakerTeam(t *testing.T) {
	b := &rules.Battle{Present: []rules.Present{present("x", 0, "", 1400), present("y", 1, "", 1600)}}
	got := compile(t, rules.Rules{}, 2, 2).Backfill(poolOf(ticket("a", 0, 1450), ticket("b", 0, 1650)), []*rules.Battle{b})
	if len(got) != 1 || !reflect.DeepEqual(got[0].Places, []rules.Place{{Ticket: "b", Player: "b"}, {Ticket: "a", Player: "a", Team: 1}}) {
		t.Errorf("got %+v", got)
	}
}

func TestBackfillMendsATeamThatOlderRulesMade(t *testing.T) {
	e := compile(t, rules.Rules{Roles: classic}, 5)
	b := &rules.Battle{Present: []rules.Present{
		present("w", 0, "tank", 0), present("x", 0, "tank", 0), present("y", 0, "wizard", 0), present("z", 0, "damage", 0), present("gone", 7, "", 0),
	}}
	pool := poolOf(playing(party("a", 1), "tank"), playing(party("b", 1), "tank healer"))
	got := e.Backfill(pool, []*rules.Battle{b})
	if lineups(got) != "b" || got[0].Places[0].Role != "healer" || e.Verify(got[0], pool) != nil {
		t.Errorf("got %+v", got)
	}
}

func TestWhyNamesTheRuleThatExcludesMost(t *testing.T) {
	r := rules.Rules{Skill: rules.Window{Within: 100}, Latency: rules.Window{Within: 50}, Equal: []rules.Attribute{{Name: "language"}}}
	duel, teams := compile(t, r, 1, 1), compile(t, rules.Rules{Roles: classic}, 5)
	me, foreign, hostile := party("me", 1), ticket("foreign", 0, 500), party("hostile", 1)
	foreign.Strings, hostile.Players[0].Blocks = map[string]string{"language": "de"}, []string{"me"}
	for _, test := range []struct {
		engine       *rules.Engine
		tickets      []*rules.Ticket
		rule, reason string
		excluded     string
	}{
		{duel, []*rules.Ticket{me}, rules.TooFew, "has 1 of the 2 players", "[]"},
		{duel, []*rules.Ticket{me, foreign, party("b", 1)}, rules.Ready, "There is a match", "[{equal:language 1} {skill 1}]"},
		{duel, []*rules.Ticket{party("a", 2), me}, rules.Refused, "larger than any team", "[]"},
		{duel, []*rules.Ticket{me, foreign, hostile, ticket("b", 0, 101)}, "skill", "2 of the 3 other tickets", "[{skill 2} {blocks 1} {equal:language 1}]"},
		{duel, []*rules.Ticket{measuring(party("a", 1), map[string]int{"us": 9}), me}, "latency", "within 50 ms", "[{latency 1}]"},
		{teams, []*rules.Ticket{party("a", 3), party("b", 3)}, "teams", "too large", "[{teams 1}]"},
		{teams, []*rules.Ticket{playing(party("a", 3), "tank"), playing(party("b", 2), "tank")}, "roles", "need a role", "[{roles 1}]"},
		{teams, []*rules.Ticket{me, party("a", 3), party("b", 3)}, rules.NoFit, "no match with one another", "[]"},
		{teams, []*rules.Ticket{playing(party("a", 1), "tank"), playing(party("b", 2), "damage", "damage"), playing(party("c", 2), "damage", "damage")},
			rules.NoFit, "needs 1 as healer", "[]"},
	} {
		got := test.engine.Why(test.tickets[0], rules.Pool{Tickets: test.tickets, Regions: []string{"eu"}, Now: now})
		if got.Rule != test.rule || !strings.Contains(got.Reason, test.reason) || fmt.Sprint(got.Excluded) != test.excluded {
			t.Errorf("got %+v, want %s, %q and %s", got, test.rule, test.reason, test.excluded)
		}
	}
}

func TestVerifyRefusesMatchesThatMakeNoSense(t *testing.T) {
	e := compile(t, rules.Rules{Latency: rules.Window{Within: 50}}, 1, 1)
	pool := rules.Pool{Tickets: []*rules.Ticket{party("a", 1), party("b", 1)}, Regions: []string{"eu"}, Now: now}
	for want, damage := range map[string]func(m *rules.Match){
		"tickets: a ticket needs a player":            func(m *rules.Match) { m.Tickets[0] = nil },
		`tickets: "a" is in the match twice`:          func(m *rules.Match) { m.Tickets[1] = m.Tickets[0] },
		`tickets: player "a" is in the match twice`:   func(m *rules.Match) { m.Battle = &rules.Battle{Present: []rules.Present{present("a", 0, "", 0)}} },
		`teams: player "a" is in team -1`:             func(m *rules.Match) { m.Places[0].Team = -1 },
		"teams: there are 3 places for 2 players":     func(m *rules.Match) { m.Places = append(m.Places, rules.Place{Player: "c"}) },
		`latency: no worker can take a battle in "x"`: func(m *rules.Match) { m.Region = "x" },
	} {
		m := e.Round(pool)[0]
		damage(&m)
		if err := e.Verify(m, pool); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGoroutinesMayShareAnEngineAndAPool(t *testing.T) {
	e := compile(t, rules.Rules{Roles: classic}, 5, 5)
	pool := poolOf(crowd(100, func(i int, t *rules.Ticket) { t.Players[0].Rating = float64(i) })...)
	battles := []*rules.Battle{{Present: []rules.Present{present("x", 0, "tank", 50)}}}
	answer := func() []any { return []any{e.Round(pool), e.Backfill(pool, battles), e.Why(pool.Tickets[0], pool)} }
	want := answer()
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if !reflect.DeepEqual(answer(), want) {
				t.Error("the answers differ")
			}
		})
	}
	all.Wait()
}

// crowd returns overdue tickets of one skill, each changed by edit.
func crowd(tickets int, edit func(i int, t *rules.Ticket)) (crowd []*rules.Ticket) {
	for i := range tickets {
		crowd = append(crowd, ticket(fmt.Sprint(i), time.Hour, 1500))
		edit(i, crowd[i])
	}
	return crowd
}

func TestRareRolesAndSoloPlayersAreFoundBehindACrowd(t *testing.T) {
	rare := []*rules.Ticket{
		playing(ticket("a", 0, 0), "tank"), playing(ticket("b", 0, 3000), "tank"),
		playing(ticket("c", 0, 0), "healer"), playing(ticket("d", 0, 3000), "healer"),
	}
	damage := crowd(5000, func(_ int, t *rules.Ticket) { playing(t, "damage") })
	fours := crowd(5000, func(_ int, t *rules.Ticket) { *t = *ticket(t.ID, time.Hour, 1500, 1500, 1500, 1500) })
	for want, tickets := range map[int][]*rules.Ticket{1: damage, 2: fours} {
		oldest := tickets[2500]
		oldest.Since = oldest.Since.Add(-1)
		got := compile(t, rules.Rules{Roles: classic}, 5, 5).Round(poolOf(append(tickets, rare...)...))
		if len(got) != want || !slices.Contains(got[0].Tickets, oldest) {
			t.Errorf("got %q, want %d matches and the oldest ticket in the first", lineups(got), want)
		}
	}
}

func TestHopelessOverdueTicketsDoNotKeepOthersFromTheirMatch(t *testing.T) {
	const size = 1000
	ids := make([]string, size)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	e := compile(t, rules.Rules{Equal: []rules.Attribute{{Name: "code"}}, Overlap: []rules.Attribute{{Name: "map"}}}, 5, 5)
	for name, edit := range map[string]func(int, *rules.Ticket){
		"each has a code of its own": func(i int, t *rules.Ticket) { t.Strings = map[string]string{"code": ids[i]} },
		"all block all":              func(_ int, t *rules.Ticket) { t.Players[0].Blocks, t.Tags = ids, []string{"map:a"} },
		"no pairs add up to five": func(_ int, t *rules.Ticket) {
			*t = *ticket(t.ID, time.Hour, 1500, 1500)
			t.Tags = []string{"map:a"}
		},
		"only nine at a time get along": func(i int, t *rules.Ticket) {
			for j := i % 9; j < size; j += 9 {
				t.Players[0].Blocks, t.Tags = append(t.Players[0].Blocks, ids[j]), []string{"map:a"}
			}
		},
	} {
		pool := poolOf(crowd(size, edit)...)
		for i := range 10 {
			pool.Tickets = append(pool.Tickets, ticket(fmt.Sprint("friend", i), 0, float64(1000+100*i)))
			pool.Tickets[size+i].Tags = []string{"map:b"}
		}
		if got := lineups(e.Round(pool)); strings.Count(got, "friend") != 10 || strings.Contains(got, ";") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestTwelveTicketsInManyDifferentTeamsAreSearchedToTheEnd(t *testing.T) {
	var r rules.Rules
	for i := range 11 {
		r.Teams = append(r.Teams, rules.Team{Min: 1, Max: 1 + i})
	}
	pool := poolOf(crowd(12, func(i int, t *rules.Ticket) { t.Players[0].Blocks = map[int][]string{8: {"9"}, 10: {"11"}}[i] })...)
	e := compile(t, r, slices.Repeat([]int{11}, 11)...)
	wantRound(t, e, pool, "")
	pool.Tickets[8].Players[0].Blocks = nil
	if got := e.Round(pool); len(got) != 1 {
		t.Errorf("got %q", lineups(got))
	}
}
