package actorsys

import (
	"cmp"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// receive takes in a batch on the transport's goroutine. It never waits for an actor.
func (s *System) receive(b *nodev1.Batch) {
	p, err := s.peer(b.GetFrom(), b.GetFromAddr())
	if err != nil || b.GetTo() != p.self {
		return // from or for an incarnation that is over
	}
	p.receiving.Lock()
	defer p.receiving.Unlock()
	p.settle(b)

	p.mu.Lock()
	repeats, inOrder := p.window.Arrive(b)
	dead := p.dead
	p.mu.Unlock()
	if dead {
		return
	}
	verdicts := make([]musterv1.Code, 0, 16)
	urgent := b.GetUrgent() || !inOrder
	for i := repeats; inOrder && i < uint64(len(b.GetRuns())); i++ {
		verdict := s.take(p, b.GetRuns()[i])
		verdicts, urgent = append(verdicts, verdict), urgent || verdict != accepted
	}

	p.mu.Lock()
	for _, verdict := range verdicts {
		p.window.Answer(verdict)
	}
	if urgent {
		p.kick()
		return
	}
	if len(b.GetRuns()) > 0 {
		p.owesAck = true
		p.tickSoon()
	}
	p.mu.Unlock()
}

func (s *System) take(p *peer, run *nodev1.Run) musterv1.Code {
	if run.GetAnswers() != 0 {
		s.takeAnswer(run)
		return accepted
	} else if run.GetKind() == "" {
		return s.takeRequest(p, run)
	}
	c := s.cells.get(key{run.GetKind(), run.GetId()})
	if c == nil {
		return notFound
	}
	h := c.kind.handlers[run.GetType()]
	if h == nil {
		// Only the present owner can say so, and only in turn.
		return cmp.Or(c.accept(p, run, nil), unknownMessage)
	}
	letters, ok := unpack(p.unpacked[:0], run.GetMessages(), letter{method: h.Method, terms: decodeTerms(run.GetTerms(), p)})
	p.unpacked = letters
	defer clear(letters)
	if !ok {
		return invalid
	}
	return c.accept(p, run, letters)
}

func (s *System) takeAnswer(run *nodev1.Run) {
	c := s.calls.find(run.GetAnswers())
	if to := run.GetMovedTo(); to != nil {
		s.followCall(c, to)
	} else {
		c.complete(run.GetBody(), decodeFailure(run.GetFailure()))
	}
}

// followCall notes that a call now waits on another node, so that it survives the
// end of the one that it left.
func (s *System) followCall(c *call, to *nodev1.Peer) {
	if c == nil {
		return
	}
	if to.GetName() == s.peers.name() {
		c.holder.Store(thisNode)
	} else if p, err := s.peer(to.GetName(), to.GetAddr()); err == nil {
		c.holder.Store(p)
	}
}

// thisNode holds the calls that came here with their actor. It is never killed.
var thisNode = new(peer)
