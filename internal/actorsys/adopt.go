package actorsys

import (
	"context"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// adopt is the target's side of a move.
func (s *System) adopt(ctx context.Context, m *nodev1.Adopt) error {
	k := key{m.GetKind(), m.GetId()}
	c, made, err := s.reserve(k)
	for err == nil && !made {
		// The slot is held by the cell that the actor left, or by a claim that will lose.
		if err := c.await(ctx, c.isGone); err != nil {
			return errExists(k)
		}
		c, made, err = s.reserve(k)
	}
	if err != nil {
		return err
	}
	state, alarms, err := c.kind.restore(m.GetSnapshot())
	var letters []letter
	if err == nil {
		letters, err = c.unpackMail(m.GetMail())
	}
	if err == nil {
		err = c.unpack(state)
	}
	if err == nil && !c.claimSurely(directory.Location{Node: m.GetOwner(), Epoch: m.GetEpoch()}) {
		err = musterv1.Errorf(conflict, "%s is no longer where it came from", k)
	}
	if err != nil {
		c.finish(err, false)
		return err
	}
	// A durable actor's row is the truth, and is read before its first turn here.
	c.state = state
	c.replaceSavedAlarms(alarms)
	c.putBack(letters)
	c.launch(m.GetLife())
	return nil
}

func (c *cell) unpackMail(runs []*nodev1.Run) ([]letter, error) {
	var letters []letter
	for _, run := range runs {
		h := c.kind.handlers[run.GetType()]
		if h == nil {
			return nil, errNoHandler(c.kind.Name, run.GetType())
		}
		t := decodeTerms(run.GetTerms(), nil)
		if caller := run.GetTerms().GetCaller(); caller != nil && caller.GetName() != c.sys.peers.name() {
			var err error
			if t.caller, err = c.sys.peer(caller.GetName(), caller.GetAddr()); err != nil {
				t.call = 0 // nobody is left to answer
			}
		}
		var ok bool
		if letters, ok = unpack(letters, run.GetMessages(), letter{method: h.Method, terms: t}); !ok {
			return nil, musterv1.Errorf(invalid, "the mail of %s is malformed", c.key())
		}
	}
	return letters, nil
}
