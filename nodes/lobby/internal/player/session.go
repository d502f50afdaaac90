// Package player is the actor that alone writes a player, and allows it one session.
//
// The session, with its ticket and its room, is part of the state but never saved:
// it ends with the activation. Every message about a link names its session, so one
// that is late cannot touch the next.
package player

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const arrivalTimer = "arrival"

var errReplaced = musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this account has signed in somewhere else")

type lobby struct {
	node *node.Node
	door *node.Door
}

// Handlers returns the player's handlers for a Lobby with this door.
func Handlers(n *node.Node, door *node.Door) actor.Part {
	l := lobby{n, door}
	return spec.Group(
		kinds.PlayerOpenSession.Handle(l.openSession), kinds.PlayerAttach.Handle(l.attach), kinds.PlayerDetach.Handle(l.detach),
		kinds.PlayerRequest.Handle(l.request), kinds.PlayerTick.Handle(l.remind), kinds.PlayerAssign.Handle(assign),
		kinds.PlayerTicketNews.Handle(queueFailed), kinds.PlayerRoomChanged.Handle(roomChanged), kinds.PlayerReward.Handle(reward),
	)
}

// online is the link of the present session.
type online struct{ link *gate.Link }

// Close implements actorsys.Local.
func (o online) Close(error) {
	o.link.Close(musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this Lobby no longer holds the player; sign in again"))
}

// push sends an event to the client, if it is there, once the handler's changes are saved.
func push(c *actor.Context, event proto.Message) {
	if o, ok := actorsys.Of(c).Local().(online); ok {
		actorsys.Of(c).AfterSave(func() { o.link.Event(event) })
	}
}

func (l lobby) openSession(c *actor.Context, p *nodev1.Player, _ *nodev1.OpenSession) (*musterv1.SignedIn, error) {
	if l.node.Draining() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the player's Lobby is stopping; sign in again in a moment")
	}
	if err := l.endSession(c, p, errReplaced); err != nil {
		return nil, err
	}
	p.Session = &nodev1.Session{Id: kinds.NewID()}
	err := kinds.PlayerDetach.After(c, arrivalTimer, pass.Lifetime, &nodev1.Detach{Subject: p.Session.Id})
	actorsys.Of(c).Unsaved(arrivalTimer)
	return &musterv1.SignedIn{PlayerId: c.ID(), SessionId: p.Session.Id, Lobby: l.door.Hop(c.ID(), p.Session.Id)}, err
}

func (l lobby) attach(c *actor.Context, p *nodev1.Player, m *nodev1.Attach) (actor.None, error) {
	link, err := l.door.Link(m)
	switch {
	case err != nil:
		return nil, err
	case p.GetSession() == nil:
		return nil, musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "this session has ended; sign in again")
	case p.GetSession().GetId() != m.GetSubject():
		return nil, errReplaced
	}
	c.Cancel(arrivalTimer)
	p.Session.Link = m.GetLink()
	actorsys.Of(c).SetLocal(online{link})
	return nil, nil
}

func (l lobby) detach(c *actor.Context, p *nodev1.Player, m *nodev1.Detach) (actor.None, error) {
	if s := p.GetSession(); s.GetId() != m.GetSubject() || s.GetLink() != m.GetLink() {
		return nil, nil
	}
	return nil, l.endSession(c, p, musterv1.Errorf(musterv1.Code_CODE_LEFT, "the session has ended"))
}

// endSession closes the link and gives up the ticket and the room.
func (l lobby) endSession(c *actor.Context, p *nodev1.Player, reason *musterv1.Error) error {
	if p.GetSession() == nil {
		return nil
	}
	if o, ok := actorsys.Of(c).Local().(online); ok {
		o.link.Close(reason)
	}
	actorsys.Of(c).SetLocal(nil)
	c.Cancel(arrivalTimer)
	err := errors.Join(l.dropTicket(c, p.Session), leaveRoom(c, p.Session))
	p.Session = nil
	return err
}
