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
	// What a parcel costs beside its body.
	parcelOverhead = 128
)

// parcel is one numbered message: a letter on a route, or a run made by the node.
type parcel struct {
	letter
	route *route
	epoch uint64
	fresh bool
	run   *nodev1.Run
}

// peer is another node incarnation, as seen from this one.
type peer struct {
	sys        *System
	self       string // this node's incarnation
	name, addr string
	line       line

	receiving sync.Mutex // held while a batch is taken in; old and new connections may overlap

	mu      sync.Mutex // guards the rest
	window  window.Window[parcel]
	bytes   int
	buffer  []byte // bodies are encoded into its spare capacity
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
	if cap(p.buffer) < l.size {
		p.buffer = make([]byte, 0, max(l.size, 16<<10))
	}
	if p.buffer, err = l.encode(p.buffer); err != nil {
		p.mu.Unlock()
		return false, err
	}
	p.push(&parcel{letter: *l, route: r, epoch: r.at.epoch, fresh: r.flying == 0})
	return true, nil
}

// post queues a run of one body. Answers are always taken, since each was asked for.
func (p *peer) post(run *nodev1.Run) (taken bool) {
	p.mu.Lock()
	if p.dead || run.GetAnswers() == 0 && p.bytes >= 2*peerBytes {
		p.mu.Unlock()
		return false
	}
	p.push(&parcel{letter: letter{size: len(run.GetBodies()[0])}, run: run})
	return true
}

// push is entered with mu held and releases it.
func (p *peer) push(x *parcel) {
	p.window.Push(*x)
	p.bytes += x.size + parcelOverhead
	p.kick()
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
	n := 0
	for size := 0; n < len(unsent) && size < batchBytes; n++ {
		size += unsent[n].size + 16
	}
	pack(b, unsent[:n])
	p.window.Stamp(b, n)
	p.kicked, p.owesAck, p.urgent = false, false, false
	if n < len(unsent) {
		p.kick()
	} else {
		p.mu.Unlock()
	}
	return b
}

// pack puts parcels into b. Plain Tells of one type to one actor share a run.
func pack(b *nodev1.Batch, parcels []parcel) {
	for len(parcels) > 0 {
		first, n := &parcels[0], 1
		if first.run != nil {
			b.Runs, parcels = append(b.Runs, first.run), parcels[1:]
			continue
		}
		for first.terms == nil && n < len(parcels) && parcels[n].follows(first) {
			n++
		}
		run := &nodev1.Run{
			Kind: first.route.to.kind, Id: first.route.to.id, Epoch: first.epoch, Type: first.method.Name,
			Fresh: first.fresh, Terms: first.terms.encode(), Bodies: make([][]byte, n), Traces: make([]uint64, n),
		}
		for i := range n {
			run.Bodies[i], run.Traces[i] = parcels[i].body, parcels[i].trace
		}
		// An Ask's acknowledgement can ride on its reply.
		b.Urgent = b.Urgent || !first.isAsk()
		b.Runs, parcels = append(b.Runs, run), parcels[n:]
	}
}

func (x *parcel) follows(first *parcel) bool {
	return x.route == first.route && x.method == first.method && x.epoch == first.epoch && x.terms == nil && !x.fresh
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
	for i := range answers.Items {
		p.bytes -= answers.Items[i].size + parcelOverhead
	}
	if len(answers.Items) > 0 || rewound {
		p.quiet, p.probeAt = 0, firstProbe
	}
	if rewound {
		p.sys.metrics.resends.Inc()
		p.kick()
	} else {
		p.mu.Unlock()
	}
	p.land(answers.Items, answers.Verdict)
}

// land gives each parcel's verdict to whoever waits for it.
func (p *peer) land(parcels []parcel, verdict func(i int) musterv1.Code) {
	for i := 0; i < len(parcels); {
		r := parcels[i].route
		if r == nil {
			p.landRequest(parcels[i].run, verdict(i))
			i++
			continue
		}
		var failures []failed
		r.mu.Lock()
		for ; i < len(parcels) && parcels[i].route == r; i++ {
			if err := r.landed(p, &parcels[i].letter, verdict(i)); err != nil {
				failures = append(failures, failed{parcels[i].letter, err})
			}
		}
		r.mu.Unlock()
		for k := range failures {
			p.sys.fail(r.to, &failures[k].letter, failures[k].cause)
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
