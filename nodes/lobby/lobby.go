// Package lobby is the role that is a player's home between battles. It hosts
// players and rooms, and by default a game's own actors.
package lobby

import (
	"context"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/lobby/internal/player"
	"github.com/muster/muster/nodes/lobby/internal/room"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Settings is the `lobby` key. The capacity counts players.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Capacity = 10_000 }

// Role implements node.Role.
type Role struct {
	settings Settings
	node     *node.Node
	door     *node.Door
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
	if err := n.Actors.Host(player.Handlers(n, r.door), room.Handlers(n)); err != nil {
		return err
	}
	n.Actors.Limit(kinds.Player.Spec.Name, n.Entry.Capacity, n.Member.SetAbility)
	r.door.ServeActor(players{n}, nil)
	return nil
}

// Drain implements node.Role. Players are told why, and sign in again elsewhere.
func (r *Role) Drain(context.Context) { r.door.Shut() }

// players leads links to their player's actor.
type players struct{ node *node.Node }

func (p players) address(id string) actor.Address {
	return actor.Address{ID: id, Node: p.node.Entry.ID}
}

func (p players) Attach(ctx context.Context, m *nodev1.Attach) error {
	_, err := kinds.PlayerAttach.AskAt(ctx, p.address(m.GetPlayerId()), m)
	return err
}

func (p players) Receive(ctx context.Context, l *gate.Link, r *musterv1.Request, m *nodev1.FromClient) {
	reply, err := kinds.PlayerRequest.AskAt(ctx, p.address(m.GetPlayerId()), m)
	p.node.Report("answer a player", err)
	if err != nil || reply.GetTypeUrl() == "" {
		l.Reply(r, nil, err)
	} else if r.GetId() != 0 {
		l.Send(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: r.GetId(), Message: reply}}})
	}
}

func (p players) Detach(ctx context.Context, m *nodev1.Detach) error {
	return kinds.PlayerDetach.TellAt(ctx, p.address(m.GetPlayerId()), m)
}
