package actorsys

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	protoactor "github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

type phase uint8

const (
	opening phase = iota // holds the actor's slot on this node while the directory is asked
	active
	closed // takes no mail: it is moving or stopping
	gone
)

// cell is one activation of an actor on this node. This file is its mailbox, which
// any goroutine may use; turn.go is the actor's own goroutine.
type cell struct {
	sys  *System
	kind *hosted
	id   string

	mu         sync.Mutex // guards the fields down to the atomics
	phase      phase
	scheduled  bool  // the actor's goroutine is running, or will
	settling   bool  // it waits for its own letters to be accepted, perhaps by itself
	started    bool  // OnStart has succeeded
	notStarted error // or why it has not
	parked     bool  // it has work, but no lease
	at         directory.Location
	life       uint64
	pid        *protoactor.PID
	mail       *[]letter // nil when empty
	waiting    int       // letters in mail and in hand
	bytes      int
	blocked    map[*peer]struct{} // refused for lack of room, until they start afresh
	changed    chan struct{}      // closed when a waiter should look again
	orders     []func()

	attention  atomic.Bool  // orders are waiting
	unaccepted atomic.Int32 // letters that this actor has sent and a route still holds
	jobs       atomic.Int32
	turns      atomic.Uint64
	current    atomic.Pointer[spec.Method] // what is being handled
	terms      atomic.Pointer[terms]       // and on what terms
	waitingOn  atomic.Pointer[wait]

	// Only the actor's goroutine uses these.
	unproven bool // until it is launched, if its row may not exist
	context  spec.Context
	origin   *spec.Origin
	state    proto.Message
	hand     *[]letter // mail taken from the box
	next     int       // the first of hand that is not handled
	handler  *spec.Handler
	alarms   alarms
	durable  *durable // nil unless the kind is
	local    Local
	starting bool // OnStart has yet to run
	stopping bool

	// Only tidy uses these.
	seenTurns uint64
	seenAt    time.Time
	reported  bool
}

// Idle actors keep no buffer, and busy ones allocate none.
var mailBuffers = sync.Pool{New: func() any { return new([]letter) }}

func (c *cell) key() key { return key{c.kind.Name, c.id} }

// size is larger while the actor handles no mail and yet may need room for its own.
func (c *cell) size() int {
	if c.settling {
		return 2 * (c.kind.Mailbox + routeLetters)
	}
	return c.kind.Mailbox
}

func (c *cell) isFull() bool { return c.waiting >= c.size() || c.bytes >= mailboxBytes }

// hasRoom is true once a full mailbox is worth filling again.
func (c *cell) hasRoom() bool { return c.waiting <= c.size()/2 && c.bytes <= mailboxBytes/2 }

func (c *cell) isGone() bool { return c.phase == gone }

// offer takes a letter from this node, unless the cell is closed or full.
func (c *cell) offer(l *letter) bool {
	c.mu.Lock()
	if c.phase != active || c.isFull() {
		c.mu.Unlock()
		return false
	}
	c.put(l)
	c.wake()
	return true
}

// accept takes all of a run's letters, or none. Once it has refused a peer for lack of
// room it keeps doing so, or that peer's later letters would overtake the refused ones.
func (c *cell) accept(p *peer, run *nodev1.Run, letters []letter) musterv1.Code {
	c.mu.Lock()
	_, blocked := c.blocked[p]
	switch {
	case c.phase != active || c.at.Epoch != run.GetEpoch():
		c.mu.Unlock()
		return notFound
	case c.isFull() || blocked && !run.GetFresh():
		if c.blocked == nil {
			c.blocked = map[*peer]struct{}{}
		}
		c.blocked[p] = struct{}{}
		c.mu.Unlock()
		return mailboxFull
	}
	delete(c.blocked, p)
	for i := range letters {
		c.put(&letters[i])
	}
	c.wake()
	return accepted
}

func (c *cell) put(l *letter) {
	if c.mail == nil {
		c.mail = mailBuffers.Get().(*[]letter)
	}
	*c.mail = append(*c.mail, *l)
	c.waiting++
	c.bytes += l.size
}

// order runs do on the actor's goroutine, ahead of the mail, whether or not the node
// has its lease. It may find the cell gone; if that is known already, order is false.
func (c *cell) order(do func()) bool {
	c.mu.Lock()
	if c.phase == gone {
		c.mu.Unlock()
		return false
	}
	c.orders = append(c.orders, do)
	c.attention.Store(true)
	c.wake()
	return true
}

// wake makes sure that the actor's goroutine runs. It is entered with mu held and
// releases it.
func (c *cell) wake() {
	pid := c.pid
	idle := !c.scheduled && pid != nil
	c.scheduled = c.scheduled || idle
	c.mu.Unlock()
	if idle {
		c.sys.engine.Root.Send(pid, c)
	}
}

func (c *cell) setPhase(p phase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.phase = p
	c.signal()
}

func (c *cell) location() directory.Location {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at
}

// signal has the waiters look again. The caller holds mu.
func (c *cell) signal() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// await returns once ready, which runs with mu held, is true.
func (c *cell) await(ctx context.Context, ready func() bool) error {
	for {
		c.mu.Lock()
		if ready() {
			c.mu.Unlock()
			return nil
		}
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
