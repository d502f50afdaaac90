package player

import (
	"errors"
	"regexp"
	"strings"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// People read a room's id to one another, so it is short and its case is ignored.
const roomIDLength = 8

var roomID = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

func (l lobby) openRoom(c *actor.Context, p *nodev1.Player, name string) (*musterv1.Room, error) {
	mode, err := l.node.Modes.Find(name)
	if err != nil {
		return nil, err
	}
	if err := checkFree(p.GetSession()); err != nil {
		return nil, err
	}
	id := kinds.NewID()[:roomIDLength]
	if err := kinds.Room.Create(c, id, &musterv1.Room{RoomId: id, Mode: name, Capacity: uint32(kinds.Size(mode))}); err != nil {
		return nil, err
	}
	return joinRoom(c, p, id)
}

func joinRoom(c *actor.Context, p *nodev1.Player, id string) (*musterv1.Room, error) {
	if err := checkFree(p.GetSession()); err != nil {
		return nil, err
	}
	if id = strings.ToLower(strings.TrimSpace(id)); !roomID.MatchString(id) {
		return nil, errNoRoom(id)
	}
	room, err := kinds.RoomJoin.Ask(c, id, &nodev1.RoomJoin{Member: member(p)})
	switch {
	case err == nil:
		p.Session.RoomId = id
	case errors.Is(err, actor.ErrNotFound):
		err = errNoRoom(id)
	case errors.Is(err, actor.ErrOutcomeUnknown):
		// It may have joined. A Tell would be dropped with this failing handler.
		_, _ = kinds.RoomLeave.Ask(c, id, &nodev1.RoomLeave{PlayerId: c.ID()})
	}
	return room, err
}

func errNoRoom(id string) error {
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no room %.32q; it may have started or closed", id)
}

func leaveRoom(c *actor.Context, s *nodev1.Session) error {
	id := s.GetRoomId()
	if id == "" {
		return nil
	}
	s.RoomId = ""
	return kinds.RoomLeave.Tell(c, id, &nodev1.RoomLeave{PlayerId: c.ID()})
}

func startRoom(c *actor.Context, s *nodev1.Session) error {
	id := s.GetRoomId()
	if id == "" {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you are in no room; open one first")
	}
	_, err := kinds.RoomStart.Ask(c, id, &nodev1.RoomStart{PlayerId: c.ID()})
	if errors.Is(err, actor.ErrNotFound) {
		return errNoRoom(id)
	}
	return err
}

func roomChanged(c *actor.Context, p *nodev1.Player, room *musterv1.Room) (actor.None, error) {
	if p.GetSession().GetRoomId() == room.GetRoomId() {
		push(c, room)
	}
	return nil, nil
}
