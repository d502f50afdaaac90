// Package playermgr is the role that creates players, gives each a Lobby, and
// brings them their results.
package playermgr

import (
	"context"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/playermgr/internal/admit"
	"github.com/muster/muster/nodes/playermgr/internal/deliver"
)

// Settings is the `playermgr` key.
type Settings struct {
	// Capacity counts logins in flight.
	Capacity node.Capacity `yaml:"capacity"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Capacity = 10_000 }

// Role implements node.Role.
type Role struct {
	settings Settings
	desk     *admit.Desk
}

// New returns a PlayerMgr that has not started.
func New(s Settings) *Role { return &Role{settings: s} }

// Name implements node.Role.
func (*Role) Name() cluster.Role { return cluster.PlayerMgr }

// Open implements node.Role.
func (r *Role) Open(n *node.Node) error {
	n.Entry.Capacity = int(r.settings.Capacity)
	return n.NeedShards()
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	r.desk = admit.Serve(n)
	return deliver.Serve(n)
}

// Drain implements node.Role.
func (r *Role) Drain(ctx context.Context) { node.WaitUntil(ctx, r.desk.Idle) }
