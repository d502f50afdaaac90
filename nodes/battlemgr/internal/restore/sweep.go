package restore

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/kinds"
)

const (
	// sweepAfter gives a worker that was only cut off the time to return. It also spaces
	// the sweeps, of which each reads the whole directory.
	sweepAfter   = 10 * time.Second
	sweepTimeout = time.Minute
)

// keepSwept sweeps after a worker has gone, and after this BattleMgr has taken charge.
func (r *restorer) keepSwept(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var known []string // the workers, while it is in charge
	for due := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !r.inCharge() {
			known, due = nil, time.Time{}
			continue
		}
		workers := r.workers()
		if due.IsZero() && (known == nil || slices.ContainsFunc(known, func(id string) bool { return !slices.Contains(workers, id) })) {
			due = time.Now().Add(sweepAfter)
		}
		if known = workers; due.IsZero() || time.Now().Before(due) {
			continue
		}
		if due = (time.Time{}); !r.sweep(ctx) {
			due = time.Now().Add(sweepAfter)
		}
	}
}

// workers never returns nil.
func (r *restorer) workers() []string {
	ids := []string{}
	for _, e := range r.Member.Nodes() {
		if e.Role == cluster.Battle {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// sweep takes the battles that nobody will restore out of the directory: the streamed ones,
// and those that began or ended just as their worker died. While one is listed, its players
// are told to wait for it. sweep is false if it has to be repeated.
func (r *restorer) sweep(ctx context.Context) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	done = true
	dead := map[string]bool{}
	err := r.Directory.Sweep(ctx, kinds.Battle.Spec.Name+"/", func(name string) bool {
		id, _, _ := strings.Cut(name, ".")
		if _, listed := r.Member.Lookup(name); listed {
			return false
		}
		if _, judged := dead[id]; !judged {
			names, err := r.Member.Names(ctx) // the view may not have a new worker yet
			if dead[id] = false; err == nil && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, id+".") }) {
				return false
			}
			if err == nil {
				orphans, err := checkpoint.Orphans(ctx, r.Directory, id)
				dead[id] = err == nil && len(orphans) == 0
			}
			done = done && dead[id]
		}
		return dead[id]
	})
	return done && err == nil
}
