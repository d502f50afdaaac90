package actorsys

import (
	"sync"
	"time"

	"github.com/muster/muster/internal/actorsys/window"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// How often a busy peer's timer runs, and so how long an acknowledgement may
	// wait for a batch to ride on.
	peerTick = 20 * time.Millisecond
	// Silence is probed after this many ticks, then ever more rarely up to the second.
	firstProbe, lastProbe = 2, 25
	// What a parcel costs beside its bytes.
	parcelOverhead = 256
	// A run is accepted whole, so a mailbox may overfill by this many letters or a quarter.
	maxRun = 256
)

// parcel is a run that waits for its verdict.
type parcel struct {
	run *nodev1.Run
	// The rest is set for letters.
	route       *route
	model       letter // what they have in common
	count, size int    // size is what they count for on the route
}

func (x *parcel) bytes() int { return len(x.run.GetMessages()) + len(x.run.GetBody()) + parcelOverhead }

// takes is true if l may share the run.
func (x *parcel) takes(r *route, l *letter) bool {
	return x != nil && x.route == r && x.model.method == l.method && x.model.sender == l.sender && l.terms == nil &&
		x.count < min(maxRun, r.kind.Mailbox/4)
}

// peer is another node incarnation, as seen from this one.
type peer struct {
	sys        *System
	self       string // this node's incarnation
	name, addr string
	line       line

	receiving sync.Mutex // held while a batch is taken in; old and new connections may overlap
	unpacked  []letter   // guarded by receiving

	mu      sync.Mutex // guards the rest
	window  window.Window[*parcel]
	open    *parcel // the last one, while it has never left and may grow
	bytes   int
	buffer  []byte // empty; the open parcel grows into its capacity
	kicked  bool   // the transport owes us a call of pull
	owesAck bool
	urgent  bool
	timer   *time.Timer
	ticking bool
	quiet   int // ticks since the last sign of progress
	probeAt int
	leaving time.Time // when its entry was found gone; it takes no new letters
	dead    bool
}

func (p *peer) errLost() error {
	return musterv1.Errorf(outcomeUnknown, "contact with node %s was lost before it answered", p.name)
}

// carry queues a letter, unless the peer is leaving or too far behind. The caller
// holds r.mu.
func (p *peer) carry(r *route, l *letter) (taken bool, err error) {
	p.mu.Lock()
	if p.dead || !p.leaving.IsZero() || p.bytes >= peerBytes {
		p.mu.Unlock()
		return false, nil
	}
	if need := letterHead + l.size; cap(p.buffer) < need {
		p.buffer, p.open = make([]byte, 0, max(need, 32<<10)), nil
	}
	x, messages := p.open, p.buffer
	joins := x.takes(r, l)
	if joins {
		messages = x.run.Messages
	}
	before := len(messages)
	if messages, err = l.appendTo(messages); err != nil {
		p.mu.Unlock()
		return false, err
	}
	if !joins {
		x = &parcel{route: r, model: letter{method: l.method, terms: l.terms, sender: l.sender}, run: &nodev1.Run{
			Kind: r.to.kind, Id: r.to.id, Epoch: r.at.epoch, Fresh: r.flying == 0, Type: l.method.Name, Terms: l.terms.encode(),
		}}
		if p.push(x); l.terms == nil {
			p.open = x
		}
		// An Ask's acknowledgement can ride on its reply.
		p.urgent = p.urgent || !l.isAsk()
	}
	x.run.Messages, x.count, x.size = messages, x.count+1, x.size+l.size
	p.buffer, p.bytes = messages[len(messages):], p.bytes+len(messages)-before
	p.kick()
	return true, nil
}

// post queues a request or an answer. Answers are always taken, since each was asked for.
func (p *peer) post(run *nodev1.Run) (taken bool) {
	p.mu.Lock()
	if p.dead || run.GetAnswers() == 0 && p.bytes >= 2*peerBytes {
		p.mu.Unlock()
		return false
	}
	p.push(&parcel{run: run})
	p.kick()
	return true
}

func (p *peer) push(x *parcel) {
	p.window.Push(x)
	p.bytes, p.open = p.bytes+x.bytes(), nil
}

// kick has the transport pull a batch when it can write. A lone message so leaves at
// once, and those that come while it is busy share a batch. It is entered with mu
// held and releases it.
func (p *peer) kick() {
	first := !p.kicked
	p.kicked = true
	p.tickSoon()
	p.mu.Unlock()
	if first {
		p.line.kick()
	}
}

// pull returns the next batch, or nil if the peer is dead.
func (p *peer) pull() *nodev1.Batch {
	p.mu.Lock()
	if p.dead {
		p.mu.Unlock()
		return nil
	}
	b := &nodev1.Batch{From: p.self, To: p.name, FromAddr: p.sys.transport.Addr(), Urgent: p.urgent}
	unsent := p.window.Unsent()
	for size := 0; len(b.Runs) < len(unsent) && size < batchBytes; {
		x := unsent[len(b.Runs)]
		b.Runs, size = append(b.Runs, x.run), size+x.bytes()
	}
	p.window.Stamp(b, len(b.Runs))
	p.kicked, p.owesAck = false, false
	if len(b.Runs) < len(unsent) {
		p.kick()
		return b
	}
	p.open, p.urgent = nil, false
	p.mu.Unlock()
	return b
}

func (p *peer) tickSoon() {
	if !p.ticking {
		p.ticking, p.quiet, p.probeAt = true, 0, firstProbe
		p.timer.Reset(peerTick)
	}
}

// tick sends an acknowledgement that found no ride, and probes a silent peer. A cut
// connection may swallow a batch or a kick, so neither is trusted to arrive.
func (p *peer) tick() {
	p.mu.Lock()
	if p.dead || !p.kicked && !p.owesAck && p.window.Len() == 0 {
		p.ticking = false
		p.mu.Unlock()
		return
	}
	p.timer.Reset(peerTick)
	switch p.quiet++; {
	case p.quiet > p.probeAt:
		p.quiet, p.probeAt = 0, min(2*p.probeAt, lastProbe)
		p.kicked, p.urgent = false, p.window.Len() > 0
		p.kick()
	case p.owesAck:
		p.kick()
	default:
		p.mu.Unlock()
	}
}

// settle applies b's acknowledgement to our parcels. The caller holds receiving.
func (p *peer) settle(b *nodev1.Batch) {
	p.mu.Lock()
	answers, rewound := p.window.Settle(b)
	for _, x := range answers.Items {
		p.bytes -= x.bytes()
	}
	if len(answers.Items) > 0 || rewound {
		p.quiet, p.probeAt = 0, firstProbe
	}
	if rewound {
		p.sys.metrics.resends.Inc()
		p.urgent = true
		p.kick()
	} else {
		p.mu.Unlock()
	}
	p.land(answers.Items, answers.Verdict)
}

// land gives each parcel's verdict to whoever waits for it.
func (p *peer) land(parcels []*parcel, verdict func(i int) musterv1.Code) {
	for i, x := range parcels {
		if x.route == nil {
			p.landRequest(x.run, verdict(i))
		} else if err := x.route.landed(p, x, verdict(i)); err != nil {
			for range x.count {
				p.sys.fail(x.route.to, &x.model, err)
			}
		}
	}
	clear(parcels) // the window's array outlives them
}

// kill ends the pair. What is unanswered is never sent again.
func (p *peer) kill() {
	p.receiving.Lock()
	defer p.receiving.Unlock()
	p.mu.Lock()
	p.dead = true
	p.timer.Stop()
	unanswered := p.window.Abandon()
	p.mu.Unlock()
	p.land(unanswered, func(int) musterv1.Code { return outcomeUnknown })
	p.sys.calls.failHeldBy(p, p.errLost())
}
