package queue

import (
	"slices"
	"time"
)

// An estimate goes by this many of the latest waits.
const recentWaits = 31

// estimator knows how long tickets have lately waited for their battles.
type estimator struct {
	all    waits
	bySize map[int]*waits // of the party
}

type waits struct {
	latest []time.Duration
	median time.Duration
}

func (w *waits) add(waited time.Duration) {
	w.latest = append(w.latest[max(0, len(w.latest)-recentWaits+1):], waited)
	w.median = slices.Sorted(slices.Values(w.latest))[len(w.latest)/2]
}

func (e *estimator) add(t *ticket, waited time.Duration) {
	size := len(t.rules.Players)
	if e.bySize == nil {
		e.bySize = map[int]*waits{}
	}
	if e.bySize[size] == nil {
		e.bySize[size] = new(waits)
	}
	waited = max(waited, time.Millisecond) // zero stands for no estimate
	e.bySize[size].add(waited)
	e.all.add(waited)
}

// of returns the median wait of tickets of t's size, or else of all, or else zero.
func (e *estimator) of(t *ticket) time.Duration {
	if w := e.bySize[len(t.rules.Players)]; w != nil {
		return w.median
	}
	return e.all.median
}

// differs reports whether an estimate is news to one who was told another.
func differs(estimate, told time.Duration) bool {
	return (estimate - told).Abs() > max(time.Second, told/4)
}
