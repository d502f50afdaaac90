package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// RoomOption changes the room that OpenRoom opens.
type RoomOption func(*musterv1.OpenRoom)

// Listed shows the room in Rooms under this title.
func Listed(title string) RoomOption {
	return func(m *musterv1.OpenRoom) { m.Listed, m.Title = true, title }
}

// Locked asks this password of all who were not invited.
func Locked(password string) RoomOption { return func(m *musterv1.OpenRoom) { m.Password = password } }

// OpenRoom opens a room with this player as its host. Unless it is Listed, only its id leads to it.
func (s *Session) OpenRoom(ctx context.Context, mode string, options ...RoomOption) (*musterv1.Room, error) {
	m := &musterv1.OpenRoom{Mode: mode}
	for _, apply := range options {
		apply(m)
	}
	return begin[*musterv1.Room](ctx, s, m)
}

// JoinRoom enters a room that has no password, or that the player was invited to.
func (s *Session) JoinRoom(ctx context.Context, id string) (*musterv1.Room, error) {
	return s.JoinLockedRoom(ctx, id, "")
}

// JoinLockedRoom enters a room with its password.
func (s *Session) JoinLockedRoom(ctx context.Context, id, password string) (*musterv1.Room, error) {
	return begin[*musterv1.Room](ctx, s, &musterv1.JoinRoom{RoomId: id, Password: password})
}

// Rooms returns up to 50 listed rooms with a free place, by id. mode is empty for all.
// after is empty at first, and then the last id of the page before.
func (s *Session) Rooms(ctx context.Context, mode, after string) ([]*musterv1.Listing, error) {
	rooms, err := ask[*musterv1.Rooms](ctx, s, &musterv1.ListRooms{Mode: mode, After: after}, nil)
	return rooms.GetRooms(), err
}

// InviteToRoom sends a player who is online an Invitation to this one's room.
func (s *Session) InviteToRoom(ctx context.Context, playerID string) error {
	return s.Call(ctx, &musterv1.InviteToRoom{PlayerId: playerID}, nil)
}

// SetReady says whether the host may start.
func (s *Session) SetReady(ctx context.Context, ready bool) error {
	return s.Call(ctx, &musterv1.SetReady{Ready: ready}, nil)
}

// KickFromRoom puts a member out. Only the host may.
func (s *Session) KickFromRoom(ctx context.Context, playerID string) error {
	return s.Call(ctx, &musterv1.KickFromRoom{PlayerId: playerID}, nil)
}

// LeaveRoom is to a room what LeaveQueue is to the queue.
func (s *Session) LeaveRoom(ctx context.Context) error {
	return s.call(ctx, &musterv1.LeaveRoom{}, nil, func(proto.Message) {
		s.room = nil
		s.stopWaitingLocked()
	})
}

// StartRoom starts the room's battle once the others are ready. Only the host may; every
// member gets an assignment.
func (s *Session) StartRoom(ctx context.Context) error {
	return s.Call(ctx, &musterv1.StartRoom{}, nil)
}

// Room returns the newest state of the room that the player is in, or nil.
func (s *Session) Room() *musterv1.Room {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.room
}
