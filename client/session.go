package client

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxEvents limits the events that wait for Session.Next.
const maxEvents = 1024

// Session is a signed-in player's link to its Lobby. It stays open during battles, and follows
// the player to another Lobby. If its Lobby is lost, it signs in again by itself while requests wait:
// the ticket, the room and the party then end with CODE_UNAVAILABLE, and a SignedIn event follows.
type Session struct {
	conn    *tether
	dialer  dialer
	settled chan struct{} // holds a token when there may be an outcome
	data    atomic.Pointer[content.Data]

	mu      sync.Mutex // guards the rest
	room    *musterv1.Room
	party   *musterv1.Party
	ticket  string // the id of the one that waits, if any
	outcome *outcome
	events  []proto.Message
	missed  int
	news    chan struct{} // if set, closed at the next event
	// stale, if set, is closed when the profile may have changed.
	stale chan struct{}
}

// PlayerID is the same at every login.
func (s *Session) PlayerID() string { return s.conn.signIn().GetPlayerId() }

// SessionID names the newest login.
func (s *Session) SessionID() string { return s.conn.signIn().GetSessionId() }

// Lobby is the door that the session is at now.
func (s *Session) Lobby() *musterv1.Hop { return s.conn.lobby() }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.conn.done }

// Err says why the session ended, and is nil until then. CODE_REPLACED means that
// the account has logged in elsewhere.
func (s *Session) Err() error { return s.conn.reason() }

// Close signs out. A Battle has a link of its own and goes on.
func (s *Session) Close() { s.conn.close() }

// Call sends a request, such as one of the game's own, and decodes the answer into
// reply unless that is nil. An empty answer leaves reply as it is.
func (s *Session) Call(ctx context.Context, request, reply proto.Message) error {
	return s.call(ctx, request, reply, nil)
}

// call runs succeeded under the lock, in order with the events.
func (s *Session) call(ctx context.Context, request, reply proto.Message, succeeded func(answer proto.Message)) error {
	var response *musterv1.Response
	err := s.conn.call(ctx, aim{}, request, nil, func(r *musterv1.Response) {
		if response = r; succeeded != nil {
			answer, _ := r.GetMessage().UnmarshalNew()
			s.mu.Lock()
			defer s.mu.Unlock()
			succeeded(answer)
		}
	})
	if err != nil || reply == nil || response.GetMessage() == nil {
		return err
	}
	if err := response.GetMessage().UnmarshalTo(reply); err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the server's answer is not a %s: %v", proto.MessageName(reply), err)
	}
	return nil
}

// ask is call with a new reply of type R, which is nil after an error.
func ask[R proto.Message](ctx context.Context, s *Session, request proto.Message, succeeded func(proto.Message)) (none R, _ error) {
	reply := none.ProtoReflect().New().Interface().(R)
	if err := s.call(ctx, request, reply, succeeded); err != nil {
		return none, err
	}
	return reply, nil
}

// Next waits for the Lobby's next event, which is only to be read: a ChatLine, Friend,
// Invitation, Party, PartyLeft, Room, RoomLeft, Queued, ReadyCheck, QueueFailed, Assigned,
// Profile, Rewarded, Mail, Announcement or SignedIn of package musterv1, or a message that the game
// has pushed. After the last it returns why the session ended.
//
// Nobody has to call it: 1024 events wait, and then the oldest gives way.
func (s *Session) Next(ctx context.Context) (proto.Message, error) {
	for ended := false; ; {
		event, news := s.takeEvent()
		if event != nil {
			return event, nil
		}
		if ended {
			return nil, s.Err()
		}
		select {
		case <-news:
		case <-s.Done():
			ended = true
		case <-ctx.Done():
			return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "an event")
		}
	}
}

// Missed counts the events that gave way before Next took them.
func (s *Session) Missed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.missed
}

func (s *Session) takeEvent() (event proto.Message, news <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.events) > 0 {
		event, s.events[0], s.events = s.events[0], nil, s.events[1:]
	} else if s.news == nil {
		s.news = make(chan struct{})
	}
	return event, s.news
}

func (s *Session) receive(f *musterv1.Frame, _ int) *musterv1.Error {
	event, unknown := link.Unpack(f.GetEvent())
	if unknown != nil { // it is for newer clients
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emitLocked(event)
	return nil
}

// lost ends what went with the session's Lobby.
func (s *Session) lost() {
	s.mu.Lock()
	defer s.mu.Unlock()
	reason := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the player's Lobby was lost")
	if s.ticket != "" {
		s.emitLocked(&musterv1.QueueFailed{TicketId: s.ticket, Error: reason})
	}
	if s.room != nil {
		s.emitLocked(&musterv1.RoomLeft{RoomId: s.room.GetRoomId(), Reason: reason})
	}
	if s.party != nil {
		s.emitLocked(&musterv1.PartyLeft{PartyId: s.party.GetPartyId(), Reason: reason})
	}
}

func (s *Session) emitLocked(event proto.Message) {
	s.followLocked(event)
	if s.events = append(s.events, event); len(s.events) > maxEvents {
		s.events[0], s.events = nil, s.events[1:]
		s.missed++
	}
	if s.news != nil {
		close(s.news)
		s.news = nil
	}
}

// followLocked keeps track of the room, the party, the ticket and results, from an event or an answer.
func (s *Session) followLocked(m proto.Message) {
	switch m := m.(type) {
	case *musterv1.Rewarded, *musterv1.SignedIn:
		if s.stale != nil {
			close(s.stale)
			s.stale = nil
		}
	case *musterv1.Room:
		if m.GetRoomId() != s.room.GetRoomId() || m.GetRevision() >= s.room.GetRevision() {
			s.room = m
		}
	case *musterv1.Party:
		if m.GetPartyId() != s.party.GetPartyId() || m.GetRevision() >= s.party.GetRevision() {
			s.party = m
		}
	case *musterv1.PartyLeft:
		s.party = nil
	case *musterv1.Queued:
		if m.GetTicketId() != s.ticket { // the party's leader has queued again
			s.ticket, s.outcome = m.GetTicketId(), nil
		}
	case *musterv1.Assigned:
		s.room, s.ticket = nil, ""
		s.settleLocked(m, nil)
	case *musterv1.RoomLeft:
		s.room = nil
		s.settleLocked(nil, m.GetReason())
		s.outcome.of = m.GetRoomId()
	case *musterv1.QueueFailed:
		s.settleLocked(nil, m.GetError())
		s.ticket, s.outcome.of = "", m.GetTicketId()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
