package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
)

const embeddedShards = 2

// embedStores gives the process stores of its own, with the databases in dir.
func (p *process) embedStores(ctx context.Context, dir string) (closeAll func(), err error) {
	p.env.Registry = memory.New(cmp.Or(p.settings.ZooKeeper.SessionTimeout, 10*time.Second))
	redis, err := directory.Embed()
	if err != nil {
		return nil, err
	}
	if p.env.Directory, err = directory.Dial(redis.Settings(), p.settings.Cluster.Name); err != nil {
		redis.Close()
		return nil, err
	}
	closeRedis := func() {
		_ = p.env.Directory.Close()
		redis.Close()
	}
	if p.env.Shards, err = shard.OpenSQLite(ctx, dir, embeddedShards, p.env.Log); err != nil {
		closeRedis()
		return nil, err
	}
	return func() {
		_ = p.env.Shards.Close()
		closeRedis()
	}, nil
}

// Embedded is the cluster of `muster dev`, inside a test. It is for one goroutine.
type Embedded struct {
	p           *process
	closeStores func()
}

// Embedding is what a test says about its cluster.
type Embedding struct {
	// File and Set are --config and --set.
	File string
	Set  []string
	// Data is an empty folder.
	Data string
	Log  io.Writer
}

// apart overrides a file, so that any number of clusters run side by side.
var apart = []string{
	"node.bind=" + loopback, "node.private_bind=" + loopback, "node.public_host=" + loopback, "node.private_host=" + loopback,
	"node.port=0", "node.private_port=0", "node.ops_port=0", "admin.port=0", "stream.entrance_port=0",
	"login.port=0", "login.http_port=0", "lobby.port=0", "lobby.http_port=0", "battle.port=0", "battle.http_port=0", "battle.udp_port=0",
}

// Embed returns once every node serves. ctx bounds only that.
func Embed(ctx context.Context, game *spec.Game, o Embedding) (*Embedded, error) {
	s := devDefaults(false)
	s.Node.DrainTimeout, s.Log.Level = time.Minute, slog.LevelInfo
	from := sources{file: o.File, set: slices.Concat(apart, o.Set), isolated: true}
	if err := from.load(s); err != nil {
		return nil, err
	}
	s.file = "" // a hang-up is the test's own business
	s.Cluster.Secret = cmp.Or(s.Cluster.Secret, pass.NewSecret())
	p, err := newProcess(s, game)
	if err != nil {
		return nil, err
	}
	p.env.Log = s.Log.logger(o.Log)
	e := &Embedded{p: p}
	if e.closeStores, err = p.embedStores(ctx, o.Data); err != nil {
		return nil, err
	}
	if err := p.start(ctx, p.embedWorkers(devRoles)); err != nil {
		e.closeStores()
		return nil, err
	}
	if err := e.awaitReady(ctx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Embedded) awaitReady(ctx context.Context) (err error) {
	node.WaitUntil(ctx, func() bool {
		err = e.p.ready()
		return err == nil
	})
	return err
}

// Login is the one Login node.
func (e *Embedded) Login() *node.Node { return e.p.nodes[slices.Index(devRoles, cluster.Login)] }

// URL is that of the game's page.
func (e *Embedded) URL() string { return e.p.login.URL() }

// Replace starts a twin of a Lobby or a worker, and then drains and stops the original.
func (e *Embedded) Replace(ctx context.Context, id string) error {
	p := e.p
	i := slices.IndexFunc(p.nodes, func(n *node.Node) bool { return n.Entry.ID == id })
	if i < 0 || p.nodes[i].Entry.Role != cluster.Lobby && p.nodes[i].Entry.Role != cluster.Battle {
		return fmt.Errorf("%q is not the id of a running Lobby or Battle worker", id)
	}
	old, env := p.nodes[i], p.env
	env.Settings.Port, env.Settings.PrivatePort, env.Settings.OpsPort = 0, 0, 0
	twin, err := node.Start(ctx, env, p.role(old.Entry.Role, false))
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.nodes[i] = twin
	p.mu.Unlock()
	err = e.awaitReady(ctx)
	old.Stop(ctx)
	return cmp.Or(err, ctx.Err())
}

// Close waits for no battle.
func (e *Embedded) Close() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	e.p.stop(now)
	e.closeStores()
}
