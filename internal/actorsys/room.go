package actorsys

import (
	"container/list"
	"context"
)

// waitlist is the senders who wait for room on a route, first come first served. Only those
// who fit are woken: thousands that all looked again would keep the route's lock from
// the answers that make room.
type waitlist struct {
	waiting list.List // of *sender
	// Room that is kept for those who have been woken.
	letters, bytes int
}

type sender struct {
	size     int
	admitted chan struct{}
}

// isFull is true for as long as anyone waits.
func (r *route) isFull() bool {
	letters, bytes := r.load(), r.bytes
	if r.waitlist != nil {
		letters, bytes = letters+r.waitlist.letters, bytes+r.waitlist.bytes
	}
	return letters >= routeLetters || bytes >= routeBytes
}

// awaitRoom is entered with mu held, and returns without. Room for a letter of this size is
// then kept until used is called, also without mu.
func (r *route) awaitRoom(ctx context.Context, size int) (used func(), err error) {
	if r.waitlist == nil {
		r.waitlist = new(waitlist)
	}
	me := &sender{size, make(chan struct{})}
	place := r.waitlist.waiting.PushBack(me)
	r.mu.Unlock()

	ctx, cancel := bounded(ctx)
	defer cancel()
	leave := func() {
		r.mu.Lock()
		defer r.unlock()
		select {
		case <-me.admitted:
			r.waitlist.letters, r.waitlist.bytes = r.waitlist.letters-1, r.waitlist.bytes-size
		default:
			r.waitlist.waiting.Remove(place)
		}
	}
	select {
	case <-me.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, errMailboxFull(r.to)
	}
}

// unlock lets go of mu after the load may have fallen.
func (r *route) unlock() {
	defer r.mu.Unlock()
	l := r.waitlist
	if l == nil {
		return
	}
	for l.waiting.Len() > 0 && !r.isFull() {
		next := l.waiting.Remove(l.waiting.Front()).(*sender)
		l.letters, l.bytes = l.letters+1, l.bytes+next.size
		close(next.admitted)
	}
	if l.waiting.Len()+l.letters == 0 {
		r.waitlist = nil
	}
}
