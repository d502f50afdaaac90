package player

import (
	"cmp"
	"time"

	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/lobby/internal/roster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const arrivalTimer, restTimer = "arrival", "rest"

var errReplaced = musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this account has signed in somewhere else")

// online is the present session with its link. Every message about a link names its
// session, so one that is late cannot touch the next.
type online struct {
	lobby   *lobby
	player  string
	session *nodev1.Session
	link    *gate.Link

	entered roster.Entry // what the roster had, during a move
	moved   bool
}

// Close implements actorsys.Local. Parties, rooms and queues find out by themselves.
func (o *online) Close(error) {
	if o.moved {
		return
	}
	o.lobby.step(trace.Logout, o.player, o.session.GetId(), "the session has ended, since this Lobby no longer holds the player")
	o.end(musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this Lobby no longer holds the player; sign in again"))
}

func (o *online) entry(p *nodev1.Player) roster.Entry {
	return roster.Entry{Link: o.link, InWorld: o.session.GetInWorld(), Hidden: hidden(p)}
}

func (o *online) end(reason *musterv1.Error) {
	o.link.Close(reason)
	o.lobby.Roster.Remove(o.player)
	o.lobby.tellFriends(o.session, &nodev1.Sighting{PlayerId: o.player, NodeId: o.lobby.Node.Entry.ID})
}

func (t *turn) openSession(m *nodev1.OpenSession) (*musterv1.SignedIn, error) {
	if t.Closing.Load() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the player's Lobby is stopping; sign in again in a moment")
	}
	// A repeat of the same sign-in finds the session that it opened before.
	if s, after := t.session(), m.GetAfterSession(); s != nil && after != "" && after != s.GetId() && after != s.GetAfterSession() {
		return nil, errReplaced
	}
	if name := m.GetName(); name != "" && name != t.Profile().GetName() { // a guest has linked one
		t.Profile().Name = name
		t.own().SaveWith(t.ranks.Rename(t.ID(), name))
		t.publishScores()
	}
	t.endSession(errReplaced)
	last, _ := t.own().Local().(resting)
	t.own().SetLocal(nil)
	t.Cancel(restTimer)
	s := &nodev1.Session{Id: kinds.NewID(), AfterSession: m.GetAfterSession(), ChatRestedUnixUs: last.chat, SocialRestedUnixUs: last.social}
	t.p.Session = s
	err := kinds.PlayerDetach.After(t.Context, arrivalTimer, pass.Lifetime, &nodev1.Detach{Subject: s.Id})
	t.own().Unsaved(arrivalTimer)
	return &musterv1.SignedIn{PlayerId: t.ID(), SessionId: s.Id, Lobby: t.Door.Hop(t.ID(), s.Id), BattleId: t.runningBattle()}, err
}

func (t *turn) attach(m *nodev1.Attach) error {
	link, err := t.Door.Link(m)
	s := t.session()
	switch {
	case err != nil:
		return err
	case s == nil:
		return musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "this session has ended; sign in again")
	case s.GetId() != m.GetSubject():
		return errReplaced
	}
	s.Link = m.GetLink()
	own := t.own()
	own.SetLocal(&online{lobby: t.lobby, player: t.ID(), session: s, link: link})
	s.Announced = t.presence()
	own.IfUndone(func() { // the door turns the client away, and the timer ends the session
		s.Link = 0
		own.SetLocal(nil)
	})
	own.AfterSave(func() {
		t.Cancel(arrivalTimer)
		t.note(trace.Lobby, "entered the Lobby")
		t.enrol()
		t.greetFriends()
	})
	if t.game.OnCreate != nil && !t.p.GetCreated() {
		if _, err := t.gameData(); err != nil {
			return err
		}
	}
	return t.hook(t.game.OnSignIn)
}

// enrol tells the roster what the player now listens to.
func (t *turn) enrol() {
	if o, ok := t.own().Local().(*online); ok {
		t.Roster.Set(t.ID(), o.entry(t.p))
	}
}

func (t *turn) detach(m *nodev1.Detach) error {
	if s := t.session(); s.GetId() == m.GetSubject() && s.GetLink() == m.GetLink() {
		t.endSession(musterv1.Errorf(musterv1.Code_CODE_LEFT, "the session has ended"))
	}
	return nil
}

func (t *turn) kick(m *nodev1.Kick) error {
	reason := cmp.Or(m.GetReason(), musterv1.Errorf(musterv1.Code_CODE_KICKED, "an operator has ended this session"))
	defer t.endSession(reason)
	return t.expel(reason)
}

// endSession closes the link and gives up the ticket, the party and the room.
func (t *turn) endSession(reason *musterv1.Error) {
	if t.session() == nil {
		return
	}
	t.note(trace.Logout, "the session has ended", "reason", reason.GetCode().Name(), "reached_lobby", t.Online())
	if o, ok := t.own().Local().(*online); ok {
		o.end(reason)
		t.own().SetLocal(nil)
		if t.game.OnSignOut != nil {
			t.sent(playerSignedOut.Tell(t.now(), t.ID(), &nodev1.SignedOut{}))
		}
	}
	t.Cancel(arrivalTimer)
	t.departParty()
	t.dropTicket()
	t.departRoom()
	t.unwatchBattle()
	t.rest(resting{t.session().GetChatRestedUnixUs(), t.session().GetSocialRestedUnixUs()})
	t.p.Session = nil
}

// resting keeps the rate limits of a session that has ended, so that a new login does not refill them.
type resting struct{ chat, social int64 }

// Close implements actorsys.Local.
func (resting) Close(error) {}

func (t *turn) rest(r resting) {
	if left := time.Until(time.UnixMicro(max(r.chat, r.social))); left > 0 && playerRested.After(t.Context, restTimer, left, &nodev1.Rested{}) == nil {
		t.own().Unsaved(restTimer)
		t.own().SetLocal(r)
	}
}

func (t *turn) rested(*nodev1.Rested) error {
	t.own().SetLocal(nil)
	return nil
}

func (t *turn) signedOut(*nodev1.SignedOut) error { return t.hook(t.game.OnSignOut) }
