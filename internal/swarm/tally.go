package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// tally collects what a run's bots report.
type tally struct {
	mu                 sync.Mutex // guards all
	counts             Report
	finished           map[string]bool      // by the id of every battle begun
	seen               map[string]upheavals // by battle id
	failures           map[string]*Failure
	login, match, join []time.Duration
}

type upheavals struct{ moves, restores int }

func newTally() *tally {
	return &tally{counts: Report{BattlesByWorker: map[string]int{}}, finished: map[string]bool{}, seen: map[string]upheavals{}, failures: map[string]*Failure{}}
}

// time adds d to one of the tally's own lists.
func (t *tally) time(list *[]time.Duration, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*list = append(*list, d)
}

// begin counts a battle, unless another bot has.
func (t *tally) begin(battle, worker string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.finished[battle]; !known {
		t.finished[battle] = false
		t.counts.BattlesByWorker[worker]++
	}
}

// finish counts a battle's result, unless another bot has.
// Of its moves and restores, it counts the most that any bot has seen.
func (t *tally) finish(battle string, r *musterv1.Result, moves, restores int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was := t.seen[battle]
	now := upheavals{max(was.moves, moves), max(was.restores, restores)}
	t.counts.Moves, t.counts.Restores = t.counts.Moves+now.moves-was.moves, t.counts.Restores+now.restores-was.restores
	if now != was {
		t.seen[battle] = now
	}
	if t.finished[battle] {
		return
	}
	t.finished[battle] = true
	if len(r.GetWinners()) > 0 {
		t.counts.Decided++
	}
	for _, standing := range r.GetStandings() {
		t.counts.Points += int(standing.GetScore())
	}
}

func (t *tally) arrive() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Journeys++
}

func (t *tally) fail(step string, err error) {
	name := "error" // a brain's own
	if errors.Is(err, context.Canceled) {
		name = "interrupted"
	} else if named, ok := errors.AsType[*musterv1.Error](err); ok {
		name = named.GetCode().Name()
	}
	cause := step + ": " + name
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failures[cause] == nil {
		t.failures[cause] = &Failure{Cause: cause, Example: err.Error()}
	}
	t.failures[cause].Count++
	t.counts.Failed++
}

func (t *tally) progress() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("%d battles begun, %d journeys, %d failed", len(t.finished), t.counts.Journeys, t.counts.Failed)
}

// report is the last call.
func (t *tally) report(took time.Duration) Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.counts
	r.Seconds = took.Round(time.Millisecond).Seconds()
	r.Login, r.Match, r.Join = summarize(t.login), summarize(t.match), summarize(t.join)
	r.Failures = []Failure{}
	for _, f := range t.failures {
		r.Failures = append(r.Failures, *f)
	}
	slices.SortFunc(r.Failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause))
	})
	return r
}

// summarize sorts times and takes percentiles by nearest rank.
func summarize(times []time.Duration) Latency {
	if len(times) == 0 {
		return Latency{}
	}
	slices.Sort(times)
	at := func(percent int) float64 {
		return float64(times[(len(times)*percent+99)/100-1].Microseconds()) / 1000
	}
	return Latency{P50: at(50), P99: at(99), Max: at(100)}
}
