package battle

import (
	"context"
	"errors"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// battles leads links to their battle's actor.
type battles struct{ node *node.Node }

func (b battles) address(id string) actor.Address {
	return actor.Address{ID: id, Node: b.node.Entry.ID}
}

func (b battles) Attach(ctx context.Context, m *nodev1.Attach) error {
	_, err := kinds.BattleAttach.AskAt(ctx, b.address(m.GetSubject()), m)
	if errors.Is(err, actor.ErrNotFound) {
		return musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over")
	}
	return err
}

func (b battles) Receive(ctx context.Context, l *gate.Link, r *musterv1.Request, m *nodev1.FromClient) {
	if err := kinds.BattleCall.TellAt(ctx, b.address(m.GetSubject()), m); err != nil {
		l.Refuse(r, err)
	}
}

func (b battles) Detach(ctx context.Context, m *nodev1.Detach) error {
	return kinds.BattleDetach.TellAt(ctx, b.address(m.GetSubject()), m)
}
