package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/cluster"
)

// session implements cluster.Session. The registry's lock guards its fields.
type session struct {
	r      *Registry
	client cluster.Client

	closed    bool        // by its client
	ended     bool        // in the registry
	forgotten bool        // by a wipe
	expiry    *time.Timer // runs while its node is cut off
}

func (s *session) reachable() bool { return !s.r.cut[s.client.ID] && !s.forgotten }

func (s *session) notify(e cluster.Event) {
	if s.client.Notify != nil && s.reachable() && !s.closed {
		s.client.Notify(e)
	}
}

// do runs f under the registry's lock, once the session can reach it.
func (s *session) do(ctx context.Context, f func() error) error {
	r := s.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		switch {
		case ctx.Err() != nil:
			return unavailable(ctx.Err())
		case s.closed, s.ended && s.reachable():
			return cluster.ErrExpired
		case s.reachable():
			return f()
		}
		changed := r.changed
		r.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
}

// with is do for an entry that must exist.
func (s *session) with(ctx context.Context, name string, f func(entry)) error {
	return s.do(ctx, func() error {
		e, ok := s.r.entries[name]
		if !ok {
			return cluster.ErrNoEntry
		}
		f(e)
		return nil
	})
}

func (s *session) Timeout() time.Duration { return s.r.timeout }

func (s *session) Create(ctx context.Context, name string, data []byte) error {
	return s.do(ctx, func() error {
		event := cluster.Event{Kind: cluster.NamesChanged}
		if e, ok := s.r.entries[name]; ok {
			if e.owner != s {
				return cluster.ErrNameTaken
			}
			event = cluster.Event{Kind: cluster.EntryChanged, Name: name}
		}
		s.r.entries[name] = entry{s, bytes.Clone(data)}
		s.r.broadcast(event)
		return nil
	})
}

func (s *session) Update(ctx context.Context, name string, data []byte) error {
	return s.with(ctx, name, func(e entry) {
		s.r.entries[name] = entry{e.owner, bytes.Clone(data)}
		s.r.broadcast(cluster.Event{Kind: cluster.EntryChanged, Name: name})
	})
}

func (s *session) Check(ctx context.Context, name string) error {
	return s.with(ctx, name, func(entry) {})
}

func (s *session) Delete(ctx context.Context, name string) error {
	return s.with(ctx, name, func(entry) { s.r.remove(name) })
}

func (s *session) Sync(ctx context.Context) error { return s.do(ctx, func() error { return nil }) }

func (s *session) Names(ctx context.Context) (names []string, err error) {
	err = s.do(ctx, func() error {
		names = slices.Collect(maps.Keys(s.r.entries))
		return nil
	})
	return names, err
}

func (s *session) Read(ctx context.Context, name string) (data []byte, err error) {
	err = s.with(ctx, name, func(e entry) { data = e.data })
	return data, err
}

func (s *session) Generation(ctx context.Context) (generation uint64, err error) {
	err = s.do(ctx, func() error {
		generation = s.r.generation
		return nil
	})
	return generation, err
}

func (s *session) SwapGeneration(ctx context.Context, old, next uint64) (swapped bool, err error) {
	err = s.do(ctx, func() error {
		if swapped = s.r.generation == old; swapped {
			s.r.generation = next
		}
		return nil
	})
	return swapped, err
}

func (s *session) Close(context.Context) {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	s.closed = true
	if s.reachable() {
		s.r.end(s)
	}
	s.r.wake()
}
