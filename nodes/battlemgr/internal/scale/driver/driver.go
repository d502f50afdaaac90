// Package driver starts and removes the workers of a pool.
//
// An order states the whole aim, so a driver may get it any number of times, and from any
// BattleMgr. A driver removes only workers that are Removable, and what has not begun to run.
package driver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// Driver gets one order at a time.
type Driver interface {
	Apply(ctx context.Context, o Order) (Outcome, error)
}

// Order is what a pool should become.
type Order struct {
	// Wanted workers should serve. With those that drain, there are to be no more than Max.
	Wanted, Max int
	Workers     []policy.Worker
	// Drained holds the ids of those that have been drained for good, and hold no actor.
	Drained map[string]bool
	// Shared holds the machines on which other pools have workers.
	Shared map[string]bool
}

// Outcome is how far an order has got.
type Outcome struct {
	// Drain holds the ids of workers that must never open again.
	Drain []string
	// Note says what holds the order up.
	Note string
	// Again asks for the next order even if it is the same.
	Again bool
	// Unproven means that an earlier failure may well come back.
	Unproven bool
}

const (
	firstPause = time.Second
	maxPause   = time.Minute
	// repeatEvery is how often an order that has been carried out is given again.
	repeatEvery = 30 * time.Second
)

// Pace says when a driver is called: at each change, now and then besides, and after a
// failure only once a pause has passed, which doubles. It reads no clock.
type Pace struct {
	// Failures counts those in a row, of which LastError is the last.
	Failures  int       `json:"failures"`
	LastError string    `json:"last_error"`
	NextTry   time.Time `json:"next_try"`

	done   string // the last order that needed no more calls
	doneAt time.Time
}

// Due tells whether the driver is to get this order now.
func (p *Pace) Due(o Order, now time.Time) bool {
	if p.NextTry.Sub(now) > maxPause { // by the clock of another BattleMgr
		p.NextTry = now.Add(maxPause)
	}
	return !now.Before(p.NextTry) && (p.done != o.gist() || now.Sub(p.doneAt) >= repeatEvery)
}

// Record takes what came of an order.
func (p *Pace) Record(o Order, outcome Outcome, err error, now time.Time) {
	switch {
	case err != nil:
		*p = Pace{Failures: p.Failures + 1, LastError: excerpt(err.Error(), 1000), NextTry: now.Add(min(firstPause<<min(p.Failures, 10), maxPause))}
	case outcome.Unproven:
		p.done = ""
	case outcome.Again:
		*p = Pace{}
	default:
		*p = Pace{done: o.gist(), doneAt: now}
	}
}

// gist changes with all that a driver acts on, and not with the load.
func (o Order) gist() string {
	var text strings.Builder
	fmt.Fprint(&text, o.Wanted)
	for _, w := range o.Workers {
		fmt.Fprintln(&text, w.ID, w.Stance, w.Removable(), o.Drained[w.ID], o.Shared[w.Machine])
	}
	return text.String()
}

// excerpt makes another program's words fit for one line of a log or a report.
func excerpt(text string, limit int) string {
	if text = strings.Join(strings.Fields(text), " "); len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
