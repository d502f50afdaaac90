// Package actortest runs a game's actors on a cluster of several nodes inside a test.
// It needs no server and works under a plain `go test -race`.
//
//	c := actortest.Start(t, enlist.Handle(addMember), actortest.Options{})
//	enlist.Ask(c.Context(), "knights", &pb.Enlist{Player: "ann"})
//	c.NodeOf(guild.Ref("knights")).Kill()
//
// The nodes run the same code as a real cluster, in real time; a node that is cut off
// loses its actors after half a second. Call this package's methods from the test's
// goroutine. The contexts that they return may be used from any.
package actortest

import (
	"cmp"
	"context"
	"testing"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/spec"
)

// Cluster stops at the test's cleanup. If the test has failed, it shows the nodes' log.
type Cluster struct {
	t     testing.TB
	inner *testcluster.Cluster
}

// Node is one node. Each hosts every kind.
type Node struct{ inner *testcluster.Node }

// Options describe a cluster.
type Options struct {
	// Nodes is how many it starts with. Zero means three.
	Nodes int
}

// Start returns a running cluster with what the game passes to Main.
func Start(t testing.TB, game actor.Part, o Options) *Cluster {
	t.Helper()
	return &Cluster{t, testcluster.Start(t, cmp.Or(o.Nodes, 3), game)}
}

// Context sends from outside: from a node that hosts nothing and never fails.
func (c *Cluster) Context() context.Context { return c.inner.Context() }

// Node returns the nodes in the order in which they were started, from 0.
func (c *Cluster) Node(i int) Node { return Node{c.inner.Hosts[i]} }

// Add starts one more node.
func (c *Cluster) Add() Node {
	c.t.Helper()
	return Node{c.inner.Add(testcluster.Options{})}
}

// NodeOf returns the node of an active actor, or fails the test.
func (c *Cluster) NodeOf(a actor.Ref) Node {
	c.t.Helper()
	kind, id := spec.Ref(a).Split()
	at, err := c.inner.Client.System.Locate(c.Context(), kind, id)
	for _, n := range c.inner.Hosts {
		if n.ID == at {
			return Node{n}
		}
	}
	c.t.Fatalf("locate %s/%s: %v", kind.Name, id, err)
	return Node{}
}

// Move takes an active actor to a node, or fails the test.
func (c *Cluster) Move(a actor.Ref, to Node) {
	c.t.Helper()
	kind, id := spec.Ref(a).Split()
	if err := c.inner.Client.System.Move(c.Context(), kind, id, to.ID()); err != nil {
		c.t.Fatalf("move %s/%s to %s: %v", kind.Name, id, to.ID(), err)
	}
}

// Partition drops everything between two nodes until Heal. Both stay in the cluster,
// so their messages wait.
func (c *Cluster) Partition(a, b Node) { c.inner.Partition(a.inner, b.inner) }

// Heal ends every partition and isolation.
func (c *Cluster) Heal() { c.inner.Heal() }

// WipeDirectory is the loss of Redis.
func (c *Cluster) WipeDirectory() { c.inner.Redis.Wipe() }

// Log is what the nodes have logged so far.
func (c *Cluster) Log() string { return c.inner.Log() }

// ID is the node's id, as in an [actor.Address].
func (n Node) ID() string { return n.inner.ID }

// Context sends from this node.
func (n Node) Context() context.Context { return n.inner.Context() }

// Kill ends the node as a dead machine would.
func (n Node) Kill() { n.inner.Kill() }

// Drain ends the node as a deploy would: its actors move to the others first.
func (n Node) Drain() { n.inner.Drain() }

// Pause freezes the node as SIGSTOP would. A handler that is running stops before
// its save.
func (n Node) Pause() { n.inner.Pause() }

// Resume ends a pause.
func (n Node) Resume() { n.inner.Resume() }

// Isolate cuts the node off from the others and from ZooKeeper until Heal. It runs
// on, and still reaches the database.
func (n Node) Isolate() { n.inner.Isolate() }
