package actorsys

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"
)

// strayGrace is how long Redis must have answered before a stray is looked for, so that
// a write that was given up on has arrived, if it ever will.
const strayGrace = time.Second

// strays are the actors that the directory may list on this node after their cells have
// gone. A sender removes such an entry, but most actors never get another.
type strays struct {
	silentAt time.Time // when Redis last failed the keeper, whose field this is

	mu    sync.Mutex // guards since
	since map[key]time.Time
}

func (st *strays) note(k key) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.since == nil {
		st.since = map[key]time.Time{}
	}
	st.since[k] = time.Now()
}

func (st *strays) all() map[key]time.Time {
	st.mu.Lock()
	defer st.mu.Unlock()
	return maps.Clone(st.since)
}

// forget keeps k if it has been noted again.
func (st *strays) forget(k key, since time.Time) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.since[k].Equal(since) {
		delete(st.since, k)
	}
	if len(st.since) == 0 {
		st.since = nil
	}
}

// noteEnding follows a registration of cells, which may have undone their release.
func (st *strays) noteEnding(cells []*cell) {
	for _, c := range cells {
		c.mu.Lock()
		ending := c.phase >= closed
		c.mu.Unlock()
		if ending {
			st.note(c.key())
		}
	}
}

// releaseStrays does as many as it can in one tick of the keeper.
func (s *System) releaseStrays() {
	began := time.Now()
	if began.Sub(s.strays.silentAt) < strayGrace {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, stepTimeout)
	defer cancel()
	for k, since := range s.strays.all() {
		if began.Sub(since) < strayGrace || s.cells.get(k) != nil {
			continue
		}
		entry, err := s.directory.Lookup(ctx, k.String())
		if err == nil && strings.HasPrefix(entry.Node, s.id+".") {
			// Cells are looked at after the entry is read: a later one claims another.
			if s.cells.get(k) != nil {
				continue
			}
			err = s.directory.Release(ctx, k.String(), entry)
		}
		if err != nil {
			return
		}
		if s.strays.forget(k, since); time.Since(began) > keeperTick {
			return
		}
	}
}
