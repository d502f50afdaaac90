package policy

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Stance is how far a worker is on its way out. The values are those of node.v1.Stance.
type Stance int

// The stances. Only Leaving cannot be undone.
const (
	Open    Stance = iota + 1
	Standby        // gets a battle only when the open ones are full
	Closed         // is empty and takes nothing
	Leaving        // is being drained for good
)

// Worker is one listed worker of a pool.
type Worker struct {
	// Machine names its pod or host.
	ID, Machine string
	Stance      Stance
	// Battles counts streamed ones too, and Streams the machines that have viewers.
	Battles, Streams int
	// Idle is for how long it has been empty. Quiet is the time since it last took a
	// battle, changed its stance or handed battles over.
	Idle, Quiet time.Duration
	HandingOver bool
	// Silent means that it has not answered. It counts as busy, and keeps its stance.
	Silent bool
	// Fixed means that the driver could never remove it. It stays open.
	Fixed bool
}

// Serves tells whether the worker takes battles.
func (w Worker) Serves() bool { return w.Stance == Open || w.Stance == Standby }

// Busy tells whether anyone may be playing on the worker.
func (w Worker) Busy() bool { return w.Silent || w.Battles > 0 || w.Streams > 0 }

// Removable tells whether the worker is empty and will stay so.
func (w Worker) Removable() bool { return !w.Serves() && !w.Busy() && !w.Fixed }

// Serving counts the workers that take battles.
func Serving(workers []Worker) (n int) {
	for _, w := range workers {
		if w.Serves() {
			n++
		}
	}
	return n
}

// Ordinal returns the number that ends a name such as "battle-12", or -1.
func Ordinal(machine string) int {
	n, err := strconv.Atoi(machine[strings.LastIndexByte(machine, '-')+1:])
	if err != nil {
		return -1
	}
	return n
}

func byOrdinal(a, b Worker) int {
	return cmp.Or(cmp.Compare(Ordinal(a.Machine), Ordinal(b.Machine)), cmp.Compare(a.ID, b.ID))
}

// byWorth puts first the workers that it would take longest to be rid of. Among the busy
// and among the empty, the present stance comes before the load, so that ranks hold still.
func byWorth(a, b Worker) int {
	first := func(a, b bool) int {
		if a == b {
			return 0
		} else if a {
			return -1
		}
		return 1
	}
	return cmp.Or(
		first(a.Fixed, b.Fixed), first(a.Busy(), b.Busy()), cmp.Compare(a.Stance, b.Stance),
		cmp.Compare(b.Streams, a.Streams), cmp.Compare(b.Battles, a.Battles), cmp.Compare(a.Idle, b.Idle), cmp.Compare(a.ID, b.ID),
	)
}
