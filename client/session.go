package client

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Session is a signed-in player's link to its Lobby. It stays open during battles.
type Session struct {
	conn     *conn
	signedIn *musterv1.SignedIn
	dialer   dialer
	settled  chan struct{} // holds a token when there may be an outcome

	mu      sync.Mutex // guards room and outcome
	room    *musterv1.Room
	outcome *outcome
}

// outcome is how the newest ticket or room ended, until Assignment takes it.
type outcome struct {
	assigned *musterv1.Assigned
	err      error
}

// PlayerID is the same at every login.
func (s *Session) PlayerID() string { return s.signedIn.GetPlayerId() }

// SessionID names this login.
func (s *Session) SessionID() string { return s.signedIn.GetSessionId() }

// Lobby is the hop that Login gave.
func (s *Session) Lobby() *musterv1.Hop { return s.signedIn.GetLobby() }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.conn.done }

// Err says why the session ended, and is nil until then. CODE_REPLACED means that
// the account has logged in elsewhere.
func (s *Session) Err() error { return s.conn.reason() }

// Close signs out. A Battle has a link of its own and goes on.
func (s *Session) Close() { s.conn.close() }

// Profile returns what is saved of the player. A battle's result gets there
// shortly after the battle.
func (s *Session) Profile(ctx context.Context) (*musterv1.Profile, error) {
	profile := new(musterv1.Profile)
	if err := s.conn.call(ctx, aim{}, &musterv1.GetProfile{}, profile, nil); err != nil {
		return nil, err
	}
	return profile, nil
}

// Modes lists what can be played.
func (s *Session) Modes(ctx context.Context) ([]*musterv1.Mode, error) {
	var modes musterv1.Modes
	err := s.conn.call(ctx, aim{}, &musterv1.ListModes{}, &modes, nil)
	return modes.GetModes(), err
}

// Play is Queue, Assignment and Join. If ctx ends while it waits, the player stays queued.
func (s *Session) Play(ctx context.Context, mode string) (*Battle, error) {
	if err := s.Queue(ctx, mode); err != nil {
		return nil, err
	}
	assigned, err := s.Assignment(ctx)
	if err != nil {
		return nil, err
	}
	return s.Join(ctx, assigned)
}

// Queue asks for a match. Assignment gives the outcome.
func (s *Session) Queue(ctx context.Context, mode string) error {
	return s.begin(ctx, &musterv1.JoinQueue{Mode: mode}, nil)
}

// LeaveQueue gives up the ticket. Assignment then fails with CODE_LEFT, unless
// an assignment came first.
func (s *Session) LeaveQueue(ctx context.Context) error {
	return s.leave(ctx, &musterv1.LeaveQueue{}, false)
}

// OpenRoom opens a room with this player as its host.
func (s *Session) OpenRoom(ctx context.Context, mode string) (*musterv1.Room, error) {
	return s.enter(ctx, &musterv1.OpenRoom{Mode: mode})
}

// JoinRoom enters another player's room.
func (s *Session) JoinRoom(ctx context.Context, id string) (*musterv1.Room, error) {
	return s.enter(ctx, &musterv1.JoinRoom{RoomId: id})
}

// LeaveRoom is to a room what LeaveQueue is to the queue.
func (s *Session) LeaveRoom(ctx context.Context) error {
	return s.leave(ctx, &musterv1.LeaveRoom{}, true)
}

// StartRoom starts the room's battle. Only the host may; every member gets an assignment.
func (s *Session) StartRoom(ctx context.Context) error {
	return s.conn.call(ctx, aim{}, &musterv1.StartRoom{}, nil, nil)
}

// Room returns the newest state of the room that the player is in, or nil.
func (s *Session) Room() *musterv1.Room {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.room
}

// Assignment waits until the queue or the room leads to a battle, or fails to.
// Each outcome is returned once.
func (s *Session) Assignment(ctx context.Context) (*musterv1.Assigned, error) {
	for ended := false; ; {
		s.mu.Lock()
		o := s.outcome
		s.outcome = nil
		s.mu.Unlock()
		if o != nil {
			return o.assigned, o.err
		}
		if ended {
			return nil, s.Err()
		}
		select {
		case <-s.settled:
		case <-s.Done():
			ended = true
		case <-ctx.Done():
			return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a battle")
		}
	}
}

func (s *Session) enter(ctx context.Context, m proto.Message) (*musterv1.Room, error) {
	room := new(musterv1.Room)
	if err := s.begin(ctx, m, room); err != nil {
		return nil, err
	}
	return room, nil
}

// begin starts a new wait for a battle. If the server agrees, an earlier outcome
// that nobody took is void; one that overtook the answer is not.
func (s *Session) begin(ctx context.Context, m, reply proto.Message) error {
	s.mu.Lock()
	earlier := s.outcome
	s.mu.Unlock()
	return s.conn.call(ctx, aim{}, m, reply, func(r *musterv1.Response) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.outcome == earlier {
			s.outcome = nil
		}
		if room := new(musterv1.Room); s.outcome == nil && r.GetMessage().UnmarshalTo(room) == nil {
			s.keepRoomLocked(room)
		}
	})
}

func (s *Session) leave(ctx context.Context, m proto.Message, room bool) error {
	return s.conn.call(ctx, aim{}, m, nil, func(*musterv1.Response) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if room {
			s.room = nil
		}
		if s.outcome == nil && s.room == nil {
			s.settleLocked(nil, musterv1.Errorf(musterv1.Code_CODE_LEFT, "the player no longer waits for a battle"))
		}
	})
}

func (s *Session) receive(f *musterv1.Frame, _ int) *musterv1.Error {
	// Events of types that this program lacks are for newer clients.
	event, _ := link.Unpack(f.GetEvent())
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event := event.(type) {
	case *musterv1.Room:
		s.keepRoomLocked(event)
	case *musterv1.Assigned:
		s.room = nil
		s.settleLocked(event, nil)
	case *musterv1.QueueFailed:
		reason := event.GetError()
		if reason == nil {
			reason = musterv1.Errorf(musterv1.Code_CODE_INTERNAL, "the ticket ended without a reason")
		}
		s.settleLocked(nil, reason)
	}
	return nil
}

func (s *Session) keepRoomLocked(room *musterv1.Room) {
	if room.GetRoomId() != s.room.GetRoomId() || room.GetRevision() >= s.room.GetRevision() {
		s.room = room
	}
}

func (s *Session) settleLocked(assigned *musterv1.Assigned, err error) {
	s.outcome = &outcome{assigned, err}
	signal(s.settled)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
