package lobby

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/player"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// How often a request is repeated that met another player's coming the other way.
const maxRepeats = 8

// players leads links to their player's actor.
type players struct {
	node      *node.Node
	relay     *chat.Relay
	turnstile *turnstile
	requests  *node.Requests
}

func (p players) address(id string) actor.Address {
	return actor.Address{ID: id, Node: p.node.Entry.ID}
}

func (p players) Attach(ctx context.Context, m *nodev1.Attach) error {
	if err := p.relay.Ensure(ctx); err != nil {
		return err
	}
	_, err := kinds.PlayerAttach.AskAt(ctx, p.address(m.GetPlayerId()), m)
	return err
}

func (p players) Receive(ctx context.Context, l *gate.Link, r *musterv1.Request, m *nodev1.FromClient) {
	began := time.Now()
	defer p.turnstile.enter(m.GetPlayerId())()
	defer l.Handled()
	reply, err := kinds.PlayerRequest.AskAt(ctx, p.address(m.GetPlayerId()), m)
	for i := 0; i < maxRepeats && err != nil && player.Repeatable(m.GetMessage(), err); i++ {
		time.Sleep(rand.N(10 * time.Millisecond << i))
		reply, err = kinds.PlayerRequest.AskAt(ctx, p.address(m.GetPlayerId()), m)
	}
	p.node.Report("answer a player", err)
	p.requests.Answered(m.GetMessage().MessageName(), began, err)
	if err != nil || reply.GetTypeUrl() == "" {
		l.Reply(r, nil, err)
	} else if r.GetId() != 0 {
		l.Send(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: r.GetId(), Message: reply}}})
	}
}

func (p players) Detach(ctx context.Context, m *nodev1.Detach) error {
	return kinds.PlayerDetach.TellAt(ctx, p.address(m.GetPlayerId()), m)
}
