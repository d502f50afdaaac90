package policy

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	short   = fight{left: 2 * time.Minute}
	endless = fight{left: 1000 * time.Hour}
)

// surged returns a pool that has grown from one worker to four.
func surged(t *testing.T, r Rules) *world {
	w := newWorld(t, r)
	w.run(time.Minute)
	w.has(1)
	w.arrive(35, short)
	w.run(time.Minute)
	w.has(4)
	return w
}

func TestWorkersThatAreStillStartingAreNotAskedForTwice(t *testing.T) {
	w := newWorld(t, rules(1, 50))
	w.run(time.Minute)
	w.bootTime = 10 * time.Minute
	w.arrive(35, endless)
	w.run(time.Hour)
	if w.has(4); w.ids != 4 || len(w.waiting) > 0 {
		t.Errorf("%d workers were started, and %d battles wait", w.ids, len(w.waiting))
	}
}

func TestTheNeedHoldsTheLoadAndTheLargerSpare(t *testing.T) {
	for _, c := range []struct {
		rules  Rules
		demand Demand
		want   int
	}{
		{Rules{}, Demand{Size: 10}, 0},
		{Rules{}, Demand{Used: 10, Size: 10}, 1},
		{Rules{}, Demand{Used: 10, Waiting: 1, Size: 10}, 2},
		{Rules{SparePercent: 25}, Demand{Used: 15, Size: 10}, 2},
		{Rules{SparePercent: 25}, Demand{Used: 16, Size: 10}, 3},
		{Rules{SparePercent: 25, Spare: 6}, Demand{Used: 15, Size: 10}, 3},
		{Rules{Spare: 2}, Demand{Size: 1}, 2},
		{Rules{}, Demand{Waiting: 500}, 1},
		{Rules{Size: 4}, Demand{Waiting: 500}, 125},
		{Rules{Size: 4}, Demand{Waiting: 500, Size: 100}, 5},
		{Rules{}, Demand{Waiting: 1, Size: 8, Unable: 2}, 3},
	} {
		c.rules.Max, c.rules.IdleTimeout = 3, time.Minute
		in := Input{Demands: map[string]Demand{"app": c.demand, "other": {Size: 5}}}
		if got := New(c.rules, Memory{}, time.Time{}).Decide(in, time.Now()).Needed; got != c.want {
			t.Errorf("%+v under %+v needs %d workers, want %d", c.demand, c.rules, got, c.want)
		}
	}
}

func TestAnEmptyPoolRemembersTheSizeOfItsWorkers(t *testing.T) {
	w := newWorld(t, rules(0, 9))
	w.run(time.Hour)
	w.has(0)
	w.arrive(1, short)
	w.run(time.Hour)
	w.has(0)
	w.fail(false)
	w.arrive(35, short)
	w.run(step)
	w.has(4)
}

func TestATrickleOfBattlesDoesNotKeepThePoolLarge(t *testing.T) {
	w := surged(t, rules(1, 9))
	trickle := func(d time.Duration) {
		for ; d > 0; d -= 2 * step {
			w.arrive(1, short)
			w.run(2 * step)
		}
	}
	trickle(15 * time.Minute)
	w.has(4)
	trickle(6 * time.Minute)
	w.has(1)
}

func TestALoadThatSwingsStartsAndRemovesNothing(t *testing.T) {
	w := surged(t, rules(1, 9))
	for range 20 {
		w.run(12 * time.Minute)
		w.arrive(35, short)
	}
	if w.has(4); w.ids != 4 {
		t.Errorf("%d workers were started", w.ids)
	}
}

func TestBattlesThatNeverEndAreHandedOverAndStreamsAreNot(t *testing.T) {
	for streamed, want := range map[bool]int{false: 1, true: 4} {
		w := surged(t, rules(1, 9))
		for _, m := range w.machines {
			m.fights = []fight{{left: endless.left, streamed: streamed}}
		}
		w.run(2 * time.Hour)
		w.has(want)
	}
}

func TestTheWorkerThatStaysIsTheOneWithAViewer(t *testing.T) {
	for ordered, want := range map[bool]int{false: 1, true: 3} {
		r := rules(1, 9)
		r.Ordered = ordered
		w := surged(t, r)
		w.run(10 * time.Minute)
		third := w.machines[2]
		third.fights = []fight{{left: endless.left, streamed: true}}
		w.run(time.Hour)
		if w.has(want); !slices.Contains(w.machines, third) {
			t.Error("the streaming worker has gone")
		}
	}
}

func TestASurgeOpensClosedWorkersAgain(t *testing.T) {
	w := surged(t, rules(1, 9))
	w.stuck = true
	w.run(time.Hour)
	if w.wanted != 1 || Serving(w.listed()) != 1 {
		t.Fatalf("%d are wanted of %+v", w.wanted, w.listed())
	}
	w.arrive(25, short)
	if w.run(2 * step); len(w.waiting) > 0 || w.wanted != 3 {
		t.Errorf("%d battles wait, and %d are wanted of %+v", len(w.waiting), w.wanted, w.listed())
	}
}

func TestASuccessorShrinksOnTimeUnlessItKnowsNothing(t *testing.T) {
	for forget, want := range map[bool]int{false: 1, true: 4} {
		w := surged(t, rules(1, 9))
		w.run(10 * time.Minute)
		w.fail(forget)
		w.run(10 * time.Minute)
		w.has(want)
		w.run(10 * time.Minute)
		w.has(1)
	}
}

func TestAClockThatRanAheadDoesNotHoldThePool(t *testing.T) {
	w := surged(t, rules(1, 9))
	w.now = w.now.Add(-24 * time.Hour)
	w.fail(false)
	w.needs = nil
	w.run(20 * time.Minute)
	w.has(1)
}

func TestAWorkerThatTheDriverCannotRemoveStaysOpen(t *testing.T) {
	w := surged(t, rules(1, 9))
	w.machines[2].Fixed, w.machines[3].Fixed = true, true
	w.run(time.Hour)
	if w.has(2); !w.machines[0].Fixed || w.machines[0].Stance != Open || w.machines[1].Stance != Open {
		t.Errorf("got %+v", w.listed())
	}
}

// The world checks each round. A failure prints the seed that repeats it.
func TestAnyHistoryKeepsThePromisesAndEndsAtTheMinimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.IntRange(0, 3).Draw(t, "min")
		w := newWorld(t, Rules{
			Min: least, Max: rapid.IntRange(max(least, 1), 12).Draw(t, "max"), Ordered: rapid.Bool().Draw(t, "ordered"),
			Spare: rapid.IntRange(0, 25).Draw(t, "spare"), SparePercent: rapid.IntRange(0, 90).Draw(t, "percent"),
			IdleTimeout: step * time.Duration(rapid.IntRange(1, 30).Draw(t, "idle")),
		})
		steps := func(t *rapid.T, name string) time.Duration {
			return step * time.Duration(rapid.IntRange(1, 20).Draw(t, name))
		}
		toOne := func(change func(m *machine)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(w.machines) > 0 {
					change(w.machines[rapid.IntRange(0, len(w.machines)-1).Draw(t, "machine")])
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"": func(*rapid.T) { w.run(step) },
			"arrive": func(t *rapid.T) {
				w.arrive(rapid.IntRange(1, 40).Draw(t, "battles"), fight{steps(t, "length"), rapid.Bool().Draw(t, "streamed")})
			},
			"wait":     func(t *rapid.T) { w.run(steps(t, "for")) },
			"boot":     func(t *rapid.T) { w.bootTime = steps(t, "in") },
			"failover": func(t *rapid.T) { w.fail(rapid.Bool().Draw(t, "forget")) },
			"driver":   func(*rapid.T) { w.stuck = !w.stuck },
			"queue":    func(*rapid.T) { w.partial = !w.partial },
			"silence":  toOne(func(m *machine) { m.Silent = !m.Silent }),
			"drain":    toOne(func(m *machine) { m.Stance = Leaving }),
			"die":      toOne(func(m *machine) { w.machines = slices.DeleteFunc(w.machines, func(o *machine) bool { return o == m }) }),
		})

		w.stuck, w.partial, w.waiting = false, false, nil
		for _, m := range w.machines {
			m.Silent = false
		}
		w.run(150 * step)
		w.has(min(max(least, divideUp(w.rules.Spare, size)), w.rules.Max))
	})
}
