package gatetest

import (
	"slices"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (c *Cluster) enterLobby(v *visit) {
	if old := v.player.lobby; old != nil {
		old.Close(musterv1.Errorf(musterv1.Code_CODE_REPLACED, "a newer login took over"))
	}
	v.player.lobby = v.link
}

func (c *Cluster) lobbyRequest(v *visit, r *musterv1.Request, m proto.Message) {
	var (
		p     = v.player
		reply proto.Message
		err   error
	)
	switch m := m.(type) {
	case *musterv1.GetProfile:
		reply = proto.Clone(p.profile)
		p.profile.Results, p.undelivered = slices.Concat(p.undelivered, p.profile.GetResults()), nil
	case *musterv1.ListModes:
		reply = &musterv1.Modes{Modes: []*musterv1.Mode{{Name: "duel", Teams: []uint32{1, 1}}, {Name: "stream", Streamed: true}}}
	case *musterv1.JoinQueue:
		reply, err = &musterv1.Queued{TicketId: "ticket"}, c.joinQueue(p, m.GetMode())
	case *musterv1.LeaveQueue:
		if c.queued != p {
			break
		}
		c.queued = nil
		if c.faults.AssignBeforeLeave {
			c.assign("duel", p)
		} else if c.faults.AssignAfterLeave {
			err = musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the ticket has been matched")
			defer c.assign("duel", p)
		}
	case *musterv1.OpenRoom:
		c.room = &musterv1.Room{RoomId: "room-1", Mode: m.GetMode(), HostId: p.id(), Capacity: 2}
		reply = c.joinRoom(p)
	case *musterv1.JoinRoom:
		if c.room.GetRoomId() != m.GetRoomId() {
			err = musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no such room")
			break
		}
		reply = c.joinRoom(p)
	case *musterv1.StartRoom:
		var members []*player
		for _, member := range c.room.GetMembers() {
			members = append(members, c.players[member.GetPlayerId()])
		}
		c.assign(c.room.GetMode(), members...)
	}
	v.link.Reply(r, reply, err)
}

func (c *Cluster) joinQueue(p *player, mode string) error {
	switch {
	case mode == "solo":
		c.assign(mode, p)
	case mode == "doomed":
		p.lobby.Event(&musterv1.QueueFailed{Error: musterv1.Errorf(musterv1.Code_CODE_FULL, "no worker has room")})
	case mode != "duel":
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no such mode")
	case c.queued == nil:
		c.queued = p
	default:
		c.assign(mode, c.queued, p)
		c.queued = nil
	}
	return nil
}

// joinRoom tells the members, and then repeats the older state, which they must ignore.
func (c *Cluster) joinRoom(p *player) *musterv1.Room {
	older := proto.Clone(c.room)
	c.room.Members = append(c.room.Members, &musterv1.Member{PlayerId: p.id()})
	c.room.Revision++
	for _, member := range c.room.GetMembers() {
		c.players[member.GetPlayerId()].lobby.Event(c.room)
		c.players[member.GetPlayerId()].lobby.Event(older)
	}
	return c.room
}
