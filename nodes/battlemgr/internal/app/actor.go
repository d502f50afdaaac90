package app

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/usher"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tickEvery = 500 * time.Millisecond
	// An actor that has handled nothing for this long was paused.
	pausedAfter = 4 * tickEvery
	// notesLife is how long a queue outlives the last BattleMgr.
	notesLife    = 2 * time.Minute
	renewEvery   = 2 * time.Second
	storeTimeout = 500 * time.Millisecond
)

// Serve hosts the apps' actors on n, and returns n's desk for each.
func Serve(n *node.Node, settings seat.Settings) ([]*Desk, error) {
	h := host{n, settings}
	err := n.Actors.Host(
		kinds.App.OnStart(h.start),
		handle(h, kinds.AppTick, (*activation).tick),
		handle(h, kinds.AppSeats, (*activation).worker),
		handle(h, kinds.AppVisit, func(a *activation, _ *actor.Context, m *nodev1.Visit) (*nodev1.Standing, error) {
			return a.usher.Visit(m, a.now)
		}),
		handle(h, kinds.AppSettle, func(a *activation, _ *actor.Context, m *nodev1.Settle) (actor.None, error) {
			a.usher.Settle(m, a.now)
			return nil, nil
		}),
		handle(h, kinds.AppLeave, func(a *activation, _ *actor.Context, m *nodev1.Leave) (*nodev1.Standing, error) {
			return &nodev1.Standing{Way: a.usher.Leave(m.GetVisitor(), a.now)}, nil
		}),
		handle(h, kinds.AppBoard, func(a *activation, _ *actor.Context, _ *nodev1.ReadBoard) (*nodev1.Board, error) {
			return a.usher.Board(a.now), nil
		}),
		handle(h, kinds.AppServers, func(a *activation, _ *actor.Context, m *nodev1.Servers) (actor.None, error) {
			return nil, describe(a.usher, m)
		}),
		handle(h, kinds.AppHosts, func(a *activation, _ *actor.Context, _ *nodev1.ListHosts) (*nodev1.Hosts, error) {
			return a.usher.Hosts(a.now), nil
		}),
		handle(h, kinds.AppDrain, func(a *activation, _ *actor.Context, m *nodev1.DrainHost) (actor.None, error) {
			return nil, a.usher.Drain(m.GetName(), !m.GetUndo())
		}),
	)
	if err != nil {
		return nil, err
	}
	n.Actors.KeepAwake(kinds.App.Spec.Name, settings.Names()...)
	var desks []*Desk
	for _, name := range settings.Names() {
		desks = append(desks, newDesk(name, settings.Apps[name], remote{n, name}))
	}
	return desks, nil
}

type host struct {
	node     *node.Node
	settings seat.Settings
}

// activation is an app's actor on this node.
type activation struct {
	node  *node.Node
	usher *usher.Usher
	notes directory.Notes
	now   time.Time // of the message in hand

	stored time.Time
	// stale means that Redis lacks some change. Only a tick then writes, and writes everything.
	stale bool
}

// Close implements actorsys.Local.
func (*activation) Close(error) {}

func handle[M, R proto.Message](h host, method actor.Method[M, R, *nodev1.App], do func(*activation, *actor.Context, M) (R, error)) actor.Part {
	return method.Handle(func(c *actor.Context, _ *nodev1.App, m M) (reply R, err error) {
		a, err := h.activation(c)
		if err != nil {
			return reply, err
		}
		last := a.now
		if a.now = time.Now(); a.now.Sub(last) > pausedAfter {
			a.usher.Excuse(a.now)
		}
		reply, err = do(a, c, m)
		if changes := a.usher.Changes(); changes != nil && !a.stale {
			a.store(c, changes, false)
		}
		return reply, err
	})
}

// start leaves a failure to the first message, which tries again and is told.
func (h host) start(c *actor.Context, _ *nodev1.App) error {
	_, err := h.activation(c)
	h.node.Report("restore a stream's queue", err)
	return nil
}

func (h host) activation(c *actor.Context) (*activation, error) {
	if a, ok := actorsys.Of(c).Local().(*activation); ok {
		return a, nil
	}
	settings, ok := h.settings.Apps[c.ID()]
	if !ok {
		c.Stop()
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%s has no stream app %.64q; give every node the same stream.apps", h.node.Entry.ID, c.ID())
	}
	a := &activation{node: h.node, usher: newUsher(settings), notes: h.node.Directory.Notes("app:"+c.ID(), notesLife)}
	if err := a.restore(c); err != nil {
		return nil, err
	}
	var workers []string
	for _, e := range h.node.Member.Nodes() {
		if e.Role == cluster.Battle && slices.Contains(e.Apps, c.ID()) {
			workers = append(workers, e.ID)
		}
	}
	a.usher.Await(workers, 3*kinds.SeatsEvery, a.now)
	actorsys.Of(c).SetLocal(a)
	return a, kinds.AppTick.After(c, "tick", tickEvery, &nodev1.Tick{})
}

func (a *activation) restore(c *actor.Context) error {
	ctx, cancel := context.WithTimeout(c, 4*storeTimeout)
	defer cancel()
	notes, err := a.notes.Read(ctx)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%v", err)
	}
	var facts []*nodev1.Kept
	for _, note := range notes {
		if fact := new(nodev1.Kept); proto.Unmarshal([]byte(note), fact) == nil {
			facts = append(facts, fact)
		}
	}
	a.now = time.Now()
	a.usher.Restore(facts, a.now)
	return nil
}

func (a *activation) store(c *actor.Context, facts map[string]*nodev1.Kept, everything bool) {
	notes := make(map[string][]byte, len(facts))
	for key, fact := range facts {
		if notes[key] = nil; fact != nil {
			notes[key], _ = proto.Marshal(fact) // its strings came through protobuf
		}
	}
	ctx, cancel := context.WithTimeout(c, storeTimeout)
	defer cancel()
	lost, err := a.notes.Write(ctx, notes, everything)
	if err != nil && !a.stale {
		c.Log().Warn("the queue is not stored, and would lose its order if this node died", "error", err)
	}
	a.stored, a.stale = time.Now(), err != nil
	if lost {
		a.store(c, a.usher.Everything(), true)
	}
}

func (a *activation) tick(c *actor.Context, _ *nodev1.Tick) (actor.None, error) {
	alive := map[string]bool{}
	for _, e := range a.node.Member.Nodes() {
		alive[e.ID] = true
	}
	a.usher.KeepWorkers(func(id string) bool { return alive[id] })
	a.usher.Advance(a.now)
	if due := a.now.Sub(a.stored) > renewEvery; due && a.stale {
		a.store(c, a.usher.Everything(), true)
	} else if due {
		a.store(c, nil, false)
	}
	return nil, kinds.AppTick.After(c, "tick", tickEvery, &nodev1.Tick{})
}

func (a *activation) worker(_ *actor.Context, m *nodev1.WorkerSeats) (actor.None, error) {
	e, listed := entry(a.node, m.GetNodeId())
	if !listed {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%s is not in the registry yet", m.GetNodeId())
	}
	a.usher.Worker(m, e.Zone, a.now)
	return nil, nil
}

func entry(n *node.Node, id string) (cluster.Entry, bool) {
	nodes := n.Member.Nodes()
	if i := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.ID == id }); i >= 0 {
		return nodes[i], true
	}
	return cluster.Entry{}, false
}
