package party

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/lobby/internal/group"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const reminderTimer = "reminder"

func (l lobby) queue(c *actor.Context, p *nodev1.Party, m *nodev1.QueueParty) (*musterv1.Queued, error) {
	g := p.GetGroup()
	if group.ID(m.GetFellow()) != p.GetLeaderId() {
		return nil, errNotLeader
	}
	if p.GetTicket() != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the party is queued for %s; leave the queue first", p.GetTicket().GetMode())
	}
	group.Update(g, m.GetFellow())
	for _, f := range g.GetFellows() {
		if f.GetInRoom() {
			return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "%s is in a room, so the party cannot queue", f.GetSeeker().GetMember().GetName())
		}
	}
	t, queued, err := l.desk.Submit(c, m.GetRequest(), c.ID(), g.GetFellows()...)
	if err != nil {
		return nil, err
	}
	p.Ticket = t
	stub := &nodev1.Ticket{Id: t.GetId(), Mode: t.GetMode(), SinceUnixMs: t.GetSinceUnixMs(), PartyId: t.GetPartyId()}
	for _, seeker := range t.GetPlayers() { // each member keeps its loadout for the result
		if seeker.GetLoadout() != nil {
			stub.Players = append(stub.Players, proto.CloneOf(&nodev1.Seeker{Member: seeker.GetMember(), Loadout: seeker.GetLoadout()}))
		}
	}
	tell(c, p, "", &nodev1.PartyNews{News: &nodev1.PartyNews_Ticket{Ticket: stub}})
	if queued.GetEstimateMs() != 0 {
		news := &nodev1.TicketNews{TicketId: t.GetId(), News: &nodev1.TicketNews_Queued{Queued: queued}}
		tell(c, p, p.GetLeaderId(), &nodev1.PartyNews{News: &nodev1.PartyNews_TicketNews{TicketNews: news}})
	}
	return queued, remindLater(c)
}

func remindLater(c *actor.Context) error {
	return kinds.PartyTick.After(c, reminderTimer, kinds.TicketReminder, &nodev1.Tick{})
}

// callRoll asks who is there. The ticket is repeated only once all have answered, so a
// member whose Lobby has just died is not matched.
func callRoll(c *actor.Context, p *nodev1.Party, _ *nodev1.Tick) (actor.None, error) {
	if p.GetTicket() == nil {
		return nil, nil
	}
	p.Here = nil
	call := &nodev1.TicketNews{TicketId: p.GetTicket().GetId(), News: &nodev1.TicketNews_RollCall{RollCall: &nodev1.RollCall{}}}
	tell(c, p, "", &nodev1.PartyNews{News: &nodev1.PartyNews_TicketNews{TicketNews: call}})
	return nil, remindLater(c)
}

func (l lobby) here(c *actor.Context, p *nodev1.Party, m *nodev1.Here) (actor.None, error) {
	if p.GetTicket() == nil || slices.Contains(p.GetHere(), m.GetPlayerId()) {
		return nil, nil
	}
	if p.Here = append(p.Here, m.GetPlayerId()); len(p.Here) != len(p.GetGroup().GetFellows()) {
		return nil, nil
	}
	return nil, l.desk.Remind(c, p.GetTicket(), p.GetGroup().GetFellows()...)
}

// leaveQueue fails if the ticket has been given a battle.
func (l lobby) leaveQueue(c *actor.Context, p *nodev1.Party, why string) error {
	t := p.GetTicket()
	if t == nil {
		return nil
	}
	if err := l.desk.Cancel(c, t); err != nil {
		return err
	}
	failure := &nodev1.TicketNews_Failure{Failure: musterv1.Errorf(musterv1.Code_CODE_LEFT, "%s", why)}
	_, err := ticketNews(c, p, &nodev1.TicketNews{TicketId: t.GetId(), News: failure})
	return err
}

func ticketNews(c *actor.Context, p *nodev1.Party, news *nodev1.TicketNews) (actor.None, error) {
	if p.GetTicket() == nil || p.GetTicket().GetId() != news.GetTicketId() {
		return nil, nil
	}
	if news.GetRollCall() != nil {
		return callRoll(c, p, nil)
	}
	if news.GetPlaces() != nil {
		p.Placed = news.GetTicketId()
	}
	if news.GetPlaces() != nil || news.GetFailure() != nil {
		p.Ticket = nil
		c.Cancel(reminderTimer)
	}
	tell(c, p, "", &nodev1.PartyNews{News: &nodev1.PartyNews_TicketNews{TicketNews: news}})
	return nil, nil
}
