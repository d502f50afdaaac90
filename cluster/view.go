package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// view is one immutable reading of the registry.
type view struct {
	records map[string]record // by name
	nodes   []Entry
}

// Nodes returns the last known entries, the node's own among them, sorted by role
// and then ID. The slice is shared: do not change it.
func (m *Member) Nodes() []Entry { return m.view.Load().nodes }

// Lookup returns the last known entry of this name.
func (m *Member) Lookup(name string) (Entry, bool) {
	r, ok := m.view.Load().records[name]
	return r.Entry, ok
}

// Names asks the registry for the names of all entries, sorted. A name is missing
// only if it was absent at some moment during the call. Lookup then knows every
// name returned, until it goes.
func (m *Member) Names(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, m.SessionTimeout())
	defer cancel()
	if err := m.viewer.refresh(ctx, true); err != nil {
		return nil, fmt.Errorf("list the cluster's nodes: %w", err)
	}
	return slices.Sorted(maps.Keys(m.view.Load().records)), nil
}

// Refresh reads every entry now. It is for a member that is no manager and must pick.
func (m *Member) Refresh(ctx context.Context) error {
	m.viewer.invalidateAll()
	_, err := m.Names(ctx)
	return err
}

// refreshInterval spaces the readings of every entry. Each node reads at most five a second this way.
func refreshInterval(nodes int) time.Duration {
	return max(5*time.Second, time.Duration(nodes)*time.Second/5)
}

// viewer keeps a member's view current.
type viewer struct {
	m    *Member
	wake signal

	// turn admits one refresh at a time, so that the view never goes back. It guards
	// the two fields after it; syncsBegun may also be read without it.
	turn       chan struct{}
	syncsBegun atomic.Uint64
	lastSynced uint64 // the number of the last synced refresh that succeeded

	mu       sync.Mutex // guards the fields below
	stale    map[string]bool
	allStale bool
}

func newViewer(m *Member) *viewer {
	return &viewer{m: m, wake: make(signal, 1), turn: make(chan struct{}, 1), stale: map[string]bool{}}
}

func (v *viewer) invalidate(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stale[name] = true
	v.wake.raise()
}

func (v *viewer) invalidateAll() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.allStale = true
	v.wake.raise()
}

func (v *viewer) run(ctx context.Context) {
	due := time.Now().Add(refreshInterval(len(v.m.Nodes())))
	for v.wake.wait(ctx, time.Until(due)) {
		if now := time.Now(); !now.Before(due) {
			due = now.Add(refreshInterval(len(v.m.Nodes())))
			v.invalidateAll()
			continue
		}
		// The keeper logs an outage. After a failure everything is stale, which wakes this loop again.
		if v.refresh(ctx, false) != nil {
			sleep(ctx, retryPause)
		}
	}
}

// refresh reads the names, and the entries that are new or stale. If synced, the
// view afterwards holds every change that was made before the call.
func (v *viewer) refresh(ctx context.Context, synced bool) error {
	begun := v.syncsBegun.Load()
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	}
	if synced && v.lastSynced > begun {
		return nil // one that began while this one waited has done the work
	}

	v.mu.Lock()
	// A new session may be on a server that lags behind the view.
	synced = synced || v.allStale
	var known map[string]record
	if !v.allStale {
		known = maps.Clone(v.m.view.Load().records)
		maps.DeleteFunc(known, func(name string, _ record) bool { return v.stale[name] })
	}
	v.allStale = false
	clear(v.stale)
	v.mu.Unlock()

	err := v.m.use(ctx, func(ctx context.Context, s Session) error {
		if synced {
			v.syncsBegun.Add(1)
			if err := s.Sync(ctx); err != nil {
				return err
			}
		}
		records, err := readRecords(ctx, s, known)
		if err == nil {
			v.publish(records)
		}
		return err
	})
	if err != nil {
		v.invalidateAll()
	} else if synced {
		v.lastSynced = v.syncsBegun.Load()
	}
	return err
}

func (v *viewer) publish(records map[string]record) {
	m, next := v.m, &view{records: records, nodes: sortedEntries(records)}
	m.mu.Lock()
	defer m.mu.Unlock()
	last := m.view.Swap(next)
	m.picker.observe(records)
	if !maps.EqualFunc(last.records, records, func(record, record) bool { return true }) {
		m.announceLocked()
	}
}
