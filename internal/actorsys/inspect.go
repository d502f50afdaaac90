package actorsys

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys/outline"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Looking at an actor neither activates it nor keeps it from going idle.
const (
	// peekTimeout is how long an actor has to get between two turns.
	peekTimeout = time.Second
	// A stuck actor is left no more orders than this by those who look.
	maxPeeks = 32
)

// Outlined is a Local that holds state of its own.
type Outlined interface {
	// Outline returns fields to show beside the state's. It runs on the actor's goroutine.
	Outline(w *outline.Writer) map[string]*structpb.Value
}

// peek runs look between two turns, ahead of the mail. The channel is closed empty if the
// actor has ended, and stays open while it is stuck.
func peek[T any](c *cell, look func() T) <-chan T {
	seen := make(chan T, 1)
	c.mu.Lock()
	stuck := len(c.orders) >= maxPeeks
	c.mu.Unlock()
	if !stuck && !c.order(func() {
		defer close(seen)
		defer func() {
			if cause := recover(); cause != nil {
				_ = c.panicked("an inspection", cause)
			}
		}()
		if c.state != nil {
			seen <- look()
		}
	}) {
		close(seen)
	}
	return seen
}

// Peek returns what look makes of each of a kind's actors on this node, and the ids of
// those that were too busy. look runs on their goroutines, perhaps after Peek has returned.
func Peek[T any](ctx context.Context, s *System, kind string, look func(id string, state proto.Message, local Local) T) (seen []T, busy []string) {
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	asked := map[string]<-chan T{}
	for _, c := range s.cells.all() {
		if c.kind.Name == kind {
			asked[c.id] = peek(c, func() T { return look(c.id, c.state, c.local) })
		}
	}
	for id, answer := range asked {
		if sight, ok, inTime := awaitPeek(ctx, answer); ok {
			seen = append(seen, sight)
		} else if !inTime {
			busy = append(busy, id)
		}
	}
	return seen, busy
}

func awaitPeek[T any](ctx context.Context, answer <-chan T) (sight T, ok, inTime bool) {
	select {
	case sight, ok = <-answer:
	case <-ctx.Done():
		select { // it may have answered while another was waited for
		case sight, ok = <-answer:
		default:
			return sight, false, false
		}
	}
	return sight, ok, true
}

// Whereabouts returns the live node that the directory lists for an actor, or CODE_NOT_FOUND.
func (s *System) Whereabouts(ctx context.Context, kind, id string) (cluster.Entry, error) {
	_, owner, err := s.lookUp(ctx, key{kind, id})
	if owner == nil {
		return cluster.Entry{}, cmp.Or(err, errNotActive(key{kind, id}))
	}
	return *owner, nil
}

func errNotActive(k key) error { return musterv1.Errorf(notFound, "%.300s is not active", k) }

func (c *cell) summary() *nodev1.ActorSummary {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &nodev1.ActorSummary{Kind: c.kind.Name, Id: c.id, Node: c.sys.id, Waiting: uint32(c.waiting), Handled: c.turns.Load()}
	if m := c.current.Load(); m != nil {
		s.Handling = m.Name
	}
	return s
}

// ByBacklog orders actors as a list of them has it.
func ByBacklog(a, b *nodev1.ActorSummary) int {
	return cmp.Or(cmp.Compare(b.GetWaiting(), a.GetWaiting()), cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetId(), b.GetId()))
}

// List describes the actors on this node, without waiting for any.
func (s *System) List(_ context.Context, m *nodev1.ListActors) (*nodev1.Actors, error) {
	list, counts := &nodev1.Actors{}, map[*hosted]*nodev1.KindCount{}
	for _, kind := range s.hosted {
		counts[kind] = &nodev1.KindCount{Kind: kind.Name}
		list.Kinds = append(list.Kinds, counts[kind])
	}
	for _, c := range s.cells.all() {
		summary := c.summary()
		counts[c.kind].Active++
		counts[c.kind].Waiting += summary.GetWaiting()
		if (m.GetKind() == "" || m.GetKind() == c.kind.Name) && strings.Contains(c.id, m.GetIdContains()) {
			list.Actors = append(list.Actors, summary)
		}
	}
	slices.SortFunc(list.Actors, ByBacklog)
	list.Total = uint32(len(list.Actors))
	list.Actors = list.Actors[:min(list.Total, m.GetLimit())]
	return list, nil
}

// Inspect describes one actor of this node. It answers for a stuck one too.
func (s *System) Inspect(ctx context.Context, m *nodev1.InspectActor, w *outline.Writer) (*nodev1.ActorReport, error) {
	k := key{m.GetKind(), m.GetId()}
	c := s.cells.get(k)
	if c == nil {
		return nil, errNotActive(k)
	}
	report := &nodev1.ActorReport{Actor: c.summary(), Durable: c.kind.Durable, Capacity: uint32(c.kind.Mailbox)}
	if wait := c.waitingOn.Load(); wait != nil {
		report.WaitingOn = wait.on.to.String()
	}
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	inside, ok, inTime := awaitPeek(ctx, peek(c, func() *nodev1.ActorReport { return c.describe(w) }))
	if inTime && !ok {
		return nil, errNotActive(k)
	}
	report.Busy, report.State, report.Timers, report.Mailbox = !inTime, inside.GetState(), inside.GetTimers(), inside.GetMailbox()

	c.mu.Lock()
	defer c.mu.Unlock()
	if report.Busy && c.mail != nil { // what it has in hand is out of reach
		report.Mailbox = appendLetters(nil, *c.mail)
	}
	report.Epoch, report.Phase = c.at.Epoch, [...]string{opening: "opening", active: "active", closed: "closing", gone: "closing"}[c.phase]
	if c.parked {
		report.Phase = "paused"
	}
	return report, nil
}

// describe reads what only the actor's goroutine may.
func (c *cell) describe(w *outline.Writer) *nodev1.ActorReport {
	report := &nodev1.ActorReport{State: w.Message(c.state).GetStructValue()}
	if local, ok := c.local.(Outlined); ok {
		for name, value := range local.Outline(w) {
			report.State.Fields[name] = value
		}
	}
	for _, a := range c.alarms.list[:min(len(c.alarms.list), outline.MaxItems)] {
		timer := &nodev1.PendingTimer{Name: strings.ToValidUTF8(a.name, "\uFFFD"), Message: a.method.Name}
		if !a.due.IsZero() {
			timer.DueInMs = new(float64(time.Until(a.due).Milliseconds()))
		}
		report.Timers = append(report.Timers, timer)
	}
	if c.hand != nil {
		report.Mailbox = appendLetters(nil, (*c.hand)[c.next:])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mail != nil {
		report.Mailbox = appendLetters(report.Mailbox, *c.mail)
	}
	return report
}

func appendLetters(list []*nodev1.WaitingLetter, letters []letter) []*nodev1.WaitingLetter {
	for i := range min(len(letters), outline.MaxItems-len(list)) {
		l := &letters[i]
		list = append(list, &nodev1.WaitingLetter{Message: l.method.Name, Bytes: uint32(l.size), Ask: l.isAsk()})
	}
	return list
}
