package client

import (
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	// delayTicks is how far the picture is behind the deltas, so that there are two
	// states to blend even when one is lost.
	delayTicks   = 2
	keptVersions = 8
)

// clock estimates which tick's delta is arriving at a time.
type clock struct {
	period time.Duration
	tick   uint32    // the newest
	start  time.Time // when tick 0 would have arrived
	// interpolating says that the player is shown the delayed picture.
	interpolating bool
}

// observe lets an early delta move the clock more, since one can only be late.
func (c *clock) observe(tick uint32, now time.Time) {
	if tick <= c.tick {
		return
	}
	sample := now.Add(-time.Duration(tick) * c.period)
	switch off := sample.Sub(c.start); {
	case c.tick == 0:
		c.start = sample
	case off < 0:
		c.start = c.start.Add(off / 2)
	default:
		c.start = c.start.Add(off / 20)
	}
	c.tick = tick
}

// shown is the tick of the delayed picture, with its fraction.
func (c *clock) shown(now time.Time) float64 {
	if c.tick == 0 {
		return 0
	}
	return max(0, float64(now.Sub(c.start))/float64(c.period)-delayTicks)
}

// seenTick is what the player is looking at, for the server to judge a call by.
func (l *leg) seenTick() uint32 {
	if l.clock.interpolating {
		return uint32(math.Round(l.clock.shown(time.Now())))
	}
	return l.tick
}

func (e *entity) remember(v version) {
	if n := len(e.past); n > 0 && e.past[n-1].tick == v.tick {
		e.past = e.past[:n-1]
	} else if n == keptVersions {
		e.past = slices.Delete(e.past, 0, 1)
	}
	e.past = append(e.past, v)
}

// between returns the versions on either side of a tick, and how far it is from the first.
func (e *entity) between(tick float64) (from, to int, share float64) {
	to = slices.IndexFunc(e.past, func(v version) bool { return float64(v.tick) > tick })
	switch to {
	case -1:
		return len(e.past) - 1, len(e.past) - 1, 0
	case 0:
		return 0, 0, 0
	}
	// An entity that had been still began to move shortly before it was next sent.
	end := float64(e.past[to].tick)
	start := max(float64(e.past[to-1].tick), end-delayTicks)
	return to - 1, to, max(0, tick-start) / (end - start)
}

// Interpolated returns the entities of class T as they were two ticks ago, which
// moves smoothly with the time. blend makes a new state that lies a share, from 0 to 1,
// of the way between two. Calls made from then on are judged by this delayed picture.
func Interpolated[T proto.Message](b *Battle, blend func(from, to T, share float32) T) []Entity[T] {
	type span struct {
		to    T
		share float32
	}
	var (
		found []Entity[T]
		spans []span
	)
	b.mu.Lock()
	b.leg.clock.interpolating = true
	tick := b.leg.clock.shown(time.Now())
	for _, e := range ofClass[T](b.leg) {
		i, j, share := e.between(tick)
		from, fromOK := e.state(i).(T)
		if to, ok := e.state(j).(T); ok && fromOK {
			found, spans = append(found, Entity[T]{e.id, e.owner, from}), append(spans, span{to, float32(share)})
		}
	}
	b.mu.Unlock()
	for i, s := range spans {
		if s.share > 0 {
			found[i].State = blend(found[i].State, s.to, s.share)
		}
	}
	return found
}
