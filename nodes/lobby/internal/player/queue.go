package player

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const reminderTimer = "reminder"

func (l lobby) queueOf(t *nodev1.Ticket) string { return kinds.InZone(t.GetMode(), l.node.Entry.Zone) }

func (l lobby) joinQueue(c *actor.Context, p *nodev1.Player, name string) (*musterv1.Queued, error) {
	mode, err := l.node.Modes.Find(name)
	if err != nil {
		return nil, err
	}
	if mode.GetStreamed() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is streamed and has no queue; open a room for it", name)
	}
	if err := checkFree(p.GetSession()); err != nil {
		return nil, err
	}
	ticket := &nodev1.Ticket{Id: kinds.NewID(), Mode: name, Players: []*nodev1.Seeker{{Member: member(p)}}, SinceUnixMs: time.Now().UnixMilli()}
	// If the queue may have it, keep it: the reminders make sure.
	_, err = kinds.QueueSubmit.Ask(c, l.queueOf(ticket), proto.CloneOf(ticket))
	if err != nil && !errors.Is(err, actor.ErrOutcomeUnknown) {
		return nil, err
	}
	p.Session.Ticket = ticket
	return &musterv1.Queued{TicketId: ticket.GetId()}, remindLater(c)
}

func remindLater(c *actor.Context) error {
	defer actorsys.Of(c).Unsaved(reminderTimer)
	return kinds.PlayerTick.After(c, reminderTimer, kinds.TicketReminder, &nodev1.Tick{})
}

func (l lobby) remind(c *actor.Context, p *nodev1.Player, _ *nodev1.Tick) (actor.None, error) {
	ticket := p.GetSession().GetTicket()
	if ticket == nil {
		return nil, nil
	}
	return nil, errors.Join(remindLater(c), kinds.QueueSubmit.Tell(c, l.queueOf(ticket), proto.CloneOf(ticket)))
}

// leaveQueue fails if the ticket has been matched: its assignment is on the way.
func (l lobby) leaveQueue(c *actor.Context, s *nodev1.Session) error {
	ticket := s.GetTicket()
	if ticket == nil {
		return nil
	}
	_, err := kinds.QueueCancel.Ask(c, l.queueOf(ticket), &nodev1.CancelTicket{TicketId: ticket.GetId()})
	if musterv1.CodeOf(err) == musterv1.Code_CODE_CONFLICT {
		return err
	}
	forgetTicket(c, s) // a queue that was not reached drops it for want of reminders
	return nil
}

// dropTicket is leaveQueue for a client that has gone.
func (l lobby) dropTicket(c *actor.Context, s *nodev1.Session) error {
	ticket := s.GetTicket()
	if ticket == nil {
		return nil
	}
	forgetTicket(c, s)
	return kinds.QueueCancel.Tell(c, l.queueOf(ticket), &nodev1.CancelTicket{TicketId: ticket.GetId(), Gone: true})
}

func forgetTicket(c *actor.Context, s *nodev1.Session) {
	s.Ticket = nil
	c.Cancel(reminderTimer)
}

func queueFailed(c *actor.Context, p *nodev1.Player, m *nodev1.TicketNews) (actor.None, error) {
	if s := p.GetSession(); s.GetTicket().GetId() == m.GetTicketId() {
		forgetTicket(c, s)
		if m.GetFailure() != nil {
			push(c, &musterv1.QueueFailed{TicketId: m.GetTicketId(), Error: m.GetFailure()})
		} else {
			push(c, m.GetPlaces().GetPlaces()[0])
		}
	}
	return nil, nil
}
