package host

import (
	"sync/atomic"
	"time"
)

// Cue lets one goroutine wait for the end of a battle's tick. A move that starts then has
// a whole period before anyone misses the next. The zero value is ready for use.
type Cue struct{ waiter atomic.Pointer[waiter] }

type waiter struct {
	battle string
	ticked chan struct{}
}

// Await returns after the battle's next tick, or after limit.
func (c *Cue) Await(battle string, limit time.Duration) {
	w := &waiter{battle, make(chan struct{})}
	c.waiter.Store(w)
	select {
	case <-w.ticked:
	case <-time.After(limit):
		c.waiter.Store(nil)
	}
}

func (c *Cue) ticked(battle string) {
	if w := c.waiter.Load(); w != nil && w.battle == battle && c.waiter.CompareAndSwap(w, nil) {
		close(w.ticked)
	}
}
