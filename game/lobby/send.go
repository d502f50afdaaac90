package lobby

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var (
	player  = actor.NewKind[*nodev1.Player]("", actor.Option(spec.NewKindOption(func(k *spec.Kind) { *k = spec.PlayerKind() })))
	push    = actor.NewMethod[*nodev1.Push, actor.None](player)
	receive = actor.NewMethod[*nodev1.ToPlayer, *anypb.Any](player)
	grant   = actor.NewMethod[*nodev1.Grant, *musterv1.Profile](player)
)

// Push sends m to a player's client, from the handler of any actor on any node. If the
// player is offline, m is dropped.
func Push(ctx context.Context, playerID string, m proto.Message) error {
	packed, err := musterv1.Pack(m)
	if err != nil {
		return err
	}
	return push.Tell(ctx, playerID, &nodev1.Push{Message: packed})
}

// Tell sends m to a player's [Receive] hook, online or not, as actor.Method.Tell does.
func Tell(ctx context.Context, playerID string, m proto.Message) error {
	packed, err := musterv1.Pack(m)
	if err != nil {
		return err
	}
	return receive.Tell(perType(ctx, packed), playerID, &nodev1.ToPlayer{Message: packed})
}

// Ask is [Tell] that waits for the reply. It fails with actor.ErrNotFound if there is no such player.
func Ask[R proto.Message](ctx context.Context, playerID string, m proto.Message) (R, error) {
	var none R
	packed, err := musterv1.Pack(m)
	if err != nil {
		return none, err
	}
	answer, err := receive.Ask(perType(ctx, packed), playerID, &nodev1.ToPlayer{Message: packed})
	if err != nil {
		return none, err
	}
	reply := none.ProtoReflect().New().Interface().(R)
	if answer.GetTypeUrl() == "" {
		return reply, nil
	}
	if err := answer.UnmarshalTo(reply); err != nil {
		return none, fmt.Errorf("the reply to %s: %w", proto.MessageName(m), err)
	}
	return reply, nil
}

// perType keeps the promise of actor.WithOperation, that an id counts for each type of
// message, although all of these travel in one envelope. The result is stored.
func perType(ctx context.Context, m *anypb.Any) context.Context {
	from := spec.OriginOf(ctx)
	if from == nil || from.Operation == "" {
		return ctx
	}
	return actor.WithOperation(ctx, fmt.Sprintf("%x", sha256.Sum256([]byte(m.GetTypeUrl()+" "+from.Operation))))
}

// Grant is [Context.Order] on any player's wallet, online or not. After an error it is
// safe to repeat. A player's own hooks use their Context instead.
func Grant(ctx context.Context, playerID string, o Order) error {
	o.Change = maps.Clone(o.Change) // a sent message is not copied
	_, err := grant.Ask(ctx, playerID, o.grant())
	return err
}
