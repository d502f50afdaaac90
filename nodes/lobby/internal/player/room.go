package player

import (
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/lobby/internal/room"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// People read a room's id to one another, so it is short and its case is ignored.
	roomIDLength = 8
	// What a wrong password takes from the player's RequestRate.
	guessCost = time.Second
)

var errNotInRoom = conflict("you are in no room; open one first")

func errNoRoom(code string) error {
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no room %.32q; it may have started or closed", code)
}

func (t *turn) openRoom(m *musterv1.OpenRoom) (*musterv1.Room, error) {
	mode, err := t.Node.Modes.Find(m.GetMode())
	if err != nil {
		return nil, err
	}
	if err := t.checkFree(); err != nil {
		return nil, err
	}
	code := kinds.NewID()[:roomIDLength]
	state, err := room.New(code, mode, m, t.ID())
	if err != nil {
		return nil, err
	}
	if err := kinds.Room.Create(t, t.inZone(code), state); err != nil {
		return nil, err
	}
	return t.joinRoom(&musterv1.JoinRoom{RoomId: code})
}

func (t *turn) joinRoom(m *musterv1.JoinRoom) (*musterv1.Room, error) {
	if err := t.checkFree(); err != nil {
		return nil, err
	}
	code, ok := cleanCode(m.GetRoomId())
	if !ok {
		return nil, errNoRoom(code)
	}
	if err := t.equip(); err != nil {
		return nil, err
	}
	s := t.session()
	s.RoomId = code
	t.own().IfUndone(t.departRoom) // also after a timeout, when it may be in
	joined, err := kinds.RoomEnter.Ask(t, t.inZone(code), &nodev1.Enter{Fellow: t.roommate(), Password: m.GetPassword()})
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_UNSPECIFIED:
		return joined, t.watchGroup(kinds.Room.Ref(t.inZone(code)), &nodev1.GroupGone{RoomId: code})
	case musterv1.Code_CODE_NOT_FOUND:
		return nil, errNoRoom(code)
	case musterv1.Code_CODE_WRONG_PASSWORD:
		s.SocialRestedUnixUs += guessCost.Microseconds()
	default:
	}
	return nil, err
}

// roommate is as much of the player as a room needs.
func (t *turn) roommate() *nodev1.Fellow {
	seeker := &nodev1.Seeker{Member: t.member(), Loadout: proto.CloneOf(t.session().GetLoadout())}
	return &nodev1.Fellow{Seeker: seeker, NodeId: t.Node.Entry.ID, SessionId: t.session().GetId()}
}

func (t *turn) leaveRoom(*musterv1.LeaveRoom) error {
	t.departRoom()
	return t.shareWithParty()
}

func (t *turn) departRoom() {
	if code := t.session().GetRoomId(); code != "" {
		t.sent(kinds.RoomDepart.Tell(t.now(), t.inZone(code), t.departure()))
		t.forgetRoom()
	}
}

func (t *turn) forgetRoom() {
	t.Unwatch(kinds.Room.Ref(t.inZone(t.session().GetRoomId())))
	t.session().RoomId = ""
}

func (t *turn) actInRoom(act *nodev1.Act) (*musterv1.Room, error) {
	code := t.session().GetRoomId()
	if code == "" {
		return nil, errNotInRoom
	}
	act.PlayerId = t.ID()
	now, err := kinds.RoomAct.Ask(t, t.inZone(code), act)
	if notFound(err) && act.GetKick() == "" {
		return nil, errNoRoom(code)
	}
	return now, err
}

func (t *turn) setReady(m *musterv1.SetReady) error {
	_, err := t.actInRoom(&nodev1.Act{Act: &nodev1.Act_Ready{Ready: m.GetReady()}})
	return err
}

func (t *turn) kickFromRoom(m *musterv1.KickFromRoom) error {
	if err := t.checkOther(m.GetPlayerId()); err != nil {
		return err
	}
	_, err := t.actInRoom(&nodev1.Act{Act: &nodev1.Act_Kick{Kick: m.GetPlayerId()}})
	return err
}

func (t *turn) startRoom(m *musterv1.StartRoom) error {
	_, err := t.actInRoom(&nodev1.Act{Act: &nodev1.Act_Start{Start: m}})
	return err
}

func (t *turn) inviteToRoom(m *musterv1.InviteToRoom) error {
	if t.session().GetRoomId() == "" {
		return errNotInRoom
	}
	if err := t.checkInvitee(m.GetPlayerId()); err != nil {
		return err
	}
	now, err := t.actInRoom(&nodev1.Act{Act: &nodev1.Act_Invite{Invite: m.GetPlayerId()}})
	if err != nil {
		return err
	}
	return playerInvitation.Tell(t, m.GetPlayerId(), &musterv1.Invitation{From: t.member(), RoomId: now.GetRoomId(), Mode: now.GetMode()})
}

func (t *turn) listRooms(m *musterv1.ListRooms) (*musterv1.Rooms, error) {
	if m.GetMode() != "" {
		if _, err := t.Node.Modes.Find(m.GetMode()); err != nil {
			return nil, err
		}
	}
	return kinds.RoomListRead.Ask(t, room.List(t.zone()), m)
}

func (t *turn) roomChanged(m *musterv1.Room) error {
	if t.session().GetRoomId() == m.GetRoomId() {
		t.event(m)
	}
	return nil
}

func (t *turn) roomLeft(m *musterv1.RoomLeft) error {
	if t.session().GetRoomId() == m.GetRoomId() {
		t.forgetRoom()
		t.event(m)
	}
	return nil
}

func (t *turn) roomStarted(m *nodev1.Assign) error {
	if t.session().GetRoomId() == m.GetRoomId() {
		t.forgetRoom()
		t.noteAssigned(m.GetAssigned(), slog.String("room", m.GetRoomId()))
		t.assign(m.GetAssigned(), m.GetLoadout())
	}
	return nil
}
