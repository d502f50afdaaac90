package actorsys

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/directory"
)

const (
	keeperTick = 250 * time.Millisecond
	// An entry of a node that has been gone for this long is removed. Until then the
	// node may come back and reclaim it.
	sweepEvery = 10 * time.Minute
)

// keeper keeps this node's actors listed in a Redis that may forget.
type keeper struct {
	nudge chan struct{}
	state atomic.Pointer[keeperState]

	// Held for reading from a claim until its cell shows it, so that registering
	// misses none. It guards the next two, which only the keeper's goroutine writes.
	claiming     sync.RWMutex
	generation   uint64
	registeredAs string

	behindSince time.Time // when a generation was first seen that we cannot join
	aheadSince  time.Time // when the registry was first seen to have a later one than Redis
}

type keeperState struct {
	name string
	err  error
}

func (k *keeper) hurry() {
	select {
	case k.nudge <- struct{}{}:
	default:
	}
}

func (k *keeper) currentGeneration() uint64 {
	k.claiming.RLock()
	defer k.claiming.RUnlock()
	return k.generation
}

func (k *keeper) ready(name string) error {
	if state := k.state.Load(); state != nil && (state.name == name || state.err != nil) {
		return state.err
	}
	return errRebuilding
}

func (s *System) keepDirectory() {
	k := &s.keeper
	ticker := time.NewTicker(keeperTick)
	defer ticker.Stop()
	sweeper := sweeper{last: time.Now()}
	for {
		err := s.catchUp()
		k.state.Store(&keeperState{k.registeredAs, err})
		if err == nil || answered(err) {
			k.behindSince = time.Time{}
			s.member.Rejoin()
			s.releaseStrays()
			sweeper.run(s)
		} else if s.ctx.Err() == nil {
			s.strays.silentAt = time.Now()
			s.metrics.directoryLog.Do(func() { s.log.Warn("the actor directory is out of reach", "error", err) })
			s.withdrawIfBehind()
		}
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		case <-k.nudge:
			time.Sleep(5 * time.Millisecond) // waiting senders nudge all the time
		}
	}
}

// catchUp takes the directory one or more steps towards open: a generation begun,
// this node's actors registered, every listed node seen.
func (s *System) catchUp() error {
	k := &s.keeper
	ctx, cancel := context.WithTimeout(s.ctx, stepTimeout)
	defer cancel()
	status, err := s.directory.Status(ctx)
	if err != nil {
		return s.directoryError(err)
	}
	name, held := s.member.Lease()
	if !held {
		name = ""
	}
	rebuild, err := s.mustRebuild(ctx, status, name)
	if err != nil {
		return err
	} else if !held {
		return errNoLease
	}
	if rebuild {
		generation, err := s.member.RaiseGeneration(ctx, k.generation)
		if err != nil {
			return errNoLease
		}
		if err := s.directory.Begin(ctx, generation); err != nil {
			return s.directoryError(err)
		}
		if k.generation != 0 {
			s.log.Warn("Redis has lost or may have rolled back the actor directory; rebuilding it", "generation", generation)
		}
		status = directory.Status{Generation: generation}
	}
	if status.Generation != k.generation || name != k.registeredAs {
		if err := s.register(status.Generation, name); err != nil {
			return s.directoryError(err)
		}
	}
	if status.Open {
		return nil
	}
	listed, err := s.member.Names(ctx)
	if err != nil {
		return errNoLease
	}
	opened, err := s.directory.Open(ctx, status.Generation, listed)
	if err == nil && !opened {
		return errRebuilding
	}
	return s.directoryError(err)
}

func (s *System) register(generation uint64, name string) error {
	k := &s.keeper
	k.claiming.Lock()
	defer k.claiming.Unlock()
	cells, epochs := s.cells.all(), map[string]uint64{}
	defer s.strays.noteEnding(cells)
	for _, c := range cells {
		if at := c.location(); at.Node == name {
			epochs[c.key().String()] = at.Epoch
		}
	}
	ctx, cancel := context.WithTimeout(s.ctx, stepTimeout+time.Duration(len(epochs))*100*time.Microsecond)
	defer cancel()
	if err := s.directory.Register(ctx, generation, name, epochs); err != nil {
		return err
	}
	k.generation, k.registeredAs = generation, name
	return nil
}

// withdrawIfBehind leaves the registry when the others have waited a session timeout
// for this node to register. Its actors pause, and the others may go on.
func (s *System) withdrawIfBehind() {
	k := &s.keeper
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	generation, err := s.member.Generation(ctx)
	name, held := s.member.Lease()
	switch {
	case err != nil || !held || generation <= k.generation && name == k.registeredAs:
		k.behindSince = time.Time{}
	case k.behindSince.IsZero():
		k.behindSince = time.Now()
	case time.Since(k.behindSince) > s.member.SessionTimeout():
		s.log.Error("cannot register in the new actor directory; leaving the cluster until Redis answers")
		s.member.Withdraw()
	}
}

// sweeper removes the directory entries that dead nodes left behind.
type sweeper struct {
	last   time.Time
	absent map[string]bool // owners that were not listed at the last sweep
}

func (w *sweeper) run(s *System) {
	if time.Since(w.last) < sweepEvery || !s.member.Settled() {
		return
	}
	w.last = time.Now()
	ctx, cancel := context.WithTimeout(s.ctx, time.Second) // the keeper has other work; the rest waits
	defer cancel()
	listed, err := s.member.Names(ctx)
	if name, _ := s.member.Lease(); err != nil || len(listed) == 0 || slices.Min(listed) != name {
		return // one node is enough
	}
	absent := map[string]bool{}
	err = s.directory.Sweep(ctx, "", func(node string) bool {
		if slices.Contains(listed, node) {
			return false
		}
		absent[node] = true
		return w.absent[node]
	})
	if w.absent = absent; err != nil {
		s.log.Debug("the directory was swept in part", "error", err)
	}
}
