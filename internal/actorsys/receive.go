package actorsys

import (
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
	type verdict struct {
		n    int
		code musterv1.Code
	}
	verdicts := make([]verdict, 0, 8)
	urgent := b.GetUrgent() || !inOrder
	for _, run := range b.GetRuns() {
		done := int(min(repeats, uint64(len(run.GetBodies()))))
		repeats -= uint64(done)
		for inOrder && done < len(run.GetBodies()) {
			n, code := s.take(p, run, done)
			verdicts = append(verdicts, verdict{n, code})
			urgent = urgent || code != accepted
			done += n
		}
	}

	p.mu.Lock()
	for _, v := range verdicts {
		p.window.Answer(v.n, v.code)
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

// take deals with one or more of a run's bodies, starting at from, that share a verdict.
func (s *System) take(p *peer, run *nodev1.Run, from int) (n int, verdict musterv1.Code) {
	bodies := run.GetBodies()[from:]
	switch {
	case run.GetAnswers() != 0:
		s.takeAnswer(run)
		return len(bodies), accepted
	case len(run.GetTraces()) != len(run.GetBodies()):
		return len(bodies), invalid
	case run.GetKind() == "":
		return len(bodies), s.takeRequest(p, run)
	}

	c := s.cells.get(key{run.GetKind(), run.GetId()})
	if c == nil {
		return len(bodies), notFound
	}
	// Refusals are looked for first: what will be sent again need not be decoded.
	room, verdict := c.roomFor(p, run.GetEpoch(), run.GetFresh() && from == 0)
	if verdict != accepted {
		return len(bodies), verdict
	}
	h := c.kind.handlers[run.GetType()]
	if h == nil {
		return len(bodies), unknownMessage
	}
	var chunk [64]letter
	letters := chunk[:0]
	for i, body := range bodies[:min(len(bodies), len(chunk), room)] {
		msg, err := decode(h.Method.Message, body)
		if err != nil {
			break
		}
		letters = append(letters, letter{
			method: h.Method, msg: msg, size: len(body), trace: run.GetTraces()[from+i], terms: decodeTerms(run.GetTerms(), p),
		})
	}
	if len(letters) == 0 {
		return 1, invalid
	}
	return len(letters), c.accept(p, run.GetEpoch(), letters)
}

func (s *System) takeAnswer(run *nodev1.Run) {
	c := s.calls.find(run.GetAnswers())
	if to := run.GetMovedTo(); to != nil {
		s.followCall(c, to)
	} else {
		c.complete(run.GetBodies()[0], decodeFailure(run.GetFailure()))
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
