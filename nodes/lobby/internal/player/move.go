package player

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A player moves with its session and its link. Whoever moves it must see to it that no
// request of its client is between the link and the actor just then.

// Pack implements actorsys.Portable.
func (o *online) Pack() error {
	s := o.session
	o.entered, s.Heard = o.lobby.Roster.Remove(o.player) // first, since nothing may be sent on a frozen link
	if s.SavedLink = o.link.Freeze(); s.SavedLink == nil {
		o.Stay()
		return conflict("the player's link has closed")
	}
	return nil
}

// Stay implements actorsys.Portable.
func (o *online) Stay() {
	o.session.SavedLink = nil
	o.link.Thaw()
	o.Arrive(nil)
}

// Leave implements actorsys.Portable.
func (o *online) Leave(to cluster.Entry) {
	o.moved = true
	o.lobby.step(trace.Move, o.player, o.session.GetId(), "moved to another Lobby", "to", to.ID)
	o.link.Redirect(&musterv1.Hop{NodeId: to.ID, PublicAddr: to.PublicAddr, WebsocketUrl: to.WebSocketURL, Tls: to.TLS})
}

// Arrive implements actorsys.Portable.
func (o *online) Arrive(*actor.Context) {
	n, heard := o.lobby.Node, o.session.GetHeard()
	o.session.Heard = nil
	o.lobby.Roster.Resume(o.player, o.entered, heard)
	go func() { n.Report("settle a player", playerSettled.Tell(n.Context(), o.player, &nodev1.Settled{})) }() // its mailbox may be closed just now
}

// unpack is an actorsys.Unpacker.
func (l *lobby) unpack(id string, state proto.Message) (actorsys.Portable, error) {
	p := state.(*nodev1.Player)
	s := p.GetSession()
	switch {
	case l.Node.Draining():
		return nil, full("the Lobby is stopping")
	case s == nil:
		return nil, nil
	case s.GetSavedLink() == nil:
		return nil, conflict("the player's client is on its way to the other Lobby")
	}
	if err := l.EnsureRelay(l.Node.Context()); err != nil {
		return nil, err
	}
	link, err := l.Door.Adopt(s.GetSavedLink(), id, s.GetId())
	if err != nil {
		return nil, err
	}
	s.Link, s.SavedLink = link.ID(), nil
	o := &online{lobby: l, player: id, session: s, link: link}
	o.entered = o.entry(p)
	return o, nil
}

// settled gives the client what it missed of the world chat, tells those who keep the
// player's Lobby, and watches again: unsaved watches do not move.
func (t *turn) settled(*nodev1.Settled) (err error) {
	s := t.session()
	if !t.Online() {
		return nil
	}
	var history *musterv1.ChatHistory
	if s.GetInWorld() {
		history, err = kinds.ChatRecall.Ask(t, chat.World(t.zone()), &nodev1.Recall{})
	}
	t.Roster.Release(t.ID(), history.GetLines(), true)
	t.tellFriends(s, t.sighting())
	t.showFellow()
	if code := s.GetRoomId(); code != "" {
		id := t.inZone(code)
		err = errors.Join(err, kinds.RoomUpdate.Tell(t.now(), id, t.roommate()), t.watchGroup(kinds.Room.Ref(id), &nodev1.GroupGone{RoomId: code}))
	}
	if code := s.GetPartyId(); code != "" {
		err = errors.Join(err, t.watchGroup(kinds.Party.Ref(t.inZone(code)), &nodev1.GroupGone{PartyId: code}))
	}
	if id := s.GetBattleId(); id != "" && id == t.p.GetBattleId() {
		t.enterBattle(id, t.p.GetBattleStreamed())
	}
	return err
}
