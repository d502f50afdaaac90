package player

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func (l lobby) request(c *actor.Context, p *nodev1.Player, m *nodev1.FromClient) (*anypb.Any, error) {
	if p.GetSession().GetId() != m.GetSubject() {
		return nil, errReplaced
	}
	request, err := m.GetMessage().UnmarshalNew()
	if err != nil {
		return nil, err // the gate has decoded it before
	}
	reply, err := l.answer(c, p, request)
	if err != nil || reply == nil {
		return nil, err
	}
	return musterv1.Pack(reply)
}

func (l lobby) answer(c *actor.Context, p *nodev1.Player, request proto.Message) (proto.Message, error) {
	switch m := request.(type) {
	case *musterv1.GetProfile:
		return p.GetProfile(), nil
	case *musterv1.ListModes:
		return &musterv1.Modes{Modes: l.node.Modes}, nil
	case *musterv1.JoinQueue:
		return l.joinQueue(c, p, m.GetMode())
	case *musterv1.LeaveQueue:
		return nil, l.leaveQueue(c, p.GetSession())
	case *musterv1.OpenRoom:
		return l.openRoom(c, p, m.GetMode())
	case *musterv1.JoinRoom:
		return joinRoom(c, p, m.GetRoomId())
	case *musterv1.LeaveRoom:
		return nil, leaveRoom(c, p.GetSession())
	case *musterv1.WatchBattle:
		return watchBattle(c, p, m.GetBattleId())
	case *musterv1.StartRoom:
		return nil, startRoom(c, p.GetSession())
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "a Lobby does not take %s", proto.MessageName(request))
}

// checkFree refuses a second way into a battle.
func checkFree(s *nodev1.Session) error {
	if s.GetTicket() != nil {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you are queued for %s; leave the queue first", s.GetTicket().GetMode())
	}
	if s.GetRoomId() != "" {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you are in room %s; leave it first", s.GetRoomId())
	}
	return nil
}

func member(p *nodev1.Player) *musterv1.Member {
	return &musterv1.Member{PlayerId: p.GetProfile().GetPlayerId(), Name: p.GetProfile().GetName()}
}

// assign takes one assignment for the present ticket or room, and no other.
func assign(c *actor.Context, p *nodev1.Player, m *nodev1.Assign) (actor.None, error) {
	switch s := p.GetSession(); {
	case m.GetRoomId() != "" && m.GetRoomId() == s.GetRoomId():
		s.RoomId = ""
	default:
		return nil, nil
	}
	push(c, m.GetAssigned())
	return nil, nil
}
