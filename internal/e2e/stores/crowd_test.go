//go:build real

package stores

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/swarm"
	"github.com/muster/muster/internal/testenv"
)

// crowd is bots that play duel after duel until they are told to stop.
type crowd struct {
	stopping atomic.Bool
	playing  sync.WaitGroup

	mu       sync.Mutex // guards the rest
	journeys int
	battles  map[string]int // by worker
	failures []swarm.Failure
}

func (s *site) login(ctx context.Context) (string, error) {
	nodes, err := s.nodes(ctx)
	for _, n := range nodes {
		if n.Role == cluster.Login && n.State == cluster.Serving {
			return n.PublicAddr, nil
		}
	}
	return "", errors.Join(errors.New("no Login is serving"), err)
}

func (s *site) gather(t *testing.T) *crowd {
	game, err := spec.Assemble(arena.Game())
	check(t, err)
	brain, _ := swarm.BrainFor(game, "duel")
	c := &crowd{battles: map[string]int{}}
	t.Cleanup(c.playing.Wait)
	var login atomic.Pointer[string]
	find := func(ctx context.Context) (string, error) {
		addr, err := s.login(ctx)
		if err == nil {
			login.Store(&addr)
		}
		return addr, err
	}
	_, err = find(t.Context())
	check(t, err)
	for range testenv.Size(50) {
		c.playing.Go(func() {
			for !c.stopping.Load() && t.Context().Err() == nil {
				report := swarm.Run(t.Context(), swarm.Options{Addr: *login.Load(), Find: find, Players: 2, Mode: "duel", Brain: brain})
				c.mu.Lock()
				c.journeys, c.failures = c.journeys+report.Journeys, append(c.failures, report.Failures...)
				for worker, n := range report.BattlesByWorker {
					c.battles[worker] += n
				}
				c.mu.Unlock()
			}
		})
	}
	return c
}

// playOn waits for more journeys than can be under way now, with battles on this many workers.
func (c *crowd) playOn(t *testing.T, workers int) {
	t.Helper()
	c.mu.Lock()
	journeys, battles := c.journeys, maps.Clone(c.battles)
	c.mu.Unlock()
	testenv.Eventually(t, rig.Patience, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.failures) > 0 {
			t.Fatalf("journeys failed: %+v", c.failures)
		}
		busy := 0
		for worker, n := range c.battles {
			if n > battles[worker] {
				busy++
			}
		}
		if c.journeys <= journeys+2*testenv.Size(50) || busy < workers {
			return fmt.Errorf("%d more journeys, on %d workers", c.journeys-journeys, busy)
		}
		return nil
	})
}

// disperse lets the journeys under way end. None may have failed.
func (c *crowd) disperse(t *testing.T) {
	t.Helper()
	c.stopping.Store(true)
	c.playing.Wait()
	if t.Logf("%d journeys", c.journeys); len(c.failures) > 0 {
		t.Fatalf("journeys failed: %+v", c.failures)
	}
}
