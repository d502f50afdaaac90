package chat

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/actor/actortest"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAChatEndsWithAGroupWhoseLobbyDied(t *testing.T) {
	// As a group's watches on its members do, the timers keep them from going idle.
	c := actortest.Start(t, spec.Group(Handlers(nil, limit.Rate{}),
		kinds.PartyTick.Handle(func(c *actor.Context, _ *nodev1.Party, m *nodev1.Tick) (actor.None, error) {
			return nil, kinds.PartyTick.After(c, "stay", time.Hour, m)
		}),
		kinds.RoomTick.Handle(func(c *actor.Context, _ *nodev1.Room, m *nodev1.Tick) (actor.None, error) {
			return nil, kinds.RoomTick.After(c, "stay", time.Hour, m)
		})), actortest.Options{Nodes: 2})
	ctx, id, world := c.Context(), kinds.InZone("a", ""), World("")
	if err := errors.Join(
		kinds.Party.Create(ctx, id, &nodev1.Party{}), kinds.PartyTick.Tell(ctx, id, &nodev1.Tick{}),
		kinds.Room.Create(ctx, id, &nodev1.Room{}), kinds.RoomTick.Tell(ctx, id, &nodev1.Tick{})); err != nil {
		t.Fatal(err)
	}
	c.Move(kinds.Party.Ref(id), c.Node(0))
	c.Move(kinds.Room.Ref(id), c.Node(0))
	for _, chat := range []string{OfParty(id), OfRoom(id), world} {
		if _, err := kinds.ChatRecall.Ask(ctx, chat, &nodev1.Recall{}); err != nil {
			t.Fatal(err)
		}
		c.Move(kinds.Chat.Ref(chat), c.Node(1))
	}

	c.Node(0).Kill()
	for _, chat := range []string{OfParty(id), OfRoom(id)} {
		testenv.Eventually(t, time.Minute, func() error {
			if at, err := kinds.Chat.Locate(ctx, chat); !errors.Is(err, actor.ErrNotFound) {
				return fmt.Errorf("%s is at %v: %w", chat, at, err)
			}
			return nil
		})
	}
	c.NodeOf(kinds.Chat.Ref(world))
}
