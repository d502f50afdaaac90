// Package chat holds the actors that put a conversation's lines in order. A chat sends
// each line once to each Lobby that has listeners, whose relay passes it on.
//
// A chat checks nobody: a player's actor asks only for chats that it is in.
package chat

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	keptLines = 50
	// How long a Lobby that takes no more mail may hold up the others.
	relayPatience = 20 * time.Millisecond
)

// World is the id of a zone's chat.
func World(zone string) string { return kinds.InZone("world", zone) }

const partyPrefix, roomPrefix = "party:", "room:"

// OfParty is the id of the chat of the party whose actor has this id.
func OfParty(id string) string { return partyPrefix + id }

// OfRoom is the same for a room.
func OfRoom(id string) string { return roomPrefix + id }

// Between is the id of the direct chat of two players of one zone. It is stored.
func Between(a, b string) string {
	account, _, _ := strings.Cut(min(a, b), "@")
	return account + ":" + max(a, b)
}

type lobby struct {
	node  *node.Node
	world limit.Rate
}

// Handlers returns the chats' handlers. world bounds all speakers of a zone together.
func Handlers(n *node.Node, world limit.Rate) actor.Part {
	l := lobby{n, world}
	return spec.Group(
		kinds.Chat.OnStart(followGroup), kinds.ChatSpeak.Handle(l.speak), kinds.ChatRecall.Handle(recall), kinds.ChatErase.Handle(end),
		kinds.DirectSpeak.Handle(l.speak), kinds.DirectRecall.Handle(recall), kinds.DirectErase.Handle(erase), kinds.DirectForget.Handle(forget),
	)
}

// followGroup ends the chat of a party or a room when that has gone, also with its Lobby.
func followGroup(c *actor.Context, _ *nodev1.Chat) error {
	if party, ok := strings.CutPrefix(c.ID(), partyPrefix); ok {
		return kinds.ChatErase.Watch(c, kinds.Party.Ref(party), &nodev1.Erase{})
	}
	if room, ok := strings.CutPrefix(c.ID(), roomPrefix); ok {
		return kinds.ChatErase.Watch(c, kinds.Room.Ref(room), &nodev1.Erase{})
	}
	return nil
}

func (l lobby) speak(c *actor.Context, chat *nodev1.Chat, m *nodev1.Speak) (*musterv1.ChatLine, error) {
	now, line, nodes := time.Now(), m.GetLine(), m.GetAudience().GetNodes()
	if m.GetAudience() == nil {
		if err := l.world.Spend(&chat.RestedUnixUs, now, "lines in the world chat"); err != nil {
			return nil, err
		}
		nodes = l.lobbies()
	}
	// By the clock, so that the numbers go on rising in a chat that has lost its node.
	chat.LastNumber = max(chat.GetLastNumber()+1, uint64(now.UnixMicro()))
	line.Number, line.UnixMs = chat.GetLastNumber(), now.UnixMilli()
	chat.Lines = append(slices.Delete(chat.Lines, 0, max(0, len(chat.Lines)+1-keptLines)), line)

	sent := proto.CloneOf(line)
	for id, listeners := range nodes {
		ctx, cancel := context.WithTimeout(c, relayPatience)
		err := kinds.RelayLine.TellAt(ctx, actor.Address{ID: id, Node: id}, &nodev1.Relay{Line: sent, PlayerIds: listeners.GetPlayerIds()})
		cancel()
		l.node.Report("pass a line to a Lobby", err)
	}
	return line, nil
}

func (l lobby) lobbies() map[string]*nodev1.Listeners {
	all := map[string]*nodev1.Listeners{}
	for _, e := range l.node.Member.Nodes() {
		if e.Role == cluster.Lobby && e.Zone == l.node.Entry.Zone {
			all[e.ID] = nil
		}
	}
	return all
}

func recall(_ *actor.Context, chat *nodev1.Chat, _ *nodev1.Recall) (*musterv1.ChatHistory, error) {
	return &musterv1.ChatHistory{Lines: chat.GetLines()}, nil
}

func end(c *actor.Context, _ *nodev1.Chat, _ *nodev1.Erase) (actor.None, error) {
	c.Stop()
	return nil, nil
}

func erase(c *actor.Context, chat *nodev1.Chat, _ *nodev1.Erase) (actor.None, error) {
	chat.Lines = nil
	actorsys.Of(c).SaveWith(shard.EraseActor(c.Kind(), c.ID()))
	c.Stop()
	return nil, nil
}

func forget(c *actor.Context, chat *nodev1.Chat, m *nodev1.Forget) (actor.None, error) {
	chat.Lines = slices.DeleteFunc(chat.Lines, func(l *musterv1.ChatLine) bool { return l.GetFrom().GetPlayerId() == m.GetPlayerId() })
	if len(chat.Lines) == 0 {
		return erase(c, chat, nil)
	}
	return nil, nil
}
