// Package queue is the actor that matches the tickets of one mode in one zone, first
// come, first served.
//
// Its state is not saved: players' actors repeat their tickets, with the time at
// which they began to wait, so a queue that comes back elsewhere refills in order.
package queue

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// How often tickets expire, and how often one match is tried while no worker has room.
const tickEvery = 250 * time.Millisecond

type manager struct {
	node       *node.Node
	newBattle  allocate.Func
	workerWait time.Duration

	mu      sync.Mutex // guards lengths, and orders the reports
	lengths map[string]length
}

type length struct {
	tickets int
	seen    time.Time
}

// Serve hosts the queues of n's zone.
func Serve(n *node.Node, newBattle allocate.Func, workerWait time.Duration) error {
	m := &manager{node: n, newBattle: newBattle, workerWait: workerWait, lengths: map[string]length{}}
	err := n.Actors.Host(
		kinds.Queue.OnStart(tickLater), kinds.QueueTick.Handle(m.tick),
		kinds.QueueSubmit.Handle(m.submit), kinds.QueueCancel.Handle(cancel), kinds.QueueMatched.Handle(m.matched),
	)
	if err != nil {
		return err
	}
	for _, mode := range n.Modes.Names(false) {
		n.Actors.KeepAwake(kinds.Queue.Spec.Name, kinds.InZone(mode, n.Entry.Zone))
	}
	return nil
}

func tickLater(c *actor.Context, _ *nodev1.Queue) error {
	return kinds.QueueTick.After(c, "tick", tickEvery, &nodev1.Tick{})
}

func (m *manager) tick(c *actor.Context, q *nodev1.Queue, _ *nodev1.Tick) (actor.None, error) {
	line{q}.expire(time.Now())
	m.report(c.ID(), len(q.GetWaiting()))
	return nil, errors.Join(tickLater(c, q), m.match(c, line{q}, true))
}

// report makes the tickets of this node's queues its ability.
func (m *manager) report(queue string, tickets int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lengths[queue] = length{tickets, time.Now()}
	sum := 0
	for _, l := range m.lengths {
		if time.Since(l.seen) < 4*tickEvery { // or that queue has left
			sum += l.tickets
		}
	}
	m.node.Member.SetAbility(sum)
}

func (m *manager) submit(c *actor.Context, q *nodev1.Queue, t *nodev1.Ticket) (*musterv1.Queued, error) {
	if _, err := m.node.Modes.Find(t.GetMode()); err != nil {
		return nil, err
	}
	if err := (line{q}).submit(t, time.Now(), m.node.Entry.Capacity); err != nil {
		return nil, err
	}
	return nil, m.match(c, line{q}, false)
}

func cancel(_ *actor.Context, q *nodev1.Queue, m *nodev1.CancelTicket) (actor.None, error) {
	return nil, line{q}.cancel(m)
}

// match starts an allocation for each full set of tickets. While no worker has
// room, only a probe does, and only one.
func (m *manager) match(c *actor.Context, l line, probe bool) error {
	if len(l.Waiting) == 0 {
		l.FullSinceUnixMs = 0
		return nil
	}
	name, zone, _ := strings.Cut(c.ID(), "@")
	mode, err := m.node.Modes.Find(name)
	if err != nil {
		return err
	}
	for ; l.FullSinceUnixMs == 0 || probe; probe = false {
		tickets := l.take(kinds.Size(mode), time.Now())
		if tickets == nil {
			break
		}
		if err := kinds.QueueMatched.Go(c, m.allocation(mode, zone, tickets)); err != nil {
			l.giveBack(tickets, time.Now()) // enough are under way; the next to end goes on
			break
		}
	}
	return nil
}

func (m *manager) allocation(mode *musterv1.Mode, zone string, tickets []*nodev1.Waiting) func(context.Context) *nodev1.Matched {
	var members []*musterv1.Member
	for _, w := range tickets {
		members = append(members, w.GetTicket().GetPlayers()[0].GetMember())
	}
	return func(ctx context.Context) *nodev1.Matched {
		battle, err := m.newBattle(ctx, &nodev1.Allocate{Mode: mode.GetName(), Zone: zone, Roster: kinds.Roster(mode, members)})
		if err != nil {
			return &nodev1.Matched{Tickets: tickets, Error: musterv1.Public(err)}
		}
		return &nodev1.Matched{Tickets: tickets, Allocated: battle}
	}
}

func (m *manager) matched(c *actor.Context, q *nodev1.Queue, outcome *nodev1.Matched) (_ actor.None, err error) {
	l := line{q}
	if outcome.GetError() != nil {
		l.giveBack(outcome.GetTickets(), time.Now())
		for _, w := range l.noRoom(time.Now(), m.workerWait) {
			failure := &nodev1.TicketNews{TicketId: w.GetTicket().GetId(), News: &nodev1.TicketNews_Failure{Failure: outcome.GetError()}}
			err = errors.Join(err, kinds.TellHolder(c, w.GetTicket(), failure))
		}
		return nil, err
	}
	l.FullSinceUnixMs = 0
	for i, place := range outcome.GetAllocated().GetPlaces() {
		assignment := &nodev1.TicketNews{TicketId: outcome.GetTickets()[i].GetTicket().GetId(), News: &nodev1.TicketNews_Places{Places: &nodev1.Places{Places: []*musterv1.Assigned{place}}}}
		err = errors.Join(err, kinds.TellHolder(c, outcome.GetTickets()[i].GetTicket(), assignment))
	}
	return nil, errors.Join(err, m.match(c, l, false))
}
