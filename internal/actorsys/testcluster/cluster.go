// Package testcluster runs several actor nodes inside a test, with every part that
// can fail in the test's hands. actor/actortest is its public face.
//
// The nodes run the real actor system, directory and fenced store, on the in-memory
// registry, the embedded Redis, SQLite and a network without sockets.
package testcluster

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// SessionTimeout is how long a node that is cut off stays listed.
const SessionTimeout = 500 * time.Millisecond

const patience = time.Minute

// Cluster stops at the test's cleanup. Its methods belong to the test's goroutine.
type Cluster struct {
	Registry *memory.Registry
	Redis    *directory.Embedded
	Shards   *shard.Set
	// Client hosts nothing.
	Client *Node
	// Hosts has every node that was added, also those that have ended.
	Hosts []*Node

	t       testing.TB
	parts   []spec.Part
	network actorsys.Network
	log     logBuffer

	mu    sync.Mutex // guards the rest
	apart map[[2]string]bool
	cut   map[string]bool
	lose  func(from, to string, b *nodev1.Batch) bool
}

// Start returns a cluster whose nodes are ready. If the test fails, their log is shown.
func Start(t testing.TB, hosts int, parts ...spec.Part) *Cluster {
	t.Helper()
	c := &Cluster{t: t, parts: parts, Registry: memory.New(SessionTimeout), apart: map[[2]string]bool{}, cut: map[string]bool{}}
	var err error
	if c.Redis, err = directory.Embed(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Redis.Close)
	if c.Shards, err = shard.OpenSQLite(t.Context(), t.TempDir(), 2, slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = c.Shards.Close()
		if t.Failed() {
			t.Logf("the nodes' log:\n%s", c.Log())
		}
	})
	c.network.Lose(c.loses)
	c.Client = c.start(Options{ID: "client", role: cluster.Login})
	for range hosts {
		c.Add(Options{})
	}
	return c
}

// Add starts another host, and waits until the others know of it.
func (c *Cluster) Add(o Options) *Node {
	c.t.Helper()
	if o.role = cluster.Lobby; o.ID == "" {
		o.ID = fmt.Sprint("node-", len(c.Hosts))
	}
	n := c.start(o)
	c.Hosts = append(c.Hosts, n)
	testenv.Eventually(c.t, patience, func() error {
		for _, other := range append([]*Node{c.Client}, c.Hosts...) {
			if _, known := other.Member.Lookup(n.Name()); !known && other.inTouch() {
				return fmt.Errorf("%s has not seen %s", other.ID, n.ID)
			}
		}
		return nil
	})
	return n
}

// Context sends from the client.
func (c *Cluster) Context() context.Context { return c.Client.Context() }

// Log is what the nodes have logged so far.
func (c *Cluster) Log() string { return c.log.String() }

// Partition drops everything between two nodes. Both still reach the stores.
func (c *Cluster) Partition(a, b *Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apart[[2]string{a.addr, b.addr}], c.apart[[2]string{b.addr, a.addr}] = true, true
}

// Lose also drops the batches for which lose is true. It gets the nodes' addresses,
// which are their ids unless Options says otherwise.
func (c *Cluster) Lose(lose func(from, to string, b *nodev1.Batch) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lose = lose
}

// Heal ends every partition, isolation and loss, but no pause.
func (c *Cluster) Heal() {
	c.mu.Lock()
	clear(c.apart)
	c.lose = nil
	c.mu.Unlock()
	for _, n := range c.Hosts {
		n.isolated = false
		n.applyFaults()
	}
}

func (c *Cluster) cutOff(addr string, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut[addr] = cut
}

func (c *Cluster) loses(from, to string, b *nodev1.Batch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apart[[2]string{from, to}] || c.cut[from] || c.cut[to] || c.lose != nil && c.lose(from, to, b)
}

type logBuffer struct {
	mu   sync.Mutex // guards text
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
