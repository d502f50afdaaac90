package battle

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// How long battles that were cut short have to write their results.
	lastCall = 5 * time.Second

	// roundPause is the least time between two rounds over the battles that are left.
	roundPause = 250 * time.Millisecond
	// tickWait is how long a move waits for its battle to tick: a little more than the usual period.
	tickWait = 60 * time.Millisecond
	// A worker that failed to take a battle is not offered it again for this long.
	refusalLife = 5 * time.Second
)

// Drain implements node.Role. Battles move to other workers. Those that cannot play on
// until ctx ends, and then end with their present scores.
func (r *Role) Drain(ctx context.Context) {
	r.helm.leave()
	n := r.node
	running := func() []string { return n.Actors.Active(kinds.Battle.Spec.Name) }
	empty := func() bool { return len(running()) == 0 }
	if count := len(running()); count > 0 && ctx.Err() == nil {
		n.Log.Info("moving battles away, or waiting for them to end; signal again to end them now", "battles", count)
	}
	moving, stopMoving := context.WithCancel(ctx)
	var mover sync.WaitGroup
	mover.Go(func() { r.moveAway(moving) })
	r.drainFleet(ctx)
	ended := node.WaitUntil(ctx, empty)
	stopMoving()
	mover.Wait() // or an End could follow a battle that has moved

	ctx, cancel := context.WithTimeout(n.Context(), lastCall)
	defer cancel()
	if !ended {
		for _, id := range running() {
			n.Report("end a battle", kinds.BattleEnd.Tell(ctx, id, &nodev1.End{Ending: musterv1.Ending_ENDING_SHUTDOWN}))
		}
		node.WaitUntil(ctx, empty)
	}
	r.closeFleet(ctx)
	r.door.Shut()
	_ = r.roll.Flush(n.Context()) // what stays listed is looked into by a BattleMgr
}

// emigrant is what is known of a battle that has yet to move.
type emigrant struct {
	pinned bool
	// refused holds, by node id, when a worker may be offered it again. Zero is never.
	refused map[string]time.Time
}

// moveAway offers each battle to other workers, round after round, until ctx ends.
func (r *Role) moveAway(ctx context.Context) {
	if !r.moving.TryLock() { // an earlier Drain is at it
		return
	}
	defer r.moving.Unlock()
	n, emigrants := r.node, map[string]*emigrant{}
	pace := time.NewTicker(time.Second / time.Duration(r.settings.MoveRate))
	defer pace.Stop()
	for ctx.Err() == nil {
		battles := r.roll.Battles()
		if len(battles) == 0 || n.Member.Refresh(ctx) != nil {
			clear(battles)
		}
		for id, listing := range battles {
			if emigrants[id] == nil {
				emigrants[id] = &emigrant{refused: map[string]time.Time{n.Entry.ID: {}}}
			}
			e := emigrants[id]
			if e.pinned || listing.GetDedicated() || ctx.Err() != nil {
				continue
			}
			maps.DeleteFunc(e.refused, func(_ string, until time.Time) bool { return !until.IsZero() && time.Now().After(until) })
			if to, err := checkpoint.Heir(n.Actors, listing, slices.Collect(maps.Keys(e.refused))); err == nil {
				<-pace.C
				r.cue.Await(id, tickWait)
				r.move(id, e, to.ID) // one at a time, which keeps each pause short
			}
		}
		select {
		case <-time.After(roundPause * time.Duration(1+len(n.Member.Nodes())/25)): // each round reads every entry
		case <-ctx.Done():
		}
	}
}

func (r *Role) move(id string, e *emigrant, to string) {
	n := r.node
	err := n.Actors.Move(n.Context(), kinds.Battle.Spec, id, to)
	if err == nil {
		return
	}
	n.Member.Unpick(to)
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_CONFLICT, musterv1.Code_CODE_NOT_FOUND:
		return // not now, or it has ended
	case musterv1.Code_CODE_INVALID, musterv1.Code_CODE_TOO_LARGE:
		e.pinned = true
	case musterv1.Code_CODE_VERSION_MISMATCH, musterv1.Code_CODE_UNKNOWN_MESSAGE:
		e.refused[to] = time.Time{}
	default:
		e.refused[to] = time.Now().Add(refusalLife)
	}
	n.Log.Info("a battle has not moved", "battle", id, "to", to, "error", err)
}
