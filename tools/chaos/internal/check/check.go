// Package check judges a run, from its history and from what the cluster holds afterwards.
// It does no I/O. An operation that failed may or may not have taken effect, and every
// check allows both.
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/tools/chaos/internal/history"
)

// The checks, by the promise that each guards.
const (
	Writes    = "writes"
	OneWriter = "one_writer"
	Order     = "order"
	Sessions  = "sessions"
	Tickets   = "tickets"
	Results   = "results"
	Rewards   = "rewards"
	Seats     = "seats"
	Recovery  = "recovery"
	Leftovers = "leftovers"
	Crashes   = "crashes"
	Growth    = "growth"
)

// Violation is one broken promise.
type Violation struct {
	Check  string `json:"check"`
	Detail string `json:"detail"`
}

type verdict []Violation

func (v *verdict) add(check, format string, args ...any) {
	*v = append(*v, Violation{check, fmt.Sprintf(format, args...)})
}

func (v verdict) sorted() []Violation {
	slices.SortFunc(v, func(a, b Violation) int { return strings.Compare(a.Check+a.Detail, b.Check+b.Detail) })
	return slices.Compact(v)
}

// History checks what clients saw against itself and against the databases. Service must
// have been back within deadline of the end of each storm.
func History(events history.Events, stored *Stored, deadline time.Duration) []Violation {
	var v verdict
	v.spends(events, stored)
	v.vaults(events, stored)
	v.lines(events, stored)
	v.batons(events)
	v.order(events)
	v.sessions(events)
	v.tickets(events, stored)
	v.results(events, stored)
	v.rewards(stored)
	v.seats(events)
	for _, e := range events.Of(history.Recovery) {
		if took := e.End - e.Start; e.Err != "" || took > deadline {
			v.add(Recovery, "after the faults that ended at %v, %s took %v, and %v is allowed (%s) %s", at(e.Start), e.Object, at(took), deadline, e.Value, e.Err)
		}
	}
	for _, e := range events.Of(history.Crash) {
		v.add(Crashes, "%s, at %v: %s", e.Object, at(e.End), e.Err)
	}
	return v.sorted()
}

func at(d time.Duration) time.Duration { return d.Round(time.Millisecond) }

func groupBy(events history.Events, key func(history.Event) string) map[string]history.Events {
	groups := map[string]history.Events{}
	for _, e := range events {
		if k := key(e); k != "" {
			groups[k] = append(groups[k], e)
		}
	}
	return groups
}

func object(e history.Event) string { return e.Object }

func (v *verdict) order(events history.Events) {
	for _, e := range events.Of(history.Received) {
		due := e.Number
		for i, number := range e.Numbers {
			if number != due && (i > 0 || due != 0) {
				v.add(Order, "%s got %d where %d was due, in the %s from %s", e.Player, number, due, e.ID, e.Object)
				break
			}
			due = number + 1
		}
	}
}

// seats rests on the app's settings: an instance has one seat, and serves one viewer in its life.
func (v *verdict) seats(events history.Events) {
	for instance, visits := range groupBy(events.Of(history.Seat).Succeeded(), object) {
		if len(visits) > 1 {
			v.add(Seats, "instance %s answered %s at %v and %s at %v", instance, visits[0].ID, at(visits[0].End), visits[1].ID, at(visits[1].End))
		}
	}
}
