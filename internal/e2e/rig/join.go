package rig

import (
	"context"
	"log/slog"
	"os"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
)

// Attach returns a cluster that another process has started, for Join.
func Attach(t testenv.T, zooKeeper, redis, secret string) *Cluster {
	return &Cluster{t: t, ZooKeeper: &testenv.Server{Addr: zooKeeper}, Redis: &testenv.Server{Addr: redis}, Secret: secret}
}

// Join makes this process a node of a cluster that runs from deploy/cluster.yaml. It
// has no door and none of the role's work, and hosts the game's kinds of that role.
// change, which may be nil, adjusts its settings.
func (c *Cluster) Join(role cluster.Role, change func(*node.Settings), parts ...spec.Part) *node.Node {
	t := c.t
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("join the cluster: %v", err)
		}
	}
	const name = "example"
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	env := node.Env{Cluster: node.ClusterSettings{Name: name, Zone: "eu-1"}, Log: log}
	env.Settings.Defaults()
	env.Settings.Bind, env.Settings.ConnectTimeout = "127.0.0.1", Patience
	if change != nil {
		change(&env.Settings)
	}
	env.Registry = zookeeper.New(zookeeper.Settings{Servers: []string{c.ZooKeeper.Addr}, SessionTimeout: SessionTimeout}, name, log)
	var err error
	env.Keys, err = pass.NewKeys([]string{c.Secret})
	check(err)
	env.Game, err = spec.Assemble(parts...)
	check(err)
	env.Directory, err = directory.Dial(directory.Settings{URL: "redis://" + c.Redis.Addr}, name)
	check(err)
	t.Cleanup(func() { _ = env.Directory.Close() })
	n, err := node.Start(context.Background(), env, bare(role))
	check(err)
	t.Cleanup(func() { n.Stop(context.Background()) })
	testenv.Eventually(t, Patience, n.Ready)
	return n
}

type bare cluster.Role

func (b bare) Name() cluster.Role   { return cluster.Role(b) }
func (bare) Open(*node.Node) error  { return nil }
func (bare) Serve(*node.Node) error { return nil }
func (bare) Drain(context.Context)  {}
