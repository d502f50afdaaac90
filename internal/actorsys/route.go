package actorsys

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// route carries all of this node's mail to one actor, in order, and is the cache
// of that actor's location.
type route struct {
	sys     *System
	kind    *spec.Kind
	to      key
	checked atomic.Pointer[spec.Method] // the last method found fit to send

	mu       sync.Mutex // guards the rest
	at       place      // zero while the place is unknown; queue is empty otherwise
	hint     string     // the id of the node to try first
	flying   int        // letters at a peer, unanswered
	refused  []letter   // these go ahead of queue once nothing is flying
	queue    []letter
	bytes    int       // of all three
	sought   int       // letters at the head of queue that were there when the present search began
	waitlist *waitlist // nil unless senders wait for room, or have just been given some
	trouble  error     // why the queue stands still
	mending  bool
	used     bool // since the last sweep
	dropped  bool // no longer in the table
}

func (s *System) route(m *spec.Method, id string) *route {
	to := key{m.Kind.Name, id}
	if r := s.routes.get(to); r != nil {
		return r
	}
	return s.routes.add(to, &route{sys: s, kind: m.Kind, to: to, used: true})
}

func (r *route) load() int { return r.flying + len(r.refused) + len(r.queue) }

// lastSeen returns the id of the node where the actor is thought to be, or "".
func (r *route) lastSeen() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.at.node, r.hint)
}

// send takes l, or returns why it did not.
func (r *route) send(ctx context.Context, hint string, l *letter) error {
	r.mu.Lock()
	if r.isFull() {
		used, err := r.awaitRoom(ctx, l.size)
		if err != nil {
			return err
		}
		defer used()
		r.mu.Lock()
	}
	if r.dropped {
		r.mu.Unlock()
		return r.sys.route(l.method, r.to.id).send(ctx, hint, l)
	}
	r.used = true
	if r.at.cell != nil && r.at.cell.offer(l) {
		r.mu.Unlock()
		return nil
	}
	defer r.mu.Unlock()

	flown := false
	if r.at.peer != nil {
		var err error
		if flown, err = r.fly(l); err != nil {
			return err
		}
	}
	r.bytes += l.size
	if l.sender != nil {
		l.sender.unaccepted.Add(1)
	}
	if !flown {
		r.forget()
		if hint != "" {
			r.hint = hint
		}
		r.queue = append(r.queue, *l)
		r.mendSoon()
	}
	return nil
}

// fly hands l to the peer. It is false if the peer takes nothing now.
func (r *route) fly(l *letter) (bool, error) {
	flown, err := r.at.peer.carry(r, l)
	if flown {
		r.flying++
	}
	return flown, err
}

// forget drops the place but keeps its node as the first to ask.
func (r *route) forget() {
	if r.at.node != "" {
		r.hint = r.at.node
	}
	r.at = place{}
}

// release takes letters of one sender off the route's account: they were accepted or have failed.
// The caller then lets go of mu with unlock.
func (r *route) release(sender *cell, count, size int) {
	r.bytes -= size
	if sender != nil {
		sender.unaccepted.Add(int32(-count))
	}
}

// landed takes p's verdict on flying letters and returns their failure, if that is
// what it comes to.
func (r *route) landed(p *peer, x *parcel, verdict musterv1.Code) (err error) {
	r.mu.Lock()
	defer r.unlock()
	defer r.mendSoon()
	r.flying -= x.count
	switch l := &x.model; verdict {
	case accepted:
		if l.isAsk() {
			if c := r.sys.calls.find(l.terms.call); c != nil {
				c.holder.CompareAndSwap(nil, p)
			}
		}
	case notFound, mailboxFull:
		r.forget()
		r.refused, _ = unpack(r.refused, x.run.GetMessages(), *l)
		r.bytes += len(x.run.GetMessages()) - x.count*letterHead - x.size // 0, unless one was changed after its sending
		return nil
	case outcomeUnknown:
		r.forget()
		err = p.errLost()
	case unknownMessage:
		err = errNoHandler(r.to.kind, l.method.Name)
	default:
		err = musterv1.Errorf(verdict, "node %s cannot read this %s", p.name, l.method.Name)
	}
	r.release(x.model.sender, x.count, x.size)
	return err
}

// mendSoon starts looking for the actor once every letter to its old place is answered.
func (r *route) mendSoon() {
	if r.mending || r.flying > 0 || len(r.refused)+len(r.queue) == 0 {
		return
	}
	if len(r.refused) > 0 {
		r.queue, r.refused = append(r.refused, r.queue...), nil
	}
	r.mending = true
	go r.mend()
}

type failed struct {
	letter
	cause error
}

// mend finds the actor and sends the queue, for as long as there is one.
func (r *route) mend() {
	s := r.sys
	patience := deliveryTimeout + 2*s.member.SessionTimeout()
	reached, pause := time.Now(), newBackoff()
	for {
		r.mu.Lock()
		hint := r.hint
		r.hint, r.sought = "", len(r.queue)
		r.mu.Unlock()
		at, err := s.resolve(s.ctx, r.kind, r.to.id, hint, nodev1.Intent_INTENT_ACTIVATE)
		if s.ctx.Err() != nil {
			err = errClosed
		}

		r.mu.Lock()
		var failures []failed
		before := len(r.queue)
		if r.trouble = err; err == nil {
			reached = time.Now()
			failures = r.flush(at)
		} else {
			failures = r.giveUp(err, s.ctx.Err() != nil || time.Since(reached) > patience)
		}
		stalled := len(r.queue) == before
		r.mending = len(r.queue) > 0 && r.flying == 0
		again := r.mending
		r.unlock()

		for i := range failures {
			s.fail(r.to, &failures[i].letter, failures[i].cause)
		}
		if !again {
			return
		}
		if stalled {
			_ = pause.wait(s.ctx) // once the node stops, the next round fails the queue
		}
	}
}

// flush sends as much of the queue as the place takes. A peer gets no more than a mailbox
// holds, or a long queue would be refused and sent again at each step of its way.
func (r *route) flush(at place) (failures []failed) {
	r.at = at
	sent := 0
	for ; sent < len(r.queue) && !at.full && (at.peer == nil || sent < r.kind.Mailbox); sent++ {
		l := &r.queue[sent]
		taken, err := r.deliver(l)
		if err != nil {
			failures = append(failures, failed{*l, err})
			r.release(l.sender, 1, l.size)
		} else if !taken {
			break
		}
	}
	if r.queue = slices.Delete(r.queue, 0, sent); len(r.queue) > 0 || at.full {
		r.forget()
		r.trouble = errMailboxFull(r.to)
	} else {
		r.queue = nil
	}
	return failures
}

func (r *route) deliver(l *letter) (taken bool, err error) {
	if r.at.peer != nil {
		return r.fly(l)
	}
	if taken = r.at.cell.offer(l); taken {
		r.release(l.sender, 1, l.size)
	}
	return taken, nil
}

// giveUp fails the letters that should not wait for cause to pass. Tells wait out
// more than Asks do, since nobody would repeat them.
func (r *route) giveUp(cause error, all bool) (failures []failed) {
	code := musterv1.CodeOf(cause)
	all = all || code != unavailable && code != full
	asks := !errors.Is(cause, errPassing)
	// A letter that came during the search may follow the actor's creation, so it gets another.
	var later []letter
	if code == notFound {
		r.queue, later = r.queue[:r.sought], slices.Clone(r.queue[r.sought:])
	}
	r.queue = slices.DeleteFunc(r.queue, func(l letter) bool {
		if !all && (!asks || !l.isAsk()) {
			return false
		}
		failures = append(failures, failed{l, cause})
		r.release(l.sender, 1, l.size)
		return true
	})
	r.queue = append(r.queue, later...)
	return failures
}

// withdraw takes back an Ask that is still queued and returns what held it up.
func (r *route) withdraw(call uint64) error {
	r.mu.Lock()
	defer r.unlock()
	i := slices.IndexFunc(r.queue, func(l letter) bool { return l.isAsk() && l.terms.call == call })
	if i < 0 {
		return nil
	}
	r.release(r.queue[i].sender, 1, r.queue[i].size)
	if r.queue = slices.Delete(r.queue, i, i+1); i < r.sought {
		r.sought--
	}
	if r.trouble != nil {
		return r.trouble
	}
	return musterv1.Errorf(unavailable, "%s could not be reached in time", r.to)
}

// sweep drops a route that has not been used since the last sweep.
func (r *route) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.used && !r.mending && r.load() == 0 && r.waitlist == nil {
		r.dropped = true
		r.sys.routes.remove(r.to)
	}
	r.used = false
}

func (s *System) routesIdle() bool {
	return !slices.ContainsFunc(s.routes.all(), func(r *route) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.load() > 0 || r.waitlist != nil
	})
}
