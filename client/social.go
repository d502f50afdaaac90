package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Friends lists friends, requests, and blocked and muted players. Friend events follow changes.
func (s *Session) Friends(ctx context.Context) (*musterv1.Friends, error) {
	return ask[*musterv1.Friends](ctx, s, &musterv1.ListFriends{}, nil)
}

// AddFriend asks a player of the same zone, online or not, or accepts its request.
func (s *Session) AddFriend(ctx context.Context, playerID string) (*musterv1.Friend, error) {
	return ask[*musterv1.Friend](ctx, s, &musterv1.AddFriend{PlayerId: playerID}, nil)
}

// RemoveFriend ends a friendship, or declines or withdraws a request.
func (s *Session) RemoveFriend(ctx context.Context, playerID string) error {
	return s.Call(ctx, &musterv1.RemoveFriend{PlayerId: playerID}, nil)
}

// Block ends any friendship, and keeps away a player's requests, invitations and lines,
// and the player itself in matches. With false it lifts that.
func (s *Session) Block(ctx context.Context, playerID string, blocked bool) error {
	return s.Call(ctx, &musterv1.Block{PlayerId: playerID, Blocked: blocked}, nil)
}

// Mute hides a player's lines in every chat, or shows them again.
func (s *Session) Mute(ctx context.Context, playerID string, muted bool) error {
	return s.Call(ctx, &musterv1.Mute{PlayerId: playerID, Muted: muted}, nil)
}

// InviteToParty sends a player who is online an Invitation, and first opens a party if
// this player has none. Only the leader may.
func (s *Session) InviteToParty(ctx context.Context, playerID string) (*musterv1.Party, error) {
	return ask[*musterv1.Party](ctx, s, &musterv1.InviteToParty{PlayerId: playerID}, s.followLocked)
}

// JoinParty accepts an Invitation.
func (s *Session) JoinParty(ctx context.Context, id string) (*musterv1.Party, error) {
	return ask[*musterv1.Party](ctx, s, &musterv1.JoinParty{PartyId: id}, s.followLocked)
}

// LeaveParty also ends the party's ticket.
func (s *Session) LeaveParty(ctx context.Context) error {
	return s.call(ctx, &musterv1.LeaveParty{}, nil, func(proto.Message) { s.party = nil })
}

// KickFromParty puts a member out. Only the leader may.
func (s *Session) KickFromParty(ctx context.Context, playerID string) error {
	return s.Call(ctx, &musterv1.KickFromParty{PlayerId: playerID}, nil)
}

// HandOverParty makes another member the leader.
func (s *Session) HandOverParty(ctx context.Context, playerID string) error {
	return s.Call(ctx, &musterv1.HandOverParty{PlayerId: playerID}, nil)
}

// Party returns the newest state of the player's party, or nil.
func (s *Session) Party() *musterv1.Party {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.party
}

// Chat names a conversation.
type Chat struct {
	kind   musterv1.ChatKind
	player string
}

// WorldChat is that of everyone in the zone who has called JoinWorld.
func WorldChat() Chat { return Chat{kind: musterv1.ChatKind_CHAT_KIND_WORLD} }

// PartyChat is that of the player's party.
func PartyChat() Chat { return Chat{kind: musterv1.ChatKind_CHAT_KIND_PARTY} }

// RoomChat is that of the player's room.
func RoomChat() Chat { return Chat{kind: musterv1.ChatKind_CHAT_KIND_ROOM} }

// DirectChat is that with one other player, online or not.
func DirectChat(playerID string) Chat { return Chat{musterv1.ChatKind_CHAT_KIND_DIRECT, playerID} }

func (c Chat) message() *musterv1.Chat { return &musterv1.Chat{Kind: c.kind, PlayerId: c.player} }

// JoinWorld enters the world chat for this session, and returns its History. Later lines come as events.
func (s *Session) JoinWorld(ctx context.Context) ([]*musterv1.ChatLine, error) {
	history, err := ask[*musterv1.ChatHistory](ctx, s, &musterv1.JoinWorld{}, nil)
	return history.GetLines(), err
}

// LeaveWorld leaves the world chat.
func (s *Session) LeaveWorld(ctx context.Context) error {
	return s.Call(ctx, &musterv1.LeaveWorld{}, nil)
}

// Say adds a line, which comes as an event to everyone in the chat, this player too.
func (s *Session) Say(ctx context.Context, chat Chat, text string) (*musterv1.ChatLine, error) {
	return ask[*musterv1.ChatLine](ctx, s, &musterv1.Say{Chat: chat.message(), Text: text}, nil)
}

// History returns a chat's last 50 lines, oldest first.
func (s *Session) History(ctx context.Context, chat Chat) ([]*musterv1.ChatLine, error) {
	history, err := ask[*musterv1.ChatHistory](ctx, s, &musterv1.ReadChat{Chat: chat.message()}, nil)
	return history.GetLines(), err
}

// Conversations lists the player's direct chats, the latest first.
func (s *Session) Conversations(ctx context.Context) ([]*musterv1.Conversation, error) {
	all, err := ask[*musterv1.Conversations](ctx, s, &musterv1.ListConversations{}, nil)
	return all.GetConversations(), err
}
