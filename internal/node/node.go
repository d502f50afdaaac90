// Package node starts and stops one node: its ports, its registry entry, its actors
// and its health and metrics endpoints. A Role supplies the rest.
//
// Ports are bound before the node registers, so a listed node can be dialled. A node
// stops in the opposite order: it is marked as draining, its role and its actors
// finish or leave, and only then does its entry go.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shelf"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/trace"
)

// stopTimeout bounds each step of stopping that has no setting of its own.
const stopTimeout = 10 * time.Second

// Env is what the nodes of one process share. They do not close it.
type Env struct {
	Cluster   ClusterSettings
	Settings  Settings
	Keys      *pass.Keys
	Registry  cluster.Registry
	Directory *directory.Directory
	// Shards is nil without MySQL.
	Shards *shard.Set
	Game   *spec.Game
	Modes  kinds.Modes
	// Shelf is nil for a game without data. Content is the version by which players and battles find workers.
	Shelf   *shelf.Shelf
	Content string
	Log     *slog.Logger
	Trace   trace.Settings
	// ProcessReady, if set, is what the admin port's /readyz waits for.
	ProcessReady func() error
	// AdminToken is admin.token, or empty for the one that the secret gives.
	AdminToken string
}

// Role is what makes a node a Login, a Lobby and so on.
type Role interface {
	Name() cluster.Role
	// Open binds the role's ports and fills in its part of n.Entry.
	Open(n *Node) error
	// Serve binds the role's handlers, once n.Member and n.Actors exist.
	Serve(n *Node) error
	// Drain returns when the role's clients have gone. ctx ends when they may no
	// longer be waited for.
	Drain(ctx context.Context)
}

// Node is one running role.
type Node struct {
	Env
	// Entry is what the node registered with; Member.Self is current.
	Entry   cluster.Entry
	Metrics *prometheus.Registry
	Member  *cluster.Member
	Actors  *actorsys.System
	// Front is the TLS and the proxies of every public port.
	Front *front.Front
	// Recorder listens to Log, and reads what all nodes have recorded.
	Recorder *trace.Recorder

	role    Role
	ctx     context.Context
	serving atomic.Bool
	closers []func(context.Context)

	failureLog rate.Sometimes
}

// Start returns a registered, serving node. ctx bounds only the start.
func Start(ctx context.Context, env Env, role Role) (*Node, error) {
	n := &Node{Env: env, role: role, Metrics: prometheus.NewRegistry()}
	n.Entry = cluster.Entry{
		ID: cluster.NewID(role.Name()), Role: role.Name(), Zone: env.Cluster.Zone, Region: env.Settings.Region,
		PID: os.Getpid(), Build: build(), Content: env.Content, Download: env.Shelf.Current().Digest(), State: cluster.Serving,
	}
	n.failureLog.First, n.failureLog.Interval = 10, time.Second
	n.Log = env.Log.With("node", n.Entry.ID)
	if err := n.start(ctx); err != nil {
		n.close()
		return nil, fmt.Errorf("%s: %w", role.Name(), err)
	}
	n.Log.Info("serving", "public_addr", n.Entry.PublicAddr, "ops", n.Entry.OpsAddr)
	return n, nil
}

func (n *Node) start(ctx context.Context) (err error) {
	host := n.Settings.privateHost()
	if host == "" {
		return errors.New("other nodes need an address for this one; set node.public_host, or node.private_host")
	}
	if err := n.startTrace(); err != nil {
		return err
	}
	if n.Front, err = front.New(n.Settings.Settings, n.Log); err != nil {
		return err
	}
	if err := n.role.Open(n); err != nil {
		return err
	}
	ops, err := n.ListenPrivate("node.ops_port", n.Settings.OpsPort)
	if err != nil {
		return err
	}
	transport, err := n.listenToNodes(host)
	if err != nil {
		return err
	}
	n.Entry.Addr, n.Entry.OpsAddr = transport.Addr(), ops.Addr

	ctx, cancel := context.WithTimeout(ctx, n.Settings.ConnectTimeout)
	defer cancel()
	picks := n.Entry.Role != cluster.Lobby && n.Entry.Role != cluster.Battle
	if n.Member, err = cluster.Join(ctx, n.Registry, n.Entry, cluster.Options{Manager: picks, Strategy: n.Cluster.Strategy, Log: n.Log}); err != nil {
		return err
	}
	n.OnClose(n.leave)

	options := actorsys.Options{Member: n.Member, Directory: n.Directory, Transport: transport, Game: n.Game, Log: n.Log, Metrics: n.Metrics}
	if n.Shards != nil {
		options.Store = n.Shards
	}
	if n.Actors, err = actorsys.New(options); err != nil {
		return err
	}
	running, stop := context.WithCancel(n.Actors.Context(context.Background()))
	n.ctx = running
	n.OnClose(func(context.Context) {
		stop()
		n.Actors.Close()
	})
	if err := n.role.Serve(n); err != nil {
		return err
	}
	n.serveInspection()
	drain := n.serveDrain()
	n.Actors.Start()
	n.registerMetrics()
	mux := new(Mux)
	n.HandleOps(mux, n.open)
	mux.Handle("POST /drain", drain)
	mux.Handle(profileRoute, n.guarded(serveProfile))
	mux.Handle(RoutesRoute, n.guarded(mux.List))
	n.handleDiagnosis(mux)
	ops.Serve(mux)
	n.serving.Store(true)
	return nil
}

func (n *Node) listenToNodes(host string) (actorsys.Transport, error) {
	server, client := n.Keys.TLS()
	transport, err := actorsys.Listen(actorsys.ListenOptions{
		Bind: n.Settings.privateBind(), Port: int(n.Settings.Port), Server: server, Client: client, Log: n.Log,
		Advertise: func(port int) string { return hostPort(host, cmp.Or(int(n.Settings.PrivatePort), port)) },
	})
	if err != nil {
		return nil, errListen("node.port", err)
	}
	n.OnClose(func(context.Context) { transport.Close() })
	return transport, nil
}

// Context sends as this node, and ends when it has stopped. It is nil before Role.Serve.
func (n *Node) Context() context.Context { return n.ctx }

// OnClose adds a step to the end of the node. The last added runs first.
func (n *Node) OnClose(step func(context.Context)) { n.closers = append(n.closers, step) }

// Ready returns why the node should get no clients, or nil.
func (n *Node) Ready() error {
	if !n.serving.Load() {
		return errors.New("the node is starting or stopping")
	}
	return n.Actors.Ready()
}

// open is Ready for a probe. It also fails while scaling has closed the node, so that
// Kubernetes removes that pod before a busy one.
func (n *Node) open() error {
	if err := n.Ready(); err != nil || !n.Draining() {
		return err
	}
	return errors.New("scaling has closed this worker, since it is idle")
}

// Draining is true from the start of Stop, and while scaling has closed the node.
func (n *Node) Draining() bool { return n.Member.Self().State == cluster.Draining }

// Refuse has the managers send nothing more to the node. Stop includes it.
func (n *Node) Refuse() {
	n.serving.Store(false)
	n.Member.SetState(cluster.Draining)
}

// Stop drains the node and ends it. Once ctx ends, clients are no longer waited for.
func (n *Node) Stop(ctx context.Context) {
	n.Refuse()
	n.Log.Info("draining")
	patience, cancel := context.WithTimeout(ctx, n.Settings.DrainTimeout)
	defer cancel()
	n.role.Drain(patience)
	// Actors get what is left of that time, and a moment even if none is.
	moving, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(patience, func() { time.AfterFunc(stopTimeout, giveUp) })()
	if err := n.Actors.Drain(moving); err != nil {
		n.Log.Warn("the node was not emptied", "error", err)
	}
	step(n.leave)
	n.Actors.Farewell()
	n.close()
	n.Log.Info("stopped")
}

func (n *Node) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := n.Member.Leave(ctx); err != nil {
		n.Log.Warn("the registry entry stays until its session ends", "error", err)
	}
}

func (n *Node) close() {
	for i := len(n.closers) - 1; i >= 0; i-- {
		step(n.closers[i])
	}
}

func step(do func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	do(ctx)
}

// NeedShards fails on a node without MySQL.
func (n *Node) NeedShards() error {
	if n.Shards == nil {
		return errors.New("this role keeps its data in MySQL; set mysql.shards")
	}
	return nil
}

func build() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// WaitUntil returns true once done does, or false when ctx ends. It is for draining.
func WaitUntil(ctx context.Context, done func() bool) bool {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for !done() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
