package player

import (
	"errors"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/lobby/internal/party"
	"github.com/muster/muster/nodes/lobby/internal/ticket"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var groupCode = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// cleanCode takes the id of a party or a room as people pass it on.
func cleanCode(typed string) (code string, ok bool) {
	code = strings.ToLower(strings.TrimSpace(typed))
	return code, groupCode.MatchString(code)
}

func errNoParty(code string) error {
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no party %.32q; it may have ended", code)
}

func (t *turn) inviteToParty(m *musterv1.InviteToParty) (*musterv1.Party, error) {
	if err := t.checkInvitee(m.GetPlayerId()); err != nil {
		return nil, err
	}
	if t.session().GetPartyId() == "" {
		code := kinds.NewID()
		if err := t.checkMayJoinParty(); err != nil {
			return nil, err
		}
		if err := kinds.Party.Create(t, t.inZone(code), party.New(t.ID())); err != nil {
			return nil, err
		}
		if _, err := t.joinParty(&musterv1.JoinParty{PartyId: code}); err != nil {
			return nil, err
		}
	}
	joined, err := t.actInParty(&nodev1.Act{Act: &nodev1.Act_Invite{Invite: m.GetPlayerId()}})
	if err != nil {
		return nil, err
	}
	return joined, playerInvitation.Tell(t, m.GetPlayerId(), &musterv1.Invitation{From: t.member(), PartyId: joined.GetPartyId()})
}

func (t *turn) checkMayJoinParty() error {
	if t.session().GetPartyId() != "" {
		return conflict("you are in a party; leave it first")
	}
	if held := t.session().GetTicket(); held != nil {
		return conflict("you are queued for %s; leave the queue first", held.GetMode())
	}
	return nil
}

func (t *turn) joinParty(m *musterv1.JoinParty) (*musterv1.Party, error) {
	code, ok := cleanCode(m.GetPartyId())
	if !ok {
		return nil, errNoParty(code)
	}
	if err := t.checkMayJoinParty(); err != nil {
		return nil, err
	}
	if err := t.equip(); err != nil {
		return nil, err
	}
	s := t.session()
	s.PartyId, s.Shown = code, t.fellow()
	t.own().IfUndone(t.departParty) // also after a timeout, when it may be in
	joined, err := kinds.PartyEnter.Ask(t, t.inZone(code), &nodev1.Enter{Fellow: s.Shown})
	if notFound(err) {
		return nil, errNoParty(code)
	} else if err != nil {
		return nil, err
	}
	return joined, t.watchGroup(kinds.Party.Ref(t.inZone(code)), &nodev1.GroupGone{PartyId: code})
}

func (t *turn) watchGroup(group actor.Ref, gone *nodev1.GroupGone) error {
	defer t.own().UnsavedWatch(group)
	return playerGroupGone.Watch(t.Context, group, gone)
}

// groupGone is for a party or a room that went with its Lobby.
func (t *turn) groupGone(m *nodev1.GroupGone) error {
	if !m.GetConfirmed() { // a watch may overtake the mail, such as the assignment of a room that has started
		m.Confirmed = true
		return playerGroupGone.Tell(t.now(), t.ID(), m)
	}
	if m.GetPartyId() != "" {
		return t.partyLeft(&musterv1.PartyLeft{PartyId: m.GetPartyId(), Reason: musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the party was lost with its Lobby")})
	}
	return t.roomLeft(&musterv1.RoomLeft{RoomId: m.GetRoomId(), Reason: musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the room was lost with its Lobby")})
}

var errNotInParty = conflict("you are in no party")

func (t *turn) actInParty(act *nodev1.Act) (*musterv1.Party, error) {
	code := t.session().GetPartyId()
	if code == "" {
		return nil, errNotInParty
	}
	act.PlayerId = t.ID()
	return kinds.PartyAct.Ask(t, t.inZone(code), act)
}

func (t *turn) kickFromParty(m *musterv1.KickFromParty) error {
	_, err := t.actInParty(&nodev1.Act{Act: &nodev1.Act_Kick{Kick: m.GetPlayerId()}})
	return err
}

func (t *turn) handOverParty(m *musterv1.HandOverParty) error {
	_, err := t.actInParty(&nodev1.Act{Act: &nodev1.Act_HandOver{HandOver: m.GetPlayerId()}})
	return err
}

// leaveParty waits for the party, whose ticket must be gone before the player has another.
func (t *turn) leaveParty(*musterv1.LeaveParty) error {
	code := t.session().GetPartyId()
	if code == "" {
		return nil
	}
	if _, err := kinds.PartyDepart.Ask(t, t.inZone(code), t.departure()); err != nil && !notFound(err) {
		t.departParty()
	}
	t.forgetParty()
	return nil
}

func (t *turn) departure() *nodev1.Depart {
	return &nodev1.Depart{PlayerId: t.ID(), SessionId: t.session().GetId()}
}

func (t *turn) departParty() {
	if code := t.session().GetPartyId(); code != "" {
		t.sent(kinds.PartyDepart.Tell(t.now(), t.inZone(code), t.departure()))
		t.forgetParty()
	}
}

func (t *turn) forgetParty() {
	s := t.session()
	t.Unwatch(kinds.Party.Ref(t.inZone(s.GetPartyId())))
	s.PartyId, s.Shown = "", nil
	t.failTicket(musterv1.Errorf(musterv1.Code_CODE_LEFT, "you are no longer in the party that queued"))
}

func (t *turn) partyLeft(m *musterv1.PartyLeft) error {
	if t.session().GetPartyId() == m.GetPartyId() {
		t.failTicket(m.GetReason())
		t.forgetParty()
		t.event(m)
	}
	return nil
}

func (t *turn) queueParty(m *musterv1.JoinQueue) (*musterv1.Queued, error) {
	s := t.session()
	id := t.inZone(s.GetPartyId())
	s.Shown = t.fellow()
	queued, err := kinds.PartyQueue.Ask(t, id, &nodev1.QueueParty{Fellow: s.Shown, Request: m})
	if errors.Is(err, actor.ErrOutcomeUnknown) { // a Before hook is undone, so the party must not stay queued
		t.sent(kinds.PartyAct.Tell(t.now(), id, t.leavingQueue()))
	}
	if err != nil {
		return nil, err
	}
	s.Ticket = &nodev1.Ticket{Id: queued.GetTicketId(), Mode: m.GetMode(), PartyId: id, Players: []*nodev1.Seeker{t.fellow().GetSeeker()}}
	t.own().IfUndone(t.dropTicket)
	return queued, nil
}

func (t *turn) partyNews(m *nodev1.PartyNews) error {
	s := t.session()
	if s.GetPartyId() != m.GetPartyId() {
		return nil
	}
	switch news := m.GetNews().(type) {
	case *nodev1.PartyNews_Changed:
		t.event(news.Changed)
	case *nodev1.PartyNews_TicketNews:
		return t.ticketNews(news.TicketNews)
	case *nodev1.PartyNews_Ticket:
		if s.GetTicket().GetId() == news.Ticket.GetId() {
			return nil // the leader has had its answer
		}
		if s.Ticket = news.Ticket; s.GetRoomId() != "" { // it came into the room just as the party queued
			t.dropTicket()
		} else {
			t.event(ticket.Queued(news.Ticket))
		}
	}
	return nil
}

// showFellow keeps the party's picture of the player up to date.
func (t *turn) showFellow() {
	s := t.session()
	if s.GetPartyId() == "" {
		return
	}
	if f := t.fellow(); !proto.Equal(f, s.GetShown()) {
		s.Shown = f
		t.sent(kinds.PartyUpdate.Tell(t.now(), t.inZone(s.GetPartyId()), f))
	}
}

// shareWithParty is showFellow that waits, so that the leader's next ticket is sure to have it.
func (t *turn) shareWithParty() error {
	s := t.session()
	if s.GetPartyId() == "" {
		return nil
	}
	f := t.fellow()
	if _, err := kinds.PartyUpdate.Ask(t, t.inZone(s.GetPartyId()), f); err != nil && !notFound(err) {
		return err
	}
	s.Shown = f
	return nil
}
