package swarm

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Report is what a run achieved.
type Report struct {
	// Journeys counts those completed; Failed, those that were not.
	Journeys int `json:"journeys"`
	Failed   int `json:"failed"`
	// BattlesByWorker counts each battle once, by the id of the node where it began.
	BattlesByWorker map[string]int `json:"battles_by_worker"`
	// Moves and Restores count how often a finished battle went to another worker:
	// from one that drained, and from one that died.
	Moves    int `json:"moves"`
	Restores int `json:"restores"`
	// Decided counts the battles whose result names a winner.
	Decided int `json:"decided"`
	// Points is the sum of all scores in the battles' results.
	Points  int     `json:"points"`
	Seconds float64 `json:"seconds"`
	// Login runs from dialling Login to the Lobby's Welcome, Match from queueing
	// to the assignment, and Join from there to the battle's Joined.
	Login Latency `json:"login_ms"`
	Match Latency `json:"match_ms"`
	Join  Latency `json:"join_ms"`
	// Failures has the commonest cause first.
	Failures []Failure `json:"failures"`
}

// Latency is in milliseconds.
type Latency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// Failure counts the journeys that failed for one cause.
type Failure struct {
	// Cause is the step and the error's code, such as "login: full".
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// Example is the first such error.
	Example string `json:"example"`
}

// WriteText writes the report for people.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	battles := 0
	for _, n := range r.BattlesByWorker {
		battles += n
	}
	fmt.Fprintf(&text, "%d journeys, %d failed, in %.1f s\n", r.Journeys, r.Failed, r.Seconds)
	fmt.Fprintf(&text, "%d battles, %d with a winner, %d points, %d moves, %d restores\n", battles, r.Decided, r.Points, r.Moves, r.Restores)
	for _, worker := range slices.Sorted(maps.Keys(r.BattlesByWorker)) {
		fmt.Fprintf(&text, "  %s  %d\n", worker, r.BattlesByWorker[worker])
	}
	fmt.Fprintf(&text, "%-5s %10s %10s %10s\n", "ms", "p50", "p99", "max")
	row := func(name string, l Latency) {
		fmt.Fprintf(&text, "%-5s %10.1f %10.1f %10.1f\n", name, l.P50, l.P99, l.Max)
	}
	row("login", r.Login)
	row("match", r.Match)
	row("join", r.Join)
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "%d failed at %s\n  %s\n", f.Count, f.Cause, f.Example)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
