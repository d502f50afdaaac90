// Package party is the actor of players who queue together. When its leader leaves, the
// member who has been there longest leads. It ends with its last member.
package party

import (
	"cmp"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/group"
	"github.com/muster/muster/nodes/lobby/internal/ticket"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const noun = "party"

var errNotLeader = musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "only the party's leader can do that")

type lobby struct {
	desk ticket.Desk
	size int
}

// Handlers returns the handlers of parties of at most size members.
func Handlers(desk ticket.Desk, size int) actor.Part {
	l := lobby{desk, size}
	return spec.Group(
		kinds.PartyEnter.Handle(l.enter), kinds.PartyDepart.Handle(l.depart), kinds.PartyAct.Handle(l.act),
		kinds.PartyUpdate.Handle(update), kinds.PartyAudience.Handle(audience),
		kinds.PartyQueue.Handle(l.queue), kinds.PartyTicketNews.Handle(ticketNews), kinds.PartyTick.Handle(callRoll), kinds.PartyHere.Handle(l.here),
	)
}

// New returns the state of a party that waits for its leader to enter.
func New(leader string) *nodev1.Party {
	g := new(nodev1.Group)
	_ = group.Invite(g, leader, time.Now()) // an empty group refuses nobody
	return &nodev1.Party{Group: g, LeaderId: leader}
}

func view(c *actor.Context, p *nodev1.Party) *musterv1.Party {
	g := p.GetGroup()
	return &musterv1.Party{PartyId: group.Code(c), LeaderId: p.GetLeaderId(), Members: group.Members(g), Revision: g.GetRevision()}
}

// tell sends what news makes to each member but one, which may be empty.
func tell(c *actor.Context, p *nodev1.Party, except string, news *nodev1.PartyNews) {
	news.PartyId = group.Code(c)
	group.Tell(c, p.GetGroup(), except, func(id string) error { return kinds.PlayerPartyNews.Tell(c, id, news) })
}

func changed(c *actor.Context, p *nodev1.Party, except string) {
	p.Group.Revision++
	tell(c, p, except, &nodev1.PartyNews{News: &nodev1.PartyNews_Changed{Changed: view(c, p)}})
}

func (l lobby) enter(c *actor.Context, p *nodev1.Party, m *nodev1.Enter) (*musterv1.Party, error) {
	g, player := p.GetGroup(), group.ID(m.GetFellow())
	if old := group.Departure(g, player); old != nil { // an earlier session, whose end is not known yet
		if _, err := l.depart(c, p, old); err != nil || len(g.GetFellows()) == 0 {
			return nil, cmp.Or(err, error(group.ErrEnded))
		}
	}
	switch {
	case !group.Invited(g, player, time.Now()):
		return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "you have no invitation to this party, or it has lapsed")
	case p.GetTicket() != nil:
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the party is queued; try again when it has left the queue")
	}
	if err := l.checkRoom(g); err != nil {
		return nil, err
	}
	// A player whose Lobby dies cannot say that it leaves.
	if err := kinds.PartyDepart.Watch(c, kinds.Player.Ref(player), group.Leaving(m.GetFellow())); err != nil {
		return nil, err
	}
	group.Add(g, m.GetFellow())
	changed(c, p, player)
	return view(c, p), nil
}

func (l lobby) checkRoom(g *nodev1.Group) error {
	if len(g.GetFellows()) >= l.size {
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "a party has at most %d members", l.size)
	}
	return nil
}

func (l lobby) depart(c *actor.Context, p *nodev1.Party, m *nodev1.Depart) (actor.None, error) {
	g := p.GetGroup()
	if !group.Remove(c, g, m) {
		return nil, nil
	}
	// If the ticket has its battle already, the others still go there.
	_ = l.leaveQueue(c, p, "a member has left the party")
	if len(g.GetFellows()) == 0 {
		return nil, group.End(c, g, chat.OfParty(c.ID()))
	}
	if p.GetLeaderId() == m.GetPlayerId() {
		p.LeaderId = group.ID(g.GetFellows()[0])
	}
	changed(c, p, "")
	return nil, nil
}

func (l lobby) act(c *actor.Context, p *nodev1.Party, m *nodev1.Act) (*musterv1.Party, error) {
	g, caller := p.GetGroup(), m.GetPlayerId()
	err := group.Check(g, caller, noun)
	if err != nil {
		return nil, err
	}
	if _, anyone := m.GetAct().(*nodev1.Act_LeaveQueue); !anyone && caller != p.GetLeaderId() {
		return nil, errNotLeader
	}
	switch act := m.GetAct().(type) {
	case *nodev1.Act_LeaveQueue:
		if act.LeaveQueue != "" && act.LeaveQueue == p.GetPlaced() {
			return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the party has been matched, and its assignment is on the way")
		}
		err = l.leaveQueue(c, p, "a member has taken the party out of the queue")
	case *nodev1.Act_Invite:
		if err = l.checkRoom(g); err == nil {
			err = group.Invite(g, act.Invite, time.Now())
		}
	case *nodev1.Act_Kick:
		err = l.kick(c, p, act.Kick)
	case *nodev1.Act_HandOver:
		if err = group.CheckOther(g, caller, act.HandOver, noun); err == nil {
			p.LeaderId = act.HandOver
			changed(c, p, "")
		}
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "a party cannot do that")
	}
	return view(c, p), err
}

func (l lobby) kick(c *actor.Context, p *nodev1.Party, player string) error {
	if err := group.CheckOther(p.GetGroup(), p.GetLeaderId(), player, noun); err != nil {
		return err
	}
	reason := musterv1.Errorf(musterv1.Code_CODE_KICKED, "the leader has put you out of the party")
	if err := kinds.PlayerPartyLeft.Tell(c, player, &musterv1.PartyLeft{PartyId: group.Code(c), Reason: reason}); err != nil {
		return err
	}
	_, err := l.depart(c, p, group.Departure(p.GetGroup(), player))
	return err
}

func update(_ *actor.Context, p *nodev1.Party, f *nodev1.Fellow) (actor.None, error) {
	group.Update(p.GetGroup(), f)
	return nil, nil
}

func audience(_ *actor.Context, p *nodev1.Party, m *nodev1.GetAudience) (*nodev1.Audience, error) {
	return group.Audience(p.GetGroup(), m.GetPlayerId(), noun)
}
