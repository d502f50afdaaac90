package testcluster

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
)

// Options make one node differ from the others. Each may be left out.
type Options struct {
	ID string
	// Addr may be that of a node that has ended.
	Addr     string
	Capacity int
	// Parts replace the cluster's, as on a node of another build.
	Parts []spec.Part
	// Redis leads to the cluster's, by another way.
	Redis directory.Settings
	// Store wraps the cluster's.
	Store func(actorsys.Store) actorsys.Store

	role cluster.Role
}

// Node is one node of a Cluster.
type Node struct {
	ID     string
	Member *cluster.Member
	System *actorsys.System

	cluster                 *Cluster
	addr                    string
	paused, isolated, ended bool

	mu     sync.Mutex    // guards thawed
	thawed chan struct{} // nil unless paused
}

func (c *Cluster) start(o Options) *Node {
	t := c.t
	t.Helper()
	n := &Node{ID: o.ID, cluster: c, addr: cmp.Or(o.Addr, o.ID)}
	if o.Parts == nil {
		o.Parts = c.parts
	}
	game, err := spec.Assemble(spec.Group(o.Parts...), spec.Provide("the test's pause", spec.Middleware(n.freezable)))
	if err != nil {
		t.Fatal(err)
	}
	dir, err := directory.Dial(cmp.Or(o.Redis, c.Redis.Settings()), "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })

	log := slog.New(slog.NewTextHandler(&c.log, nil)).With("node", n.ID)
	entry := cluster.Entry{ID: n.ID, Role: o.role, Addr: n.addr, State: cluster.Serving, Capacity: o.Capacity}
	if n.Member, err = cluster.Join(t.Context(), c.Registry, entry, cluster.Options{Manager: true, Log: log}); err != nil {
		t.Fatal(err)
	}
	var store actorsys.Store = c.Shards
	if o.Store != nil {
		store = o.Store(store)
	}
	c.cutOff(n.addr, false)
	n.System, err = actorsys.New(actorsys.Options{
		Member: n.Member, Directory: dir, Transport: c.network.Listen(n.addr), Store: store, Game: game, OneHost: cluster.Lobby, Log: log,
	})
	t.Cleanup(n.Kill)
	if err != nil {
		t.Fatal(err)
	}
	n.System.Start()
	testenv.Eventually(t, patience, n.System.Ready)
	return n
}

// freezable stops a paused node's handlers at the worst moment: after the lease was
// checked, and before the save.
func (n *Node) freezable(next spec.HandlerFunc) spec.HandlerFunc {
	return func(c *spec.Context, state, msg proto.Message) (proto.Message, error) {
		n.awaitThaw()
		defer n.awaitThaw()
		return next(c, state, msg)
	}
}

func (n *Node) awaitThaw() {
	n.mu.Lock()
	thawed := n.thawed
	n.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
}

// Name is that of the node's present incarnation.
func (n *Node) Name() string { return n.System.Name() }

// Context sends from this node.
func (n *Node) Context() context.Context { return n.System.Context(n.cluster.t.Context()) }

func (n *Node) inTouch() bool { return !n.paused && !n.isolated && !n.ended }

func (n *Node) applyFaults() {
	if n.ended {
		return
	}
	n.cluster.cutOff(n.addr, !n.inTouch())
	if n.inTouch() {
		n.cluster.Registry.Heal(n.ID)
	} else {
		n.cluster.Registry.Cut(n.ID)
	}
	n.freeze(n.paused)
}

func (n *Node) freeze(frozen bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if frozen && n.thawed == nil {
		n.thawed = make(chan struct{})
	} else if !frozen && n.thawed != nil {
		close(n.thawed)
		n.thawed = nil
	}
}

// Pause freezes the node's handlers and its contact with the others and the registry.
func (n *Node) Pause() {
	n.paused = true
	n.applyFaults()
}

// Resume ends a pause.
func (n *Node) Resume() {
	n.paused = false
	n.applyFaults()
}

// Isolate parts the node from the others and the registry, until Heal. It runs on.
func (n *Node) Isolate() {
	n.isolated = true
	n.applyFaults()
}

// Kill ends the node without a word. Its entry goes at once.
func (n *Node) Kill() {
	if n.ended {
		return
	}
	n.Isolate()
	n.ended = true
	over, cancel := context.WithCancel(context.Background())
	cancel()
	_ = n.Member.Leave(over) // it cannot reach the registry
	var closing sync.WaitGroup
	closing.Go(n.System.Close)
	<-n.System.Done() // so that a handler that thaws can save nothing
	n.freeze(false)
	closing.Wait()
	n.cluster.Registry.Expire(n.ID)
}

// Drain stops the node as SIGTERM does.
func (n *Node) Drain() {
	t := n.cluster.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	n.Member.SetState(cluster.Draining)
	if err := n.System.Drain(ctx); err != nil {
		t.Fatalf("drain %s: %v", n.ID, err)
	}
	if err := n.Member.Leave(ctx); err != nil {
		t.Fatalf("drain %s: %v", n.ID, err)
	}
	n.System.Farewell()
	n.System.Close()
	n.ended = true
}
