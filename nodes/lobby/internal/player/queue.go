package player

import (
	"errors"
	"log/slog"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const reminderTimer = "reminder"

// checkFree refuses a second way into a battle.
func (t *turn) checkFree() error {
	if ticket := t.session().GetTicket(); ticket != nil {
		return conflict("you are queued for %s; leave the queue first", ticket.GetMode())
	}
	if room := t.session().GetRoomId(); room != "" {
		return conflict("you are in room %s; leave it first", room)
	}
	return nil
}

// fellow is what matchmaking may know of the player. None of it comes with a request.
func (t *turn) fellow() *nodev1.Fellow {
	s := t.session()
	f := &nodev1.Fellow{
		Seeker: &nodev1.Seeker{
			Member: t.member(), SessionId: s.GetId(), Roles: slices.Clone(s.GetRoles()), Latencies: maps.Clone(s.GetLatencies()), Blocked: slices.Clone(t.p.GetBlocked()),
			Loadout: proto.CloneOf(s.GetLoadout()),
		},
		NodeId: t.Node.Entry.ID, SessionId: s.GetId(), InRoom: s.GetRoomId() != "", Ratings: map[string]*musterv1.Rating{},
	}
	for mode, rating := range t.Profile().GetRatings() {
		f.Ratings[mode] = proto.CloneOf(rating)
	}
	return f
}

func (t *turn) joinQueue(m *musterv1.JoinQueue) (*musterv1.Queued, error) {
	if err := t.checkFree(); err != nil {
		return nil, err
	}
	if err := t.equip(); err != nil {
		return nil, err
	}
	if t.session().GetPartyId() != "" {
		return t.queueParty(m)
	}
	held, queued, err := t.Desk.Submit(t, m, "", t.fellow())
	if err != nil {
		return nil, err
	}
	t.session().Ticket = held
	t.own().IfUndone(t.dropTicket)
	return queued, t.remindLater()
}

func (t *turn) remindLater() error {
	defer t.own().Unsaved(reminderTimer)
	return playerTick.After(t.Context, reminderTimer, kinds.TicketReminder, &nodev1.Tick{})
}

// ownTicket is nil if the player has none, or its party holds it.
func (t *turn) ownTicket() *nodev1.Ticket {
	if held := t.session().GetTicket(); held.GetPartyId() == "" {
		return held
	}
	return nil
}

func (t *turn) remind(*nodev1.Tick) error {
	held := t.ownTicket()
	if held == nil {
		return nil
	}
	return errors.Join(t.remindLater(), t.Desk.Remind(t.now(), held, t.fellow()))
}

// leaveQueue fails if the ticket has been matched: its assignment is on the way.
func (t *turn) leaveQueue(*musterv1.LeaveQueue) (err error) {
	if held := t.ownTicket(); held != nil {
		err = t.Desk.Cancel(t, held)
	} else if t.session().GetPartyId() != "" {
		_, err = t.actInParty(t.leavingQueue())
	}
	if held := t.session().GetTicket(); err == nil && held != nil {
		t.note(trace.Queue, "left the queue", "ticket", held.GetId())
	}
	if err == nil {
		t.forgetTicket()
	}
	return err
}

// dropTicket is leaveQueue for a player who will take no assignment.
func (t *turn) dropTicket() {
	if held := t.ownTicket(); held != nil {
		t.sent(t.Desk.Drop(t.now(), held))
	} else if s := t.session(); s.GetTicket() != nil && s.GetPartyId() != "" {
		t.sent(kinds.PartyAct.Tell(t.now(), t.inZone(s.GetPartyId()), t.leavingQueue()))
	}
	t.forgetTicket()
}

func (t *turn) leavingQueue() *nodev1.Act {
	return &nodev1.Act{PlayerId: t.ID(), Act: &nodev1.Act_LeaveQueue{LeaveQueue: t.session().GetTicket().GetId()}}
}

func (t *turn) forgetTicket() {
	t.session().Ticket = nil
	t.Cancel(reminderTimer)
}

// failTicket ends the ticket, if there is one, and tells the client why.
func (t *turn) failTicket(reason *musterv1.Error) {
	if held := t.session().GetTicket(); held != nil {
		t.forgetTicket()
		t.note(trace.Queue, "the ticket has ended without a battle", "ticket", held.GetId(), "error", reason)
		t.event(&musterv1.QueueFailed{TicketId: held.GetId(), Error: reason})
	}
}

// ticketNews takes one assignment for the present ticket, and none for any other.
func (t *turn) ticketNews(m *nodev1.TicketNews) error {
	if held := t.session().GetTicket(); held == nil || held.GetId() != m.GetTicketId() {
		return nil
	}
	switch news := m.GetNews().(type) {
	case *nodev1.TicketNews_Queued:
		t.event(news.Queued)
	case *nodev1.TicketNews_ReadyCheck:
		t.event(news.ReadyCheck)
	case *nodev1.TicketNews_RollCall:
		if party := t.session().GetTicket().GetPartyId(); party != "" {
			return kinds.PartyHere.Tell(t.now(), party, &nodev1.Here{PlayerId: t.ID()})
		}
		return t.remind(nil)
	case *nodev1.TicketNews_Failure:
		t.failTicket(news.Failure)
	case *nodev1.TicketNews_Places:
		loadout := t.loadoutOn(t.session().GetTicket())
		t.forgetTicket()
		for _, place := range news.Places.GetPlaces() {
			if place.GetPlayerId() == t.ID() {
				t.noteAssigned(place, slog.String("ticket", m.GetTicketId()))
				t.assign(place, loadout)
			}
		}
	}
	return nil
}

func (t *turn) answerReadyCheck(m *musterv1.AnswerReadyCheck) error {
	held := t.session().GetTicket()
	if held == nil {
		return conflict("you are not queued")
	}
	return t.Desk.Answer(t, held, &nodev1.Answer{TicketId: held.GetId(), PlayerId: t.ID(), MatchId: m.GetMatchId(), Accept: m.GetAccept()})
}

func (t *turn) setRoles(m *musterv1.SetRoles) error {
	if len(m.GetRoles()) > rules.MaxRoles || slices.ContainsFunc(m.GetRoles(), badName) {
		return invalid("a player may name %d roles of 1 to %d bytes", rules.MaxRoles, rules.MaxText)
	}
	t.session().Roles = m.GetRoles()
	return t.shareWithParty()
}

func (t *turn) setLatencies(m *musterv1.SetLatencies) error {
	for region, ms := range m.GetMs() {
		if len(m.GetMs()) > rules.MaxRegions || badName(region) || ms > rules.MaxLatency {
			return invalid("a player may report %d regions, with names of 1 to %d bytes and at most %d ms", rules.MaxRegions, rules.MaxText, rules.MaxLatency)
		}
	}
	t.session().Latencies = m.GetMs()
	return t.shareWithParty()
}

func badName(name string) bool { return name == "" || len(name) > rules.MaxText }

func (t *turn) listRegions(m *musterv1.ListRegions) (*musterv1.Regions, error) {
	return kinds.Regions.Call(t, t.Node.Actors, m)
}
