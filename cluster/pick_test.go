package cluster

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const testPatience = 3 * time.Second

var (
	normal = Query{Role: Battle}
	wide   = Query{Role: Battle, Wide: true}
)

// desk is a picker with the reports that it has seen.
type desk struct {
	picker
	records map[string]record
	now     time.Time
}

func newDesk(strategy Strategy, nodes ...record) *desk {
	d := &desk{records: map[string]record{}}
	d.picker = picker{strategy: strategy, random: rand.New(rand.NewPCG(1, 2)).IntN, tallies: map[string]*tally{}}
	for _, r := range nodes {
		d.report(r)
	}
	return d
}

func worker(id string, ability, capacity int) record {
	return record{Entry: Entry{ID: id, Role: Battle, State: Serving, Ability: ability, Capacity: capacity}}
}

func (d *desk) report(r record) {
	r.Band = Low.next(r.Ability, r.Capacity)
	d.records[r.Name()] = r
	d.observe(d.records)
}

func (d *desk) one(q Query) (Entry, error) {
	return d.pick(sortedEntries(d.records), q, d.now, testPatience)
}

// picks returns the IDs of n picks, with "!" for ErrFull and "?" for ErrNoNode.
func (d *desk) picks(n int, q Query) string {
	var ids strings.Builder
	for range n {
		e, err := d.one(q)
		ids.WriteString(e.ID)
		if errors.Is(err, ErrFull) {
			ids.WriteString("!")
		}
		if errors.Is(err, ErrNoNode) {
			ids.WriteString("?")
		}
	}
	return ids.String()
}

func (d *desk) expect(t *testing.T, q Query, want string) {
	t.Helper()
	if got := d.picks(len(want), q); got != want {
		t.Errorf("picks are %s, want %s", got, want)
	}
}

func TestStrategyDecidesInsideTheLowestBand(t *testing.T) {
	for strategy, want := range map[Strategy]string{
		"":         "aaababab",
		LeastLoad:  "aaababab",
		RoundRobin: "ababab" + "aa", // b has reached Middle
		Packed:     "bbb" + "aaaaaa" + "ccccc",
	} {
		t.Run(string(strategy), func(t *testing.T) {
			newDesk(strategy, worker("a", 44, 100), worker("b", 47, 100), worker("c", 60, 100)).expect(t, normal, want)
		})
	}
}

func TestRandomPicksVaryInsideTheLowestBand(t *testing.T) {
	got := newDesk(Random, worker("a", 0, 1000), worker("b", 300, 1000), worker("c", 600, 1000)).picks(100, normal)
	if !strings.Contains(got, "aa") || !strings.Contains(got, "bb") || strings.Trim(got, "ab") != "" {
		t.Errorf("picks are %s", got)
	}
}

func TestLeastLoadIsRelativeToCapacity(t *testing.T) {
	if got := newDesk(LeastLoad, worker("a", 0, 100), worker("b", 0, 300)).picks(100, normal); strings.Count(got, "b") != 75 {
		t.Errorf("picks are %s", got)
	}
}

func TestNodesWithoutCapacityAreComparedByAbility(t *testing.T) {
	newDesk(LeastLoad, worker("a", 2, 0), worker("b", 0, 0)).expect(t, normal, "bbabab")
}

func TestOnlyAWidePickTakesHigh(t *testing.T) {
	d := newDesk(LeastLoad, worker("a", 79, 100), worker("b", 90, 100), worker("c", 100, 100))
	d.expect(t, normal, "a!")
	d.expect(t, wide, "aaaaaaaaaaba")
}

func TestWidePickIsRefusedOnlyOnTheNodesOwnWord(t *testing.T) {
	for _, strategy := range []Strategy{LeastLoad, RoundRobin, Packed} {
		d := newDesk(strategy, worker("a", 0, 1), worker("b", 0, 1))
		d.expect(t, wide, "abab")
		d.report(worker("a", 1, 1))
		d.expect(t, wide, "bb")
		d.expect(t, Query{Role: Battle, Wide: true, Except: []string{"b"}}, "!")
	}
}

func TestPicksChooseOnlyServingNodesThatMatch(t *testing.T) {
	a, b, c := worker("a", 0, 100), worker("b", 0, 100), worker("c", 0, 100)
	a.Zone, a.Modes = "eu", []string{"duel"}
	b.Zone, b.Apps = "us", []string{"showroom"}
	c.Zone, c.State = "asia", Draining
	d := newDesk(RoundRobin, a, b, c)
	d.expect(t, normal, "abab")
	d.expect(t, Query{Role: Battle, Zone: "us"}, "bb")
	d.expect(t, Query{Role: Battle, Mode: "duel"}, "aa")
	d.expect(t, Query{Role: Battle, Mode: "showroom"}, "bb")
	d.expect(t, Query{Role: Battle, Except: []string{"a"}}, "bb")
	d.expect(t, Query{Role: Battle, Zone: "us", Mode: "duel"}, "?")
	d.expect(t, Query{Role: Battle, Zone: "asia"}, "?")
	d.expect(t, Query{Role: Lobby}, "?")
}

func TestFailedPickHasACodeForTheClient(t *testing.T) {
	d := newDesk(LeastLoad, worker("a", 1, 1))
	if _, err := d.one(wide); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
		t.Errorf("on a full node: %v", err)
	}
	_, err := d.one(Query{Role: Battle, Mode: "duel"})
	if musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE || !strings.Contains(err.Error(), `"duel"`) {
		t.Errorf("for an unserved mode: %v", err)
	}
}

func TestPickStopsCountingWhenTakenBackOrOld(t *testing.T) {
	d := newDesk(LeastLoad, worker("a", 78, 100))
	d.unpick("a")
	d.unpick("unknown")
	d.expect(t, normal, "aa!")
	d.unpick("a")
	d.expect(t, normal, "a!")
	d.now = d.now.Add(testPatience - 1)
	d.expect(t, normal, "!")
	d.now = d.now.Add(1)
	d.expect(t, normal, "aa!")
}

func TestReportSettlesPicksEvenWhenOtherWorkHasEnded(t *testing.T) {
	a := worker("a", 77, 100)
	d := newDesk(LeastLoad, a)
	d.expect(t, normal, "aaa!")
	a.Taken = 2 // two have arrived, and two older battles have ended
	d.report(a)
	d.expect(t, normal, "aa!")
}

func TestPickerForgetsANodeThatHasGone(t *testing.T) {
	d := newDesk(LeastLoad, worker("a", 0, 100))
	d.expect(t, normal, "a")
	d.observe(nil)
	if len(d.tallies) != 0 {
		t.Errorf("it still knows %v", d.tallies)
	}
}

func TestBurstLevelsTheLoadHoweverReportsInterleave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		head := rapid.SampledFrom([]int{0, 70}).Draw(t, "ability of a")
		truth := map[string]record{"a": worker("a", head, 100), "b": worker("b", 0, 100)}
		d := newDesk(LeastLoad, truth["a"], truth["b"])
		given := map[string]int{"a": head}
		reports := map[string][]record{} // written, and not yet seen

		for given["a"]+given["b"] < 160 {
			id := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "worker")
			switch r := truth[id]; rapid.SampledFrom([]string{"pick", "arrive", "write", "read"}).Draw(t, "step") {
			case "arrive":
				if r.Ability < given[id] {
					r.Ability++
					r.Taken++
					truth[id] = r
				}
			case "write":
				reports[id] = append(reports[id], r)
			case "read":
				if len(reports[id]) > 0 {
					d.report(reports[id][0])
					reports[id] = reports[id][1:]
				}
			default:
				e, err := d.one(normal)
				if err != nil || given[e.ID] != min(given["a"], given["b"]) {
					t.Fatalf("with loads %v it picked %q, %v", given, e.ID, err)
				}
				given[e.ID]++
			}
		}
		if got := d.picks(1, normal); got != "!" {
			t.Fatalf("with both at 80%% it picked %s", got)
		}
	})
}
