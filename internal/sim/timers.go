package sim

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/proto"
)

type timer struct {
	id      uint64
	due     uint64 // a tick
	message proto.Message
}

type timers struct {
	lastID uint64
	// queue is in order of due tick, then of id.
	queue []timer
}

func (t *timers) pop(tick uint64) (proto.Message, bool) {
	if len(t.queue) == 0 || t.queue[0].due > tick {
		return nil, false
	}
	m := t.queue[0].message
	t.queue[0] = timer{}
	t.queue = t.queue[1:]
	return m, true
}

// After sets a timer that carries a copy of m, and returns its id. The delay is
// rounded up to whole ticks, and is at least one.
func (b *Battle) After(delay time.Duration, m proto.Message) uint64 {
	if b.mode.Timers[proto.MessageName(m)] == nil {
		panic(fmt.Sprintf("mode %s has no OnTimer for %T", b.mode.Name, m))
	}
	t := &b.timers
	if len(t.queue) >= MaxTimers {
		panic(fmt.Sprintf("more than %d timers", MaxTimers))
	}
	// Seconds and the rest apart, so that no delay overflows.
	rate := time.Duration(b.mode.TickRate)
	ticks := delay/time.Second*rate + (delay%time.Second*rate+time.Second-1)/time.Second //nolint:durationcheck // rate is a count.
	due := uint64(b.tick) + uint64(max(ticks, 1))

	t.lastID++
	at := sort.Search(len(t.queue), func(i int) bool { return t.queue[i].due > due })
	t.queue = slices.Insert(t.queue, at, timer{t.lastID, due, proto.Clone(m)})
	return t.lastID
}

// Cancel drops a timer, if it has not fired.
func (b *Battle) Cancel(id uint64) {
	b.timers.queue = slices.DeleteFunc(b.timers.queue, func(t timer) bool { return t.id == id })
}

// Elapsed is the game time since the battle began: its ticks so far.
func (b *Battle) Elapsed() time.Duration {
	return time.Duration(int64(b.tick) * int64(time.Second) / int64(b.mode.TickRate))
}

// TimeLimit is this battle's, or zero for none.
func (b *Battle) TimeLimit() time.Duration { return b.limit }
