// Package mustertest runs a whole cluster inside a test: the nodes of `muster dev`, on free
// loopback ports, with real clients. It needs no server and works under a plain `go test -race`.
//
//	c := mustertest.Start(t, game, mustertest.Options{})
//	c.AddBot("duel")
//	b := c.Play("duel", c.Login("Ada"))[0]
//	c.Drain(b.Hop().GetNodeId())
//	c.Await(b, func() bool { return b.Result() != nil })
//
// Time is real, so test a mode's rules with battletest, and keep this for what crosses roles.
// A method that fails ends the test; call them from the test's goroutine. Tests may run in parallel.
package mustertest

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/spec"
)

// Options describe a cluster. The zero value has the settings of `muster dev`, without its stream,
// and with a battle.join_timeout of a minute.
type Options struct {
	// Config is a file of settings, as for --config. Here and in Set, the stores, the nodes' addresses,
	// TLS, proxies, scaling and trace.otlp.endpoint are ignored, and so are MUSTER_ variables.
	Config string
	// Set overrides settings, as --set does: "modes.duel.time_limit=5s".
	Set []string
	// Timeout ends [Cluster.Context], so that a test that waits in vain fails. Zero means two minutes.
	Timeout time.Duration
}

// Cluster stops at the test's cleanup. If the test has failed, it shows the nodes' log.
type Cluster struct {
	t       testing.TB
	ctx     context.Context
	game    *spec.Game
	nodes   *cli.Embedded
	log     log
	devices map[string]string // by player's name
	bots    sync.WaitGroup
}

// Start returns a running cluster with what the game passes to Main.
func Start(t testing.TB, game muster.Part, o Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t, devices: map[string]string{}}
	var err error
	if c.game, err = spec.Assemble(game); err != nil {
		t.Fatalf("mustertest: %v", err)
	}
	starting, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if c.nodes, err = cli.Embed(starting, c.game, cli.Embedding{File: o.Config, Set: o.Set, Data: t.TempDir(), Log: &c.log}); err != nil {
		t.Fatalf("mustertest: %v", err)
	}
	var stop context.CancelFunc
	c.ctx, stop = context.WithTimeout(c.nodes.Login().Context(), cmp.Or(o.Timeout, 2*time.Minute))
	t.Cleanup(func() {
		stop()
		c.bots.Wait()
		if t.Failed() {
			t.Logf("the nodes' log:\n%s", c.Log())
		}
		c.nodes.Close()
	})
	return c
}

// Context is for the SDK's calls. It also carries the cluster, as a handler's does, so the
// test can ask any actor with it, or call lobby.Grant.
func (c *Cluster) Context() context.Context { return c.ctx }

// Addr is Login's address, for client.Login.
func (c *Cluster) Addr() string { return c.nodes.Login().Entry.PublicAddr }

// URL is that of the game's page, and Login's address for the TypeScript SDK.
func (c *Cluster) URL() string { return c.nodes.URL() }

// Drain replaces a Lobby or a Battle worker as a deploy would, and returns when the old node
// has gone. Its id is the NodeId of a session's Lobby or of a battle's Hop.
func (c *Cluster) Drain(nodeID string) {
	c.t.Helper()
	c.check("drain", c.nodes.Replace(c.ctx, nodeID))
}

// Log is what the nodes have logged so far.
func (c *Cluster) Log() string {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.log.text.String()
}

func (c *Cluster) check(step string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("mustertest: %s: %v", step, err)
	}
}

type log struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
