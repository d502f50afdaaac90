package client

import (
	"context"
	"math/rand/v2"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// searchTime is how long a client looks for a battle that it has lost. That is time
	// enough for a new machine to start, when no other worker has room.
	searchTime = 5 * time.Minute
	// resultTime is how long it then waits for the result to show in the profile.
	resultTime  = 5 * time.Second
	searchPause = 500 * time.Millisecond
)

// astray reports whether a battle may still run although its door or its link failed so.
func astray(err error) bool {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_CONNECTION_LOST, musterv1.Code_CODE_TIMED_OUT, musterv1.Code_CODE_RESUME_FAILED,
		musterv1.Code_CODE_UNAVAILABLE, musterv1.Code_CODE_SHUTTING_DOWN, musterv1.Code_CODE_PASS_EXPIRED:
		return true
	default:
		return false
	}
}

// trail finds one battle again, through the Lobby. The zero value finds nothing.
type trail struct {
	session   *Session
	battle    string
	spectator bool
}

// locate asks once. It returns a way into the battle; or nil, and whether there surely is none.
func (t trail) locate(ctx context.Context) (hop *musterv1.Hop, sure bool) {
	if t.session == nil {
		return nil, true
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	place := new(musterv1.Assigned)
	var err error
	if t.spectator {
		err = t.session.Call(ctx, &musterv1.WatchBattle{BattleId: t.battle}, place)
	} else {
		err = t.session.Call(ctx, &musterv1.FindBattle{}, place)
	}
	switch code := musterv1.CodeOf(err); {
	case err == nil && place.GetBattleId() == t.battle:
		return place.GetBattle(), true
	case astray(err), code == musterv1.Code_CODE_OUTCOME_UNKNOWN, code == musterv1.Code_CODE_INTERNAL,
		code == musterv1.Code_CODE_RATE_LIMITED, code == musterv1.Code_CODE_MAILBOX_FULL:
		return nil, t.session.Err() != nil
	}
	return nil, true
}

// search asks until the Lobby is sure.
func (t trail) search(ctx context.Context) *musterv1.Hop {
	for {
		if hop, sure := t.locate(ctx); sure || !pause(ctx) {
			return hop
		}
	}
}

// result looks in the player's profile for the result of a battle that has ended without it.
func (t trail) result(ctx context.Context) *musterv1.Result {
	ctx, cancel := context.WithTimeout(ctx, resultTime)
	defer cancel()
	for more := t.session != nil && !t.spectator; more; more = t.session.Err() == nil && pause(ctx) {
		profile, _ := t.session.Profile(ctx)
		for _, r := range profile.GetResults() {
			if r.GetBattleId() == t.battle {
				return r
			}
		}
	}
	return nil
}

func pause(ctx context.Context) bool {
	select {
	case <-time.After(searchPause/2 + rand.N(searchPause)):
		return true
	case <-ctx.Done():
		return false
	}
}

// reach is enter with a hop that may be old: its pass may have expired while the game loaded
// a level, and the battle may have left its worker.
func (b *Battle) reach(ctx context.Context, hop *musterv1.Hop, t trail) (*leg, error) {
	searching, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for old := true; ; old = false {
		l, err := b.enter(ctx, ctx, hop, t)
		if !astray(err) {
			return l, err
		}
		failed, expired := hop.GetNodeId(), old && musterv1.CodeOf(err) == musterv1.Code_CODE_PASS_EXPIRED
		if hop = t.search(searching); hop == nil || hop.GetNodeId() == failed && !expired {
			return nil, err
		}
	}
}

// outlive waits for the leg's link to end. If the battle may have outlived it, it then
// finds the battle again or else its result.
func (l *leg) outlive() {
	b, t := l.battle, l.trail
	defer close(l.over)
	<-l.conn.done
	b.mu.Lock()
	settled := l.result != nil || l.travelling || l.next != nil
	b.mu.Unlock()
	if settled || !astray(l.conn.reason()) {
		return
	}
	ctx, cancel := context.WithTimeout(b.ctx, searchTime)
	defer cancel()
	var (
		next   *leg
		result *musterv1.Result
	)
	for hop := t.search(ctx); hop != nil; hop = t.search(ctx) {
		var err error // Next tells why the first link ended, and not this
		if next, err = b.enter(ctx, b.ctx, hop, t); !astray(err) || !pause(ctx) {
			break
		}
	}
	if next == nil {
		result = t.result(ctx)
	} else {
		moves := l.conn.stats().Moves
		next.conn.mu.Lock()
		next.conn.moves += moves
		next.conn.mu.Unlock()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	l.next, l.result, l.restored = next, result, true
}

// searching reports whether outlive may yet make up for the end of the link.
func (l *leg) searching() bool {
	select {
	case <-l.over:
		return false
	default:
		return astray(l.conn.reason())
	}
}
