package actorsys

import (
	"context"
	"slices"
	"time"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tidyTick = 500 * time.Millisecond
	// An unused route, and the location that it caches, lasts up to twice this.
	routeSweep = 30 * time.Second
)

// tidy looks at every actor now and then, so that no message pays for a clock.
func (s *System) tidy() {
	ticker := time.NewTicker(tidyTick)
	defer ticker.Stop()
	for swept := time.Now(); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		name, held := s.member.Lease()
		found := map[*hosted]census{}
		for _, c := range s.cells.all() {
			if held {
				c.resume(name)
			}
			sum, waiting := found[c.kind], c.inspect(now)
			found[c.kind] = census{sum.actors + 1, sum.mail + waiting, max(sum.deepest, waiting)}
		}
		for _, kind := range s.hosted {
			s.metrics.publish(kind, found[kind])
		}
		if now.Sub(swept) >= routeSweep {
			swept = now
			for _, r := range s.routes.all() {
				r.sweep()
			}
		}
	}
}

// inspect reports a stuck handler and puts an idle actor to sleep. It returns how
// much mail is waiting.
func (c *cell) inspect(now time.Time) int {
	c.mu.Lock()
	waiting, isActive := c.waiting, c.phase == active
	c.mu.Unlock()
	turns, current := c.turns.Load(), c.current.Load()
	switch still := now.Sub(c.seenAt); {
	case turns != c.seenTurns || c.seenAt.IsZero() || !isActive:
		c.seenTurns, c.seenAt, c.reported = turns, now, false
	case current != nil:
		if still >= stuckAfter && !c.reported {
			c.reported = true
			c.sys.metrics.stuck.WithLabelValues(c.kind.Name).Inc()
			c.sys.log.Warn("handler is stuck", "actor", c.key().String(), "message", current.Name, "for", still.Round(time.Second), "waiting", waiting)
		}
	case still >= c.kind.Idle && !slices.Contains(c.kind.awake, c.id):
		c.seenAt = now
		c.order(func() { c.sleep(turns) })
	}
	return waiting
}

// keepAwake activates the well-known actors that are nowhere. Every host of a kind
// does so, and the directory lets one win.
func (s *System) keepAwake() {
	ticker := time.NewTicker(tidyTick)
	defer ticker.Stop()
	for {
		for _, kind := range s.hosted {
			for _, id := range kind.awake {
				if s.draining.Load() || s.Ready() != nil || s.cells.get(key{kind.Name, id}) != nil {
					continue
				}
				ctx, cancel := context.WithTimeout(s.ctx, stepTimeout)
				if _, owner, err := s.lookUp(ctx, key{kind.Name, id}); err == nil && (owner == nil || owner.ID == s.id) {
					if _, err := s.resolve(ctx, kind.Kind, id, "", nodev1.Intent_INTENT_ACTIVATE); err != nil {
						s.log.Debug("cannot wake an actor yet", "actor", key{kind.Name, id}.String(), "error", err)
					}
				}
				cancel()
			}
		}
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
