// Package memory is a cluster registry inside one process, for `muster dev` and
// for tests. It passes the same contract tests as ZooKeeper, starts no goroutine,
// and works inside a synctest bubble.
//
// Calls take effect at once and in one order. A session ends only through Close
// or through one of the faults that a test injects by node ID.
package memory

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
)

// Registry implements cluster.Registry.
type Registry struct {
	timeout time.Duration

	mu         sync.Mutex // guards the fields below, and those of every session
	sessions   map[*session]bool
	entries    map[string]entry
	generation uint64
	published  map[string][]byte
	cut        map[string]bool // by node ID
	changed    chan struct{}   // closed when a call that waits may be able to go on
}

type entry struct {
	owner *session
	data  []byte
}

// New returns an empty registry. It panics unless sessionTimeout is positive.
func New(sessionTimeout time.Duration) *Registry {
	if sessionTimeout <= 0 {
		panic("memory: the session timeout must be positive")
	}
	return &Registry{
		timeout:   sessionTimeout,
		sessions:  map[*session]bool{},
		entries:   map[string]entry{},
		published: map[string][]byte{},
		cut:       map[string]bool{},
		changed:   make(chan struct{}),
	}
}

// Open implements cluster.Registry.
func (r *Registry) Open(ctx context.Context, c cluster.Client) (cluster.Session, error) {
	s := &session{r: r, client: c}
	if err := s.do(ctx, func() error { r.sessions[s] = true; return nil }); err != nil {
		return nil, err
	}
	return s, nil
}

// Expire ends a node's sessions now. The node learns of it before any other does,
// unless it is cut off; in that case its lease may outlast its entry.
func (r *Registry) Expire(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.sessions {
		if s.client.ID == id {
			s.notify(cluster.Event{Kind: cluster.Expired})
			r.end(s)
		}
	}
}

// Cut parts a node from the registry until Heal. Its calls wait, and its sessions
// expire after one session timeout without its being told.
func (r *Registry) Cut(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut[id] {
		return
	}
	for s := range r.sessions {
		if s.client.ID != id {
			continue
		}
		s.notify(cluster.Event{Kind: cluster.Disconnected})
		var expiry *time.Timer
		expiry = time.AfterFunc(r.timeout, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if s.expiry == expiry {
				r.end(s)
			}
		})
		s.expiry = expiry
	}
	r.cut[id] = true
}

// Heal undoes Cut.
func (r *Registry) Heal(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.cut[id] {
		return
	}
	delete(r.cut, id)
	for s := range r.sessions {
		if s.client.ID != id {
			continue
		}
		s.expiry.Stop()
		s.expiry = nil
		if s.closed {
			r.end(s)
		}
		s.notify(cluster.Event{Kind: cluster.Reconnected})
	}
	r.wake()
}

// Wipe forgets everything, like a ZooKeeper server that has lost its data. The
// sessions that were open are neither answered again nor told that they have ended.
func (r *Registry) Wipe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.sessions {
		s.notify(cluster.Event{Kind: cluster.Disconnected})
		s.forgotten = true
	}
	clear(r.sessions)
	clear(r.entries)
	clear(r.published)
	r.generation = 0
}

// The methods below need mu held.

func (r *Registry) end(s *session) {
	s.ended = true
	delete(r.sessions, s)
	for name, e := range r.entries {
		if e.owner == s {
			r.remove(name)
		}
	}
}

func (r *Registry) remove(name string) {
	delete(r.entries, name)
	r.broadcast(cluster.Event{Kind: cluster.NamesChanged})
}

func (r *Registry) broadcast(e cluster.Event) {
	for s := range r.sessions {
		if e.Kind != cluster.EntryChanged || s.client.WatchEntries {
			s.notify(e)
		}
	}
}

func (r *Registry) wake() {
	close(r.changed)
	r.changed = make(chan struct{})
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", cluster.ErrUnavailable, cause) }
