// Package history is the record of a run: what each client asked and was told, and what
// was done to the cluster meanwhile. All of its times come from one clock.
package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"
)

// Kind says what an event was, and so which of its fields are set.
type Kind string

// What bots do.
const (
	Login    Kind = "login"    // Account, Player, Session
	Spend    Kind = "spend"    // Account, Player, ID; Session if there was only one meanwhile
	Append   Kind = "append"   // Object is the vault, ID the entry, Number its place, Value the entry before
	Touch    Kind = "touch"    // Object is the baton, Value its activation
	Burst    Kind = "burst"    // ID is the stream
	Say      Kind = "say"      // ID is the text
	Whisper  Kind = "whisper"  // Object is the direct chat, ID the text, Number the line's
	Party    Kind = "party"    // Players
	Ticket   Kind = "ticket"   // ID, Players, and the Battles that they were assigned
	Play     Kind = "play"     // Player, Object is the battle, Number the ticks seen, Value the result's Digest
	Seat     Kind = "seat"     // ID is the visit, Object the instance that answered it
	Received Kind = "received" // Numbers, as stream ID brought them in one generation of a link; Number is the first due, if known
)

// Operations lists those that ask something of the cluster.
var Operations = []Kind{Login, Spend, Append, Touch, Burst, Say, Whisper, Party, Ticket, Play, Seat}

// What the harness does.
const (
	Fault    Kind = "fault"    // ID is its kind, Object its target
	Recovery Kind = "recovery" // of the service Object, from the end of the faults; Value describes the machine's load
	Crash    Kind = "crash"    // the process Object ended badly by itself
)

// Event is one operation. If Err is set, it may or may not have taken effect.
type Event struct {
	Kind    Kind          `json:"kind"`
	Start   time.Duration `json:"start_ns"`
	End     time.Duration `json:"end_ns"`
	Account string        `json:"account,omitempty"`
	Player  string        `json:"player,omitempty"`
	Session string        `json:"session,omitempty"`
	Object  string        `json:"object,omitempty"`
	ID      string        `json:"id,omitempty"`
	Number  uint64        `json:"number,omitempty"`
	Value   string        `json:"value,omitempty"`
	Players []string      `json:"players,omitempty"`
	Battles []string      `json:"battles,omitempty"`
	Numbers []uint64      `json:"numbers,omitempty"`
	Err     string        `json:"error,omitempty"`
	// At is End by the wall clock, to find it in the nodes' logs.
	At time.Time `json:"at"`
}

// Log is safe for concurrent use.
type Log struct {
	born time.Time

	mu     sync.Mutex // guards events
	events Events
}

// New starts the clock.
func New() *Log { return &Log{born: time.Now()} }

// Now is the time since New.
func (l *Log) Now() time.Duration { return time.Since(l.born) }

// Add records an event that ends now, and returns err.
func (l *Log) Add(e Event, err error) error {
	if e.End, e.At = l.Now(), time.Now(); err != nil {
		e.Err = err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, e)
	return err
}

// Events returns all so far.
func (l *Log) Events() Events {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.events)
}

// Events are in the order of their ends.
type Events []Event

// Of returns those of these kinds.
func (events Events) Of(kinds ...Kind) Events {
	return events.where(func(e *Event) bool { return slices.Contains(kinds, e.Kind) })
}

// Succeeded returns those without an error.
func (events Events) Succeeded() Events {
	return events.where(func(e *Event) bool { return e.Err == "" })
}

func (events Events) where(holds func(*Event) bool) (found Events) {
	for i := range events {
		if holds(&events[i]) {
			found = append(found, events[i])
		}
	}
	return found
}

// Save writes a line of JSON for each.
func (events Events) Save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, e := range events {
		err = errors.Join(err, json.NewEncoder(w).Encode(e))
	}
	return errors.Join(err, w.Flush(), file.Close())
}
