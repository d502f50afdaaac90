// Package battlemgr is the role that matches players, picks their worker, lets
// visitors into streams and answers the admin API.
package battlemgr

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/admin"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/openmatch"
	"github.com/muster/muster/nodes/battlemgr/internal/restore"
	"github.com/muster/muster/nodes/battlemgr/internal/scale"
)

// Settings is the `battlemgr` key.
type Settings struct {
	// Capacity is how many tickets may wait in all of one node's queues, at least 1. More are refused with `full`.
	Capacity node.Capacity `yaml:"capacity"`
	// WorkerWait is how long matched players wait for a worker with room before they are told `full`. With 0 they wait until
	// the queue's `timeout`.
	WorkerWait time.Duration `yaml:"worker_wait"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Capacity = 20_000 }

// Validate refuses a negative wait.
func (s Settings) Validate() error {
	if s.WorkerWait < 0 {
		return errors.New("worker_wait cannot be below zero")
	}
	return nil
}

// AdminSettings is the `admin` key.
type AdminSettings struct {
	// Port is the HTTP port, on `node.private_bind`; 0 is any free one.
	Port node.Port `yaml:"port"`
	// Token is the bearer token, of at least 16 characters. If it is empty, one is derived from `cluster.secret`;
	// `muster token` prints it.
	Token string `yaml:"token"`
}

// Defaults sets what holds when nothing is configured.
func (s *AdminSettings) Defaults() { s.Port = 7190 }

// Validate refuses a token that could be guessed.
func (s AdminSettings) Validate() error {
	if s.Token != "" && len(s.Token) < 16 {
		return errors.New("token needs at least 16 characters; leave it out to have one derived from the secret")
	}
	return nil
}

// Role implements node.Role.
type Role struct {
	settings  Settings
	admin     AdminSettings
	stream    seat.Settings
	match     Matchmaking
	scaling   ScalingSettings
	runWorker RunWorker

	streamsOnly  bool
	scaler       *scale.Scaler
	adminPort    *node.HTTPPort
	entrancePort *node.HTTPPort          // nil without stream apps
	reportPorts  map[string]net.Listener // by app
	openMatch    *openmatch.API          // nil unless it is enabled
}

// New returns a BattleMgr that has not started.
func New(s Settings, admin AdminSettings, stream seat.Settings, match Matchmaking) *Role {
	return &Role{settings: s, admin: admin, stream: stream, match: match}
}

// AdminURL is where the admin API is, once the role is open.
func (r *Role) AdminURL() string { return "http://" + r.adminPort.Addr }

// EntranceURL is where visitors come for a stream, or "" if there is none.
func (r *Role) EntranceURL() string {
	if r.entrancePort == nil {
		return ""
	}
	return r.entrancePort.URL
}

// Name implements node.Role.
func (*Role) Name() cluster.Role { return cluster.BattleMgr }

// Open implements node.Role.
func (r *Role) Open(n *node.Node) (err error) {
	n.Entry.Capacity, n.Entry.Modes = int(r.settings.Capacity), n.Modes.Names(false)
	if err := r.openScaler(n); err != nil {
		return err
	}
	if r.match.OpenMatch.Enabled {
		if r.openMatch, err = openmatch.Open(n, r.match.OpenMatch); err != nil {
			return err
		}
	}
	if r.adminPort, err = n.ListenPrivate("admin.port", r.admin.Port); err != nil || len(r.stream.Apps) == 0 {
		return err
	}
	return r.openStreams(n)
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	allocator := allocate.New(n)
	desks, err := app.Serve(n, r.stream)
	if err != nil {
		return err
	}
	books, err := r.serveQueues(n, allocator)
	if err == nil {
		err = r.serveOpenMatch(books)
	}
	if err == nil {
		err = r.scaler.Serve()
	}
	if err != nil {
		return err
	}
	go restore.Run(n)
	kinds.Allocate.Serve(n.Actors, throughQueues(desks, allocator.Allocate))
	r.adminPort.Serve(n.Measure(admin.Handler(n, desks, books, scalingRoutes(n))))
	if r.entrancePort == nil {
		return nil
	}
	return r.serveStreams(n, desks)
}

// Drain implements node.Role. The queues then move to another BattleMgr, if there is one.
func (r *Role) Drain(patience context.Context) {
	r.scaler.Drain(patience)
	if r.openMatch != nil {
		r.openMatch.Close()
	}
	if r.entrancePort != nil {
		r.entrancePort.Close()
	}
}
