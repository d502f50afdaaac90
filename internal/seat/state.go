// Package seat holds the `stream` settings and the state machine of one app's
// instances and their seats. The Pools of one worker share a Machine; when one of
// them gives a share back, the others need an Advance.
//
// A Pool does no I/O and reads no clock. Its owner reports events with the time,
// carries out Actions in order after each one, and calls Advance at Deadline.
// An event first applies every deadline up to its time, so a late timer changes
// no outcome: a viewer who arrives at or after the deadline is refused.
package seat

import musterv1 "github.com/muster/muster/proto/muster/v1"

// State is what the instance in a slot is doing.
type State int

// The six states of an instance, and Cold for a slot without one.
const (
	Cold       State = iota
	Starting         // launched or dialled in, and not yet ready; it may be reserved already
	Idle             // ready and unreserved
	Connecting       // ready and reserved; no viewer has come
	Active           // a viewer has come, and some seat is still held
	Draining         // used, and told to stop; the slot may be reserved for its successor
	Unhealthy        // failed; the slot takes nobody until its back-off has passed
)

var stateNames = [...]string{"cold", "starting", "idle", "connecting", "active", "draining", "unhealthy"}

// String returns the name in lower case.
func (s State) String() string { return stateNames[s] }

// ID names a seat within its Pool. It is never used twice.
type ID uint64

// Verb is what an Action asks for.
type Verb int

const (
	// Start launches a process in the slot. Exited must follow, even if the launch fails.
	Start Verb = iota + 1
	// Stop ends the slot's process and signalling. It comes once for each Start or
	// Arrive, also when the process has already gone.
	Stop
	// Evict says that a seat is held no longer. Its socket, if any, is to be closed.
	Evict
	// Release says that the last seat of the slot's reservation has gone.
	Release
	// Warn says that the slot's viewers have been idle for long; see Pool.Ends.
	Warn
)

// Action is work for the Pool's owner.
type Action struct {
	Verb Verb
	Slot int
	// Share and Args, which follow the command's own, are set with Start.
	Share Share
	Args  []string
	// Seat is set with Evict.
	Seat ID
	// Reason is set with Evict, and with the Stop of an instance that failed.
	Reason *musterv1.Error
}
