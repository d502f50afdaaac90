// Package room is the actor that gathers players before a battle. The member who has
// been there longest is its host. It ends when it starts or its last member leaves.
package room

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Shorter than the host's wait for the answer.
const startTimeout = 8 * time.Second

type lobby struct{ node *node.Node }

// Handlers returns the room's handlers for a Lobby.
func Handlers(n *node.Node) actor.Part {
	return spec.Group(kinds.RoomJoin.Handle(join), kinds.RoomLeave.Handle(leave), kinds.RoomStart.Handle(lobby{n}.start))
}

func indexOf(room *musterv1.Room, player string) int {
	return slices.IndexFunc(room.GetMembers(), func(m *musterv1.Member) bool { return m.GetPlayerId() == player })
}

func join(c *actor.Context, room *musterv1.Room, m *nodev1.RoomJoin) (*musterv1.Room, error) {
	player := m.GetMember().GetPlayerId()
	if indexOf(room, player) >= 0 {
		return room, nil
	}
	if len(room.GetMembers()) >= int(room.GetCapacity()) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "room %s is full", c.ID())
	}
	// A player whose Lobby dies cannot say that it leaves.
	if err := kinds.RoomLeave.Watch(c, kinds.Player.Ref(player), &nodev1.RoomLeave{PlayerId: player}); err != nil {
		return nil, err
	}
	room.Members = append(room.Members, m.GetMember())
	changed(c, room, player)
	return room, nil
}

func leave(c *actor.Context, room *musterv1.Room, m *nodev1.RoomLeave) (actor.None, error) {
	i := indexOf(room, m.GetPlayerId())
	if i < 0 {
		return nil, nil
	}
	c.Unwatch(kinds.Player.Ref(m.GetPlayerId()))
	if room.Members = slices.Delete(room.Members, i, i+1); len(room.Members) == 0 {
		c.Stop()
	} else {
		changed(c, room, "")
	}
	return nil, nil
}

// changed tells the members, except one that gets the room as its answer.
func changed(c *actor.Context, room *musterv1.Room, except string) {
	room.Revision++
	room.HostId = room.GetMembers()[0].GetPlayerId()
	for _, m := range room.GetMembers() {
		if m.GetPlayerId() == except {
			continue
		}
		if err := kinds.PlayerRoomChanged.Tell(c, m.GetPlayerId(), proto.CloneOf(room)); err != nil {
			c.Log().Warn("a member misses a change of its room", "player", m.GetPlayerId(), "error", err)
		}
	}
}

func (l lobby) start(c *actor.Context, room *musterv1.Room, m *nodev1.RoomStart) (actor.None, error) {
	if m.GetPlayerId() != room.GetHostId() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "only the room's host can start it")
	}
	mode, err := l.node.Modes.Find(room.GetMode())
	if err != nil {
		return nil, err
	}
	if teams := len(mode.GetTeams()); len(room.GetMembers()) < teams {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "%s needs at least %d players; wait for another to join", mode.GetName(), teams)
	}
	ctx, cancel := context.WithTimeout(c, startTimeout)
	defer cancel()
	battle, err := kinds.Allocate.Call(ctx, l.node.Actors, &nodev1.Allocate{
		Mode: mode.GetName(), Zone: l.node.Entry.Zone, Roster: kinds.Roster(mode, room.GetMembers()),
	})
	if err != nil {
		return nil, err
	}
	c.Stop()
	for _, place := range battle.GetPlaces() {
		err = errors.Join(err, kinds.PlayerAssign.Tell(c, place.GetPlayerId(), &nodev1.Assign{RoomId: c.ID(), Assigned: place}))
	}
	return nil, err
}
