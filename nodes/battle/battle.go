// Package battle is the worker role. It runs the game's battles, and supervises and
// signals for the engine instances of streamed ones.
package battle

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/fleet"
	"github.com/muster/muster/nodes/battle/internal/host"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// How long battles that were cut short have to write their results.
const lastCall = 5 * time.Second

// Settings is the `battle` key. The capacity counts battles, streamed ones too.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
	UDPPort           node.Port `yaml:"udp_port"`
	// JoinTimeout is how long a battle waits for all of its players before it starts.
	JoinTimeout time.Duration `yaml:"join_timeout"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Capacity, s.JoinTimeout = 200, 10*time.Second }

// Validate checks the keys that are the worker's own.
func (s Settings) Validate() error {
	if s.JoinTimeout <= 0 {
		return errors.New("join_timeout must be above zero")
	}
	return nil
}

// ModeSettings is one entry of the `modes` key.
type ModeSettings = host.ModeSettings

// Role implements node.Role.
type Role struct {
	settings Settings
	modes    map[string]ModeSettings
	stream   seat.Settings

	node  *node.Node
	door  *node.Door
	fleet *fleet.Fleet
}

// New returns a worker that has not started.
func New(s Settings, modes map[string]ModeSettings, stream seat.Settings) *Role {
	return &Role{settings: s, modes: modes, stream: stream}
}

// Name implements node.Role.
func (*Role) Name() cluster.Role { return cluster.Battle }

// Open implements node.Role. Without MySQL there is nowhere to write a result, so
// the worker then serves only streams.
func (r *Role) Open(n *node.Node) (err error) {
	r.node, n.Entry.Apps = n, n.Modes.Names(true)
	if err := n.NeedShards(); err == nil {
		n.Entry.Modes = n.Modes.Names(false)
	} else if len(n.Entry.Apps) == 0 {
		return err
	}
	largest := 0
	for _, mode := range n.Modes {
		largest = max(largest, kinds.Size(mode))
	}
	if r.door, err = n.OpenDoor(r.settings.DoorSettings, largest*int(r.settings.Capacity)+1000); err != nil {
		return err
	}
	if err := r.door.ListenUDP(int(r.settings.UDPPort), "battle.udp_port"); err != nil {
		return err
	}
	return r.openFleet(n)
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	options := host.Options{Node: n, Door: r.door, Fleet: r.fleet, Modes: r.modes, JoinTimeout: r.settings.JoinTimeout}
	if err := n.Actors.Host(host.Handlers(options)); err != nil {
		return err
	}
	n.Actors.Limit(kinds.Battle.Spec.Name, n.Entry.Capacity, n.Member.SetAbility)
	r.door.ServeActor(battles{n}, r.fleet.Handler())
	r.serveFleet()
	return nil
}

// Drain implements node.Role. Battles play on until ctx ends; those that are left
// then end with their present scores.
func (r *Role) Drain(ctx context.Context) {
	n := r.node
	running := func() []string { return n.Actors.Active(kinds.Battle.Spec.Name) }
	empty := func() bool { return len(running()) == 0 }
	if count := len(running()); count > 0 && ctx.Err() == nil {
		n.Log.Info("waiting for battles to end; signal again to end them now", "battles", count)
	}
	r.drainFleet(ctx)
	ended := node.WaitUntil(ctx, empty)

	ctx, cancel := context.WithTimeout(n.Context(), lastCall)
	defer cancel()
	if !ended {
		for _, id := range running() {
			n.Report("end a battle", kinds.BattleEnd.Tell(ctx, id, &nodev1.End{Ending: musterv1.Ending_ENDING_SHUTDOWN}))
		}
		node.WaitUntil(ctx, empty)
	}
	r.closeFleet(ctx)
	r.door.Shut()
}
