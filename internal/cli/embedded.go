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
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/spec"
)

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

// isolated returns the settings without all that leads outside the test, so that a cluster's
// own file is safe in one, and any number of clusters run side by side.
func (s settings) isolated() *settings {
	s = s.onAnyPorts()
	n := &s.Node
	n.Bind, n.PrivateBind, n.PublicHost, n.PrivateHost, n.PublicHostFile = loopback, loopback, loopback, loopback, ""
	n.WebSocketURL, n.Settings = defaults().Node.WebSocketURL, front.Settings{}
	s.Stream.WorkerURL, s.Stream.EntranceURL = defaults().Stream.WorkerURL, ""
	s.Battle.Checkpoint.Redis, s.Scaling.Pools, s.Trace.OTLP.Endpoint = nil, nil, ""
	s.file = "" // a hang-up is the test's own business
	return &s
}

// Embed returns once every node serves. ctx bounds only that.
func Embed(ctx context.Context, game *spec.Game, o Embedding) (*Embedded, error) {
	s := devDefaults(false)
	s.Node.DrainTimeout, s.Log.Level = time.Minute, slog.LevelInfo
	s.Battle.JoinTimeout = time.Minute // so that a busy machine makes nobody a no-show
	from := sources{file: o.File, set: o.Set, isolated: true}
	if err := from.load(s); err != nil {
		return nil, err
	}
	s = s.isolated()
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
	if err := p.start(ctx, devRoles); err != nil {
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
	old := p.nodes[i]
	twin, err := node.Start(ctx, p.env, p.role(old.Entry.Role, false))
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
