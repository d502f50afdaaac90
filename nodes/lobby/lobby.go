// Package lobby is the role that is a player's home between battles. It hosts players,
// parties, rooms and chats, and by default a game's own actors.
package lobby

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	"github.com/muster/muster/nodes/lobby/internal/party"
	"github.com/muster/muster/nodes/lobby/internal/player"
	"github.com/muster/muster/nodes/lobby/internal/room"
	"github.com/muster/muster/nodes/lobby/internal/roster"
	"github.com/muster/muster/nodes/lobby/internal/ticket"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Settings is the `lobby` key. The capacity counts players.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
	// PartySize is the most players in a party, 2 to 16.
	PartySize int `yaml:"party_size"`
	// ChatRate is how many lines of chat one player may send in a second.
	ChatRate float64 `yaml:"chat_rate"`
	// WorldChatRate is how many lines a zone's world chat takes in a second, from all players together.
	WorldChatRate float64 `yaml:"world_chat_rate"`
	// RequestRate is how many requests a second one player may make that reach a store or other players: friends,
	// invitations, joining, lists, history, rankings and the ledger. A wrong room password costs one second's worth.
	RequestRate float64 `yaml:"request_rate"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Capacity, s.PartySize = 10_000, 10
	s.ChatRate, s.WorldChatRate, s.RequestRate = 1, 20, 20
}

// Validate checks the keys that are the Lobby's own.
func (s Settings) Validate() error {
	if s.PartySize < 2 || s.PartySize > 16 {
		return errors.New("party_size is 2 to 16")
	}
	for _, rate := range []float64{s.ChatRate, s.WorldChatRate, s.RequestRate} {
		if !(rate >= 0.01 && rate <= 100_000) {
			return errors.New("chat_rate, world_chat_rate and request_rate are 0.01 to 100000 a second")
		}
	}
	return nil
}

// rate allows ten seconds' worth at once.
func rate(perSecond float64) limit.Rate {
	return limit.Rate{PerSecond: perSecond, Burst: int(math.Ceil(10 * perSecond))}
}

// Role implements node.Role.
type Role struct {
	settings  Settings
	node      *node.Node
	door      *node.Door
	online    roster.Roster
	turnstile turnstile
	closing   atomic.Bool
}

// New returns a Lobby that has not started.
func New(s Settings) *Role { return &Role{settings: s} }

// Name implements node.Role.
func (*Role) Name() cluster.Role { return cluster.Lobby }

// Open implements node.Role.
func (r *Role) Open(n *node.Node) (err error) {
	if err := n.NeedShards(); err != nil {
		return err
	}
	r.node = n
	// A player's new link arrives while its old one is closing.
	r.door, err = n.OpenDoor(r.settings.DoorSettings, 2*int(r.settings.Capacity)+1000)
	return err
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	s, relay, desk := r.settings, chat.NewRelay(n, &r.online), ticket.NewDesk(n)
	err := errors.Join(
		player.Host(player.Options{
			Node: n, Door: r.door, Roster: &r.online, Desk: desk, EnsureRelay: relay.Ensure, Closing: &r.closing, ChatRate: rate(s.ChatRate), RequestRate: rate(s.RequestRate),
		}),
		n.Actors.Host(party.Handlers(desk, s.PartySize), room.Handlers(n), chat.Handlers(n, rate(s.WorldChatRate)), relay.Handlers()))
	if err != nil {
		return err
	}
	kinds.Announce.Serve(n.Actors, func(_ context.Context, m *nodev1.Announce) (actor.None, error) {
		return nil, r.online.Announce(&musterv1.Announcement{AnnouncementId: m.GetAnnouncementId(), Text: m.GetText()})
	})
	r.door.ServeActor(players{n, relay, &r.turnstile, n.CountRequests(player.Requests(n.Game)...)}, nil)
	go keepWatch(n, &r.online, relay)
	return nil
}
