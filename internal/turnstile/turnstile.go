// Package turnstile bounds the requests of one kind that a node has under way, so that a
// crowd waits outside the cluster and not in front of the players who are in it.
//
// Those who find no place stand in line, first come first served, while the line is short.
// The others are refused at once, each with a later time to come back than the one before,
// so that they return about as fast as they can be served.
package turnstile

import (
	"container/list"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// maxHold frees the place of a request that waits for something other than work, such as
	// the takeover from a dead Lobby. Those of other players then go on.
	maxHold = time.Second
	// maxHint keeps a crowd from staying away for long after the trouble has ended.
	maxHint = 10 * time.Second
	// The pace follows about this many of the latest requests.
	paceMemory = 32
)

// Turnstile is safe for concurrent use.
type Turnstile struct {
	places  int
	maxLine time.Duration
	doing   string

	mu     sync.Mutex // guards the rest
	inside int
	line   list.List     // of chan struct{}, each closed to hand over a place
	hold   time.Duration // how long a place has lately been held
	booked time.Time     // the latest time that anyone was told to come back
}

// New returns a turnstile with at least one place. maxLine is the longest wait, by the present
// pace, for which anyone is put in line. A refusal says that too many players are doing this.
func New(places int, maxLine time.Duration, doing string) *Turnstile {
	return &Turnstile{places: places, maxLine: maxLine, doing: doing, hold: maxHold / 10}
}

// Check fails as Enter would, and takes no place.
func (t *Turnstile) Check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.checkLocked()
}

func (t *Turnstile) checkLocked() error {
	each := t.hold / time.Duration(t.places)
	if time.Duration(t.line.Len())*each < t.maxLine {
		return nil
	}
	now := time.Now()
	wait := max(t.booked.Sub(now), t.maxLine) + each
	if wait <= maxHint {
		t.booked = now.Add(wait)
	} else {
		wait = maxHint - rand.N(maxHint/2)
	}
	refusal := musterv1.Errorf(musterv1.Code_CODE_FULL, "too many players are %s; try again in a moment", t.doing)
	refusal.RetryAfterMs = uint64(wait.Milliseconds())
	return refusal
}

// Enter waits for a place, which leave gives back. It fails with CODE_FULL and a time to
// come back, or when ctx ends.
func (t *Turnstile) Enter(ctx context.Context) (leave func(), err error) {
	if err := t.await(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	release := sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.hold += (time.Since(began) - t.hold) / paceMemory
		t.passLocked()
	})
	overdue := time.AfterFunc(maxHold, release)
	return func() {
		overdue.Stop()
		release()
	}, nil
}

func (t *Turnstile) await(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inside < t.places {
		t.inside++
		return nil
	} else if err := t.checkLocked(); err != nil {
		return err
	}
	turn := make(chan struct{})
	spot := t.line.PushBack(turn)
	t.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
	t.mu.Lock()
	select {
	case <-turn:
		if ctx.Err() == nil {
			return nil
		}
		t.passLocked()
	default:
		t.line.Remove(spot)
	}
	return musterv1.Errorf(musterv1.Code_CODE_LEFT, "the client left the line")
}

func (t *Turnstile) passLocked() {
	if first := t.line.Front(); first != nil {
		close(t.line.Remove(first).(chan struct{}))
	} else {
		t.inside--
	}
}
