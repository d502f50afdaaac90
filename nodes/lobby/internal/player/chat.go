package player

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/group"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	maxLine           = 500
	keptConversations = 100
)

func forbidden(format string, args ...any) *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, format, args...)
}

// sharedChat returns the id of a chat that the player is in, and who else is.
func (t *turn) sharedChat(kind musterv1.ChatKind) (id string, audience *nodev1.Audience, err error) {
	s, me := t.session(), &nodev1.GetAudience{PlayerId: t.ID()}
	switch kind {
	case musterv1.ChatKind_CHAT_KIND_WORLD:
		if !s.GetInWorld() {
			return "", nil, forbidden("you are not in the world chat; join it first")
		}
		return chat.World(t.zone()), nil, nil
	case musterv1.ChatKind_CHAT_KIND_PARTY:
		if s.GetPartyId() == "" {
			return "", nil, forbidden("you are in no party")
		}
		id = t.inZone(s.GetPartyId())
		audience, err = kinds.PartyAudience.Ask(t, id, me)
		return chat.OfParty(id), audience, err
	case musterv1.ChatKind_CHAT_KIND_ROOM:
		if s.GetRoomId() == "" {
			return "", nil, forbidden("you are in no room")
		}
		id = t.inZone(s.GetRoomId())
		audience, err = kinds.RoomAudience.Ask(t, id, me)
		return chat.OfRoom(id), audience, err
	default:
		return "", nil, invalid("name a chat: the world's, the party's, the room's or a direct one")
	}
}

func (t *turn) say(m *musterv1.Say) (*musterv1.ChatLine, error) {
	text, err := limit.Line("a line", m.GetText(), maxLine)
	if err != nil {
		return nil, err
	} else if text == "" {
		return nil, invalid("a line needs some text")
	}
	now := time.Now()
	if left := t.p.GetSilentUntilUnixMs() - now.UnixMilli(); left > 0 {
		err := forbidden("an operator has silenced you until %s", time.UnixMilli(t.p.GetSilentUntilUnixMs()).UTC().Format(time.RFC3339))
		err.Reason, err.RetryAfterMs = "silenced", uint64(left)
		return nil, err
	}
	if err := t.ChatRate.Spend(&t.session().ChatRestedUnixUs, now, "lines"); err != nil {
		return nil, err
	}
	line := &musterv1.ChatLine{Kind: m.GetChat().GetKind(), From: t.member(), Text: text}
	if line.GetKind() == musterv1.ChatKind_CHAT_KIND_DIRECT {
		return t.sayTo(m.GetChat().GetPlayerId(), line)
	}
	id, audience, err := t.sharedChat(line.GetKind())
	if err != nil {
		return nil, err
	}
	return kinds.ChatSpeak.Ask(t, id, &nodev1.Speak{Line: line, Audience: audience})
}

func (t *turn) sayTo(id string, line *musterv1.ChatLine) (*musterv1.ChatLine, error) {
	other, err := askOther(t, playerAccost, id, &nodev1.Accost{From: t.member(), Direct: true})
	if err != nil {
		return nil, err
	}
	if t.conversation(id) < 0 { // then nothing would lead an export or an erasure to the line
		t.own().IfUndone(func() { t.sent(t.forgetLines(t.now(), id)) })
	}
	if err := t.converse(other.GetPlayer(), false); err != nil {
		return nil, err
	}
	if line.ToPlayerId = id; other.GetDeaf() {
		now := time.Now()
		line.Number, line.UnixMs = uint64(now.UnixMicro()), now.UnixMilli()
		t.event(line)
		return line, nil
	}
	audience := new(nodev1.Audience)
	group.Listen(audience, t.Node.Entry.ID, t.ID())
	group.Listen(audience, other.GetNodeId(), id)
	return kinds.DirectSpeak.Ask(t, chat.Between(t.ID(), id), &nodev1.Speak{Line: line, Audience: audience})
}

// accosted is always online to a blocked player, who so learns nothing.
func (t *turn) accosted(m *nodev1.Accost) (*nodev1.Accosted, error) {
	answer := &nodev1.Accosted{Player: t.member(), Deaf: slices.Contains(t.p.GetBlocked(), m.GetFrom().GetPlayerId())}
	if t.Online() || answer.GetDeaf() {
		answer.NodeId = t.Node.Entry.ID
	}
	if !m.GetDirect() || answer.GetDeaf() {
		return answer, nil
	}
	return answer, t.converse(m.GetFrom(), !t.Online() && !slices.Contains(t.p.GetMuted(), m.GetFrom().GetPlayerId()))
}

func (t *turn) conversation(id string) int {
	return slices.IndexFunc(t.p.GetConversations(), func(c *musterv1.Conversation) bool { return c.GetPlayer().GetPlayerId() == id })
}

// converse puts a direct chat first. The player's lines leave one that drops off the end,
// since nothing would lead an export or an erasure to them.
func (t *turn) converse(other *musterv1.Member, unread bool) error {
	if i := t.conversation(other.GetPlayerId()); i >= 0 {
		unread = unread || t.p.Conversations[i].GetUnread()
		t.p.Conversations = slices.Delete(t.p.Conversations, i, i+1)
	}
	t.p.Conversations = slices.Insert(t.p.Conversations, 0, &musterv1.Conversation{Player: other, Unread: unread})
	if len(t.p.Conversations) <= keptConversations {
		return nil
	}
	dropped := t.p.Conversations[keptConversations].GetPlayer().GetPlayerId()
	t.p.Conversations = t.p.Conversations[:keptConversations]
	return t.forgetLines(t, dropped)
}

func (t *turn) forgetLines(ctx context.Context, other string) error {
	return kinds.DirectForget.Tell(ctx, chat.Between(t.ID(), other), &nodev1.Forget{PlayerId: t.ID()})
}

func (t *turn) listConversations(*musterv1.ListConversations) (*musterv1.Conversations, error) {
	return &musterv1.Conversations{Conversations: t.p.GetConversations()}, nil
}

func (t *turn) readChat(m *musterv1.ReadChat) (*musterv1.ChatHistory, error) {
	if m.GetChat().GetKind() != musterv1.ChatKind_CHAT_KIND_DIRECT {
		id, _, err := t.sharedChat(m.GetChat().GetKind())
		if err != nil {
			return nil, err
		}
		return t.visible(kinds.ChatRecall.Ask(t, id, &nodev1.Recall{}))
	}
	other := m.GetChat().GetPlayerId()
	i := t.conversation(other)
	if i < 0 {
		return &musterv1.ChatHistory{}, t.checkOther(other)
	}
	t.p.Conversations[i].Unread = false
	return t.visible(kinds.DirectRecall.Ask(t, chat.Between(t.ID(), other), &nodev1.Recall{}))
}

func (t *turn) visible(history *musterv1.ChatHistory, err error) (*musterv1.ChatHistory, error) {
	if err != nil {
		return nil, err
	}
	unwanted := hidden(t.p)
	history.Lines = slices.DeleteFunc(history.Lines, func(l *musterv1.ChatLine) bool { return unwanted[l.GetFrom().GetPlayerId()] })
	return history, nil
}

// joinWorld listens before it reads, so a line is in the history or comes as an event.
func (t *turn) joinWorld(*musterv1.JoinWorld) (*musterv1.ChatHistory, error) {
	was := t.session().GetInWorld()
	t.Roster.Hold(t.ID())
	t.setInWorld(true)
	t.own().IfUndone(func() { t.setInWorld(was) })
	history, err := kinds.ChatRecall.Ask(t, chat.World(t.zone()), &nodev1.Recall{})
	t.Roster.Release(t.ID(), history.GetLines(), false)
	return t.visible(history, err)
}

func (t *turn) strayLine(line *musterv1.ChatLine) error {
	if !hidden(t.p)[line.GetFrom().GetPlayerId()] {
		t.event(line)
	}
	return nil
}

func (t *turn) leaveWorld(*musterv1.LeaveWorld) error {
	t.setInWorld(false)
	return nil
}

func (t *turn) setInWorld(in bool) {
	t.session().InWorld = in
	t.enrol()
}

func (t *turn) silence(m *nodev1.Silence) error {
	t.p.SilentUntilUnixMs = m.GetUntilUnixMs()
	return nil
}
