// Package playermgr is the role that creates players, gives each a Lobby, brings
// them their results, and runs operators' tasks.
package playermgr

import (
	"context"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rank"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/playermgr/internal/admit"
	"github.com/muster/muster/nodes/playermgr/internal/deliver"
	"github.com/muster/muster/nodes/playermgr/internal/schedule"
	"github.com/muster/muster/nodes/playermgr/internal/tasks"
)

// A sweep of scores that takes longer leaves the rest to the next.
const sweepTimeout = 4 * time.Second

// Settings is the `playermgr` key.
type Settings struct {
	// Capacity is how many logins one node has in flight, at least 1.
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
	ranks := rank.New(n.Context(), n.Shards, n.Directory, spec.All[spec.Board](n.Game))
	return schedule.Host(n, schedule.Chores{
		"results":   deliver.Serve(n),
		tasks.Chore: tasks.Serve(n, ranks),
		"ranks": func(c *actor.Context) {
			ctx, cancel := context.WithTimeout(c, sweepTimeout)
			defer cancel()
			n.Report("publish scores", ranks.Sweep(ctx))
		},
	})
}

// Drain implements node.Role.
func (r *Role) Drain(ctx context.Context) { node.WaitUntil(ctx, r.desk.Idle) }
