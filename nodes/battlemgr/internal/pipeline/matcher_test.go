package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/spec"
)

// bench has the tickets a to f, for a mode of two teams of one.
type bench struct {
	*Matcher
	t      *testing.T
	mu     sync.Mutex
	faults []string
}

func newBench(t *testing.T, evaluator match.EvaluatorFunc, functions ...match.Func) *bench {
	b := &bench{t: t}
	o := Options{Mode: "duel", Teams: []int{1, 1}, Evaluator: evaluator, Timeout: time.Second, Fault: func(function, fault string, _ error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.faults = append(b.faults, function+" "+fault)
	}}
	for i, f := range functions {
		o.Functions = append(o.Functions, spec.MatchHook[match.Func]{Name: fmt.Sprint("f", i), Func: f})
	}
	b.Matcher = New(o)
	return b
}

// want runs a round, whose matches must be these pairs and whose faults these.
func (b *bench) want(pairs, faults string, battles ...*rules.Battle) {
	b.t.Helper()
	engine, err := rules.Compile(rules.Rules{}, b.Teams)
	if err != nil {
		b.t.Fatal(err)
	}
	pool := rules.Pool{Now: time.Now(), Regions: []string{"eu"}}
	for i, id := range strings.Split("fedcba", "") {
		since := pool.Now.Add(-time.Duration(i) * time.Second)
		pool.Tickets = append(pool.Tickets, &rules.Ticket{ID: id, Since: since, Players: []rules.Player{{ID: id, Rating: float64(100 * (i / 2))}}})
	}
	b.faults = nil
	var got []string
	for _, m := range b.Round(b.t.Context(), engine, pool, battles) {
		var ids []string
		for _, p := range m.Places {
			ids = append(ids, p.Player)
		}
		slices.Sort(ids)
		got = append(got, strings.Join(ids, ""))
	}
	slices.Sort(got)
	slices.Sort(b.faults)
	if strings.Join(got, " ") != pairs || strings.Join(b.faults, ", ") != faults {
		b.t.Errorf("got %q with the faults %q, want %q with %q", got, b.faults, pairs, faults)
	}
}

func pair(r *match.Round, ids string, score float64) match.Proposal {
	p := match.Proposal{Score: score}
	for _, id := range ids {
		p.Teams = append(p.Teams, r.Pool(func(t *match.Ticket) bool { return t.ID == string(id) }))
	}
	return p
}

func proposing(scores map[string]float64) match.Func {
	return func(_ context.Context, r *match.Round) (proposals []match.Proposal, _ error) {
		for ids, score := range scores {
			proposals = append(proposals, pair(r, ids, score))
		}
		return proposals, nil
	}
}

func TestTheBestScoringProposalsThatShareNoTicketAreKept(t *testing.T) {
	newBench(t, nil, proposing(map[string]float64{"ab": 1, "cd": 3}), proposing(map[string]float64{"bc": 2, "de": 5, "af": -1})).want("af bc de", "")
	newBench(t, nil, match.ByRules).want("ab cd ef", "")
	newBench(t, nil, match.ByRules, proposing(map[string]float64{"ac": 1})).want("ac ef", "")
}

func TestFunctionsGetTheLongestWaitingFirstAfterRunningBattlesHaveChosen(t *testing.T) {
	firstTwo := func(_ context.Context, r *match.Round) ([]match.Proposal, error) {
		return []match.Proposal{{Teams: [][]*match.Ticket{r.Tickets[:1], r.Tickets[1:2]}}}, nil
	}
	newBench(t, nil, firstTwo).want("ab", "")
	present := rules.Present{Player: rules.Player{ID: "x", Rating: 200, Blocks: strings.Split("bcdef", "")}}
	newBench(t, nil, firstTwo).want("a bc", "", &rules.Battle{ID: "running", Present: []rules.Present{present}})
}

func TestAFunctionThatHangsPanicsOrFailsCostsOnlyItsOwnProposals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		b := newBench(t, nil,
			proposing(map[string]float64{"ab": 1}),
			func(_ context.Context, r *match.Round) ([]match.Proposal, error) {
				<-release
				return []match.Proposal{pair(r, "ef", 9)}, nil
			},
			func(context.Context, *match.Round) ([]match.Proposal, error) { panic("oops") },
			func(_ context.Context, r *match.Round) ([]match.Proposal, error) {
				clear(r.Tickets)
				return []match.Proposal{{}}, errors.New("no")
			},
			func(context.Context, *match.Round) ([]match.Proposal, error) { runtime.Goexit(); return nil, nil },
		)
		began := time.Now()
		for range maxStuck {
			b.want("ab", "f1 timeout, f2 panic, f3 error, f4 error")
		}
		if b.want("ab", "f1 stuck, f2 panic, f3 error, f4 error"); time.Since(began) != maxStuck*time.Second {
			t.Errorf("the rounds took %v", time.Since(began))
		}
		close(release)
		synctest.Wait()
		b.want("ab ef", "f2 panic, f3 error, f4 error")
	})
}

func TestEachBadProposalIsRefusedAlone(t *testing.T) {
	for name, spoil := range map[string]func(*match.Proposal){
		"empty":         func(p *match.Proposal) { p.Teams = nil },
		"NaN":           func(p *match.Proposal) { p.Score = math.NaN() },
		"a third team":  func(p *match.Proposal) { p.Teams = append(p.Teams, nil) },
		"a full team":   func(p *match.Proposal) { p.Teams = [][]*match.Ticket{slices.Concat(p.Teams...)} },
		"twice":         func(p *match.Proposal) { p.Teams[1] = p.Teams[0] },
		"nil":           func(p *match.Proposal) { p.Teams[1][0] = nil },
		"a stranger":    func(p *match.Proposal) { p.Teams[1][0] = &match.Ticket{ID: "z"} },
		"a region":      func(p *match.Proposal) { p.Region = "mars" },
		"a broken role": func(p *match.Proposal) { p.Roles = map[string]string{"a": "\xff"} },
		"a long value":  func(p *match.Proposal) { p.Shared = map[string]string{"map": strings.Repeat("x", rules.MaxText+1)} },
	} {
		t.Run(name, func(t *testing.T) {
			newBench(t, nil, func(_ context.Context, r *match.Round) ([]match.Proposal, error) {
				bad, good := pair(r, "ab", 2), pair(r, "bc", 1)
				good.Region = "eu"
				spoil(&bad)
				return []match.Proposal{bad, good}, nil
			}).want("bc", "f0 refused")
		})
	}
	newBench(t, nil, func(context.Context, *match.Round) ([]match.Proposal, error) {
		return make([]match.Proposal, MaxProposals+1), nil
	}).want("", "f0 refused")
}

func TestAGamesEvaluatorChoosesAndTheDefaultStandsInForABrokenOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		functions := []match.Func{proposing(map[string]float64{"ab": 3}), proposing(map[string]float64{"bc": 2, "cd": 1})}
		newBench(t, func(_ context.Context, all []match.Proposal) ([]match.Proposal, error) {
			return slices.DeleteFunc(all, func(p match.Proposal) bool { return p.Function == "f0" }), nil
		}, functions...).want("bc", "")
		newBench(t, func(_ context.Context, all []match.Proposal) ([]match.Proposal, error) {
			clear(all[0].Teams)
			panic("oops")
		}, functions...).want("ab cd", "evaluator panic")
		newBench(t, func(ctx context.Context, _ []match.Proposal) ([]match.Proposal, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}, functions...).want("ab cd", "evaluator timeout")
	})
}
