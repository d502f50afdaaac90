package admin

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
)

const (
	sampleEvery = 5 * time.Second
	// An hour of each role, and five minutes of each node.
	roleSamples = 720
	nodeSamples = 60
)

// history is the load that one BattleMgr has seen since it started. Every series ends with
// the latest sample.
type history struct {
	mu    sync.Mutex // guards the fields
	until time.Time
	roles map[cluster.Role]roleSeries
	nodes map[string][]int
}

// roleSeries has the ability of all of a role's nodes, and the capacity of those that serve.
type roleSeries struct {
	Ability  []int `json:"ability"`
	Capacity []int `json:"capacity"`
}

// keepHistory samples what list returns until ctx ends.
func keepHistory(ctx context.Context, list func() []cluster.Entry) *history {
	h := &history{}
	h.add(time.Now(), list())
	go func() {
		ticker := time.NewTicker(sampleEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				h.add(now, list())
			}
		}
	}()
	return h
}

// add replaces the maps and the series, so that a reader may keep the old ones.
func (h *history) add(now time.Time, entries []cluster.Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	extend := func(series []int, sample, limit int) []int {
		return slices.Concat(series[max(0, len(series)+1-limit):], []int{sample})
	}
	ability, capacity := map[cluster.Role]int{}, map[cluster.Role]int{}
	roles, nodes := map[cluster.Role]roleSeries{}, map[string][]int{}
	for _, e := range entries {
		nodes[e.ID] = extend(h.nodes[e.ID], e.Ability, nodeSamples)
		if ability[e.Role] += e.Ability; e.State == cluster.Serving {
			capacity[e.Role] += e.Capacity
		}
	}
	for _, role := range cluster.Roles() {
		was := h.roles[role]
		roles[role] = roleSeries{extend(was.Ability, ability[role], roleSamples), extend(was.Capacity, capacity[role], roleSamples)}
	}
	h.until, h.roles, h.nodes = now, roles, nodes
}

func (h *history) serve(w http.ResponseWriter, _ *http.Request) {
	h.mu.Lock()
	answer := map[string]any{"every_ms": sampleEvery.Milliseconds(), "until": h.until.UTC(), "roles": h.roles, "nodes": h.nodes}
	h.mu.Unlock()
	writeJSON(w, answer)
}
