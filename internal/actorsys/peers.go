package actorsys

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// peers are the nodes that this incarnation talks to.
type peers struct {
	mu     sync.Mutex // guards all
	self   string
	byName map[string]*peer
	gone   map[string]time.Time // names known to have left the registry; none returns
}

// peer returns the peer of this name, or an error if it has left.
func (s *System) peer(name, addr string) (*peer, error) {
	ps := &s.peers
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byName[name]; p != nil {
		return p, nil
	}
	if s.ctx.Err() != nil {
		return nil, errClosed
	}
	if _, gone := ps.gone[name]; gone {
		return nil, passing("node " + name + " has left")
	}
	p := &peer{sys: s, self: ps.self, name: name, addr: addr}
	p.line = s.transport.dial(addr, p.pull)
	p.timer = time.AfterFunc(time.Hour, p.tick)
	if ps.byName == nil {
		ps.byName = map[string]*peer{}
	}
	ps.byName[name] = p
	return p, nil
}

func (ps *peers) all() []*peer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Collect(maps.Values(ps.byName))
}

func (ps *peers) name() string {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.self
}

func (ps *peers) idle() bool {
	return !slices.ContainsFunc(ps.all(), func(p *peer) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.leaving.IsZero() && (p.window.Len() > 0 || p.owesAck)
	})
}

func (ps *peers) hasLeft(name string) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	_, gone := ps.gone[name]
	return gone
}

func (ps *peers) left(name string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.gone == nil {
		ps.gone = map[string]time.Time{}
	}
	maps.DeleteFunc(ps.gone, func(_ string, since time.Time) bool { return time.Since(since) > time.Hour })
	ps.gone[name] = time.Now()
}

// become starts afresh under a new name of this node, and returns the old peers.
func (ps *peers) become(name string) (old []*peer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if name != ps.self {
		old = slices.Collect(maps.Values(ps.byName))
		ps.self, ps.byName = name, nil
	}
	return old
}

func (ps *peers) drop(p *peer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byName[p.name] == p {
		delete(ps.byName, p.name)
	}
}

// watchMembers follows the registry: it ends the pairs whose other node has left,
// all of them when this node has a new incarnation, and resumes paused actors.
func (s *System) watchMembers() {
	ticker := time.NewTicker(farewell / 2)
	defer ticker.Stop()
	changed := s.member.Changed()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		case <-changed:
			changed = s.member.Changed()
			s.keeper.hurry()
			s.resume()
		}
		if name, held := s.member.Lease(); held {
			for _, p := range s.peers.become(name) {
				p.kill()
				p.line.hangUp()
			}
			s.reap()
		}
	}
}

func (s *System) reap() {
	// Our view may only be late, so absence is confirmed. The peers are listed first:
	// each has been in the registry by then.
	unlisted := slices.DeleteFunc(s.peers.all(), func(p *peer) bool {
		_, listed := s.member.Lookup(p.name)
		return listed
	})
	for _, p := range unlisted {
		if !s.peers.hasLeft(p.name) {
			ctx, cancel := context.WithTimeout(s.ctx, time.Second)
			_, _ = s.owner(ctx, p.name) // records a departure
			cancel()
			if !s.peers.hasLeft(p.name) {
				continue
			}
		}
		p.mu.Lock()
		if p.leaving.IsZero() {
			p.leaving = time.Now()
		}
		over := time.Since(p.leaving) >= farewell
		p.mu.Unlock()
		if over {
			s.peers.drop(p)
			p.kill()
			p.line.hangUp()
		}
	}
}
