// Package battle is the worker role. It runs the game's battles, and supervises and
// signals for the engine instances of streamed ones. It also supervises dedicated servers.
package battle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	"github.com/muster/muster/nodes/battle/internal/fleet"
	"github.com/muster/muster/nodes/battle/internal/host"
)

// Settings is the `battle` key. The capacity counts battles, streamed ones too.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
	PoolSettings      `yaml:",inline"`
	// UDPPort is the port for native clients' datagrams; 0 is any free one.
	UDPPort node.Port       `yaml:"udp_port"`
	Servers dedicated.Ports `yaml:",inline"`
	// JoinTimeout is how long a battle waits for all of its players before it starts, above 0. One that nobody joins is
	// dropped.
	JoinTimeout time.Duration `yaml:"join_timeout"`
	// MoveRate is how many battles a draining worker moves in a second, one at a time; 1 to 1000.
	MoveRate int `yaml:"move_rate"`
	// Build is the version by which [upgrades](survival.md#upgrading) order workers, of up to 128 bytes. Empty is the one
	// that Go stamped into the binary.
	Build string `yaml:"build"`
	// Checkpoint is how battles are saved, to go on after their worker [crashes](survival.md#crashes).
	Checkpoint CheckpointSettings `yaml:"checkpoint"`
}

// CheckpointSettings is the `battle.checkpoint` key.
type CheckpointSettings struct {
	// Interval is the longest time between a battle's checkpoints, 100ms to 1m; each comes up to a fifth sooner. 0 turns them
	// off.
	Interval time.Duration `yaml:"interval"`
	// Redis lists the URLs of [servers for checkpoints](stores.md#servers-for-checkpoints); empty is `redis.url`. Give every
	// worker the same list.
	Redis []string `yaml:"redis" secret:"true"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Capacity, s.JoinTimeout, s.MoveRate, s.Checkpoint.Interval = 200, 10*time.Second, 20, time.Second
	s.Pool = "default"
	s.Servers.Defaults()
}

// Validate checks the keys that are the worker's own.
func (s Settings) Validate() error {
	switch every := s.Checkpoint.Interval; {
	case s.JoinTimeout <= 0:
		return errors.New("join_timeout must be above zero")
	case s.MoveRate < 1 || s.MoveRate > 1000:
		return errors.New("move_rate is 1 to 1000 battles a second")
	case len(s.Build) > 128:
		return errors.New("build is at most 128 bytes")
	case every != 0 && (every < 100*time.Millisecond || every > time.Minute):
		return errors.New("checkpoint.interval is 100ms to 1m, or 0 for no checkpoints")
	}
	return cmp.Or(s.Servers.Check(0), s.check())
}

// ModeSettings is one entry of the `modes` key.
type ModeSettings = host.ModeSettings

// Role implements node.Role.
type Role struct {
	settings Settings
	modes    map[string]ModeSettings
	stream   seat.Settings

	node        *node.Node
	door        *node.Door
	fleet       *fleet.Fleet
	servers     []*dedicated.Mode
	roll        *checkpoint.Roll
	checkpoints *checkpoint.Store
	moving      sync.Mutex // held by whoever moves the battles away
	cue         host.Cue
	helm        *helm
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
	r.node, r.helm, n.Entry.Apps = n, newHelm(r), n.Modes.Names(true)
	if err := n.NeedShards(); err == nil {
		n.Entry.Modes = n.Modes.Names(false)
	} else if len(n.Entry.Apps) == 0 {
		return err
	}
	if err := r.joinPool(n); err != nil {
		return err
	}
	if err := r.findServers(n); err != nil {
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
	n.Entry.UDPPort, n.Entry.Build = r.door.UDPPort(), cmp.Or(r.settings.Build, n.Entry.Build)
	if err := r.openCheckpoints(n); err != nil {
		return err
	}
	return r.openFleet(n)
}

func (r *Role) openCheckpoints(n *node.Node) error {
	var servers []*directory.Directory
	for i, url := range r.settings.Checkpoint.Redis {
		server, err := n.Directory.Beside(context.Background(), url)
		if err != nil {
			return fmt.Errorf("entry %d of battle.checkpoint.redis: %w", i+1, err)
		}
		n.OnClose(func(context.Context) { _ = server.Close() })
		servers = append(servers, server)
	}
	if servers == nil {
		servers = append(servers, n.Directory)
	}
	r.roll, r.checkpoints = checkpoint.NewRoll(n.Directory, n.Entry.ID), checkpoint.NewStore(servers...)
	return nil
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	err := host.Serve(host.Options{
		Node: n, Door: r.door, Fleet: r.fleet, Modes: r.modes, JoinTimeout: r.settings.JoinTimeout,
		Roll: r.roll, Checkpoints: r.checkpoints, CheckpointEvery: r.settings.Checkpoint.Interval, Cue: &r.cue,
	})
	if err != nil {
		return err
	}
	go r.roll.Keep(n.Context())
	n.Actors.Limit(kinds.Battle.Spec.Name, n.Entry.Capacity, r.helm.count)
	r.helm.serve()
	r.door.ServeActor(battles{n}, r.fleet.Handler())
	r.serveFleet()
	r.serveInspection()
	return nil
}
