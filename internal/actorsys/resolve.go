package actorsys

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// place is where an actor took mail when it was last asked: a cell or a peer.
type place struct {
	cell  *cell
	peer  *peer
	node  string // the node's id; empty if the actor was not there
	epoch uint64
	life  uint64
	full  bool
}

// resolve finds an actor, trying this node and hint before the directory. With
// INTENT_ACTIVATE, one that is nowhere is placed if its kind allows.
func (s *System) resolve(ctx context.Context, kind *spec.Kind, id, hint string, intent nodev1.Intent) (place, error) {
	to := key{kind.Name, id}
	look := &nodev1.Open{Kind: kind.Name, Id: id, Intent: min(intent, nodev1.Intent_INTENT_SEND)}
	if s.cells.get(to) != nil {
		hint = s.id
	}
	if node, ok := s.nodeByID(hint); ok {
		if at, err := s.openAt(ctx, node, look); err == nil && at.node != "" {
			return at, nil
		}
	}

	var missed directory.Location
	for range 8 {
		entry, owner, err := s.lookUp(ctx, to)
		var at place
		switch {
		case err != nil:
		case owner != nil && entry == missed:
			// Its node has no such actor and yet the entry stays: a release was lost.
			err = s.release(to, entry)
		case owner != nil:
			missed = entry
			at, err = s.openAt(ctx, *owner, look)
		case intent != nodev1.Intent_INTENT_ACTIVATE || kind.Explicit && !kind.Durable:
			if err = musterv1.Errorf(notFound, "%s is not active", to); kind.PlayOn && entry.Node != "" {
				err = fmt.Errorf("%w: %w", ErrOrphaned, err)
			}
		default:
			at, err = s.place(ctx, kind, &nodev1.Open{Kind: kind.Name, Id: id, Intent: intent})
		}
		if musterv1.CodeOf(err) == outcomeUnknown {
			return place{}, passing("the node of " + to.String() + " does not answer")
		}
		if err != nil || at.node != "" {
			return at, err
		}
	}
	return place{}, passing(to.String() + " keeps moving")
}

// lookUp reads the directory. The owner is nil if there is none, or none alive.
func (s *System) lookUp(ctx context.Context, to key) (directory.Location, *cluster.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	entry, err := s.directory.Lookup(ctx, to.String())
	if err != nil || entry.Node == "" {
		return entry, nil, s.directoryError(err)
	}
	owner, err := s.owner(ctx, entry.Node)
	return entry, owner, err
}

// owner returns the node of this name, or nil if its actors may be taken over.
func (s *System) owner(ctx context.Context, name string) (*cluster.Entry, error) {
	if node, ok := s.member.Lookup(name); ok {
		return &node, nil
	}
	if !s.peers.hasLeft(name) {
		names, err := s.member.Names(ctx)
		if err != nil {
			return nil, errNoLease
		}
		if slices.Contains(names, name) {
			if node, ok := s.member.Lookup(name); ok {
				return &node, nil
			}
			return nil, passing("node " + name + " is joining or leaving")
		}
		s.peers.left(name)
	}
	if !s.member.Settled() {
		return nil, passing("node " + name + " is gone, and may yet return")
	}
	return nil, nil
}

func (s *System) nodeByID(id string) (cluster.Entry, bool) {
	if id == s.id {
		return cluster.Entry{ID: id}, true // also while this node is not listed
	}
	nodes := s.member.Nodes()
	if i := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.ID == id }); i >= 0 {
		return nodes[i], true
	}
	return cluster.Entry{}, false
}

func (s *System) openAt(ctx context.Context, node cluster.Entry, m *nodev1.Open) (place, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var (
		at     place
		opened *nodev1.Opened
		err    error
	)
	if node.ID == s.id {
		opened, at.cell, err = s.open(ctx, m)
	} else if at.peer, err = s.peer(node.Name(), node.Addr); err == nil {
		opened, err = callPeer[*nodev1.Opened](ctx, at.peer, m)
	}
	if err != nil || opened.GetEpoch() == 0 {
		return place{}, err
	}
	at.node, at.epoch, at.life, at.full = node.ID, opened.GetEpoch(), opened.GetLife(), opened.GetFull()
	return at, nil
}

// place activates or creates an actor on a node picked by load. The node has the
// last word; when it refuses, the next is tried.
func (s *System) place(ctx context.Context, kind *spec.Kind, m *nodev1.Open) (place, error) {
	var (
		tried  []string
		silent error
	)
	for {
		node, err := s.pick(kind, m.GetId(), tried)
		if err != nil {
			if silent != nil {
				return place{}, silent
			}
			return place{}, err
		}
		at, err := s.openAt(ctx, node, m)
		if at.node == "" && kind.Counted {
			s.member.Unpick(node.ID)
		}
		switch code := musterv1.CodeOf(err); {
		case code == outcomeUnknown && m.GetIntent() == nodev1.Intent_INTENT_ACTIVATE && ctx.Err() == nil:
			silent = err // the directory lets only one of them win
		case code == unknownMessage:
			silent = err // another may run a newer build
		case code != full:
			return at, err
		}
		tried = append(tried, node.ID)
	}
}

// pick chooses a host for an actor, near this node if it may be anywhere.
func (s *System) pick(kind *spec.Kind, id string, except []string) (cluster.Entry, error) {
	q := cluster.Query{Role: s.hostOf(kind), Zone: s.zone, Except: except}
	if kind.Zoned {
		q.Zone = id[strings.LastIndexByte(id, '@')+1:]
	}
	choose := s.Pick
	if !kind.Counted {
		choose = s.spread
	}
	node, err := choose(q)
	if err != nil && !kind.Zoned {
		q.Zone = ""
		return choose(q)
	}
	return node, err
}

// Pick is for work that a player waits on: a normal pick, then a wide one. Its
// errors are fit for a client.
func (s *System) Pick(q cluster.Query) (cluster.Entry, error) {
	node, err := s.member.Pick(q)
	if err != nil {
		q.Wide = true
		node, err = s.member.Pick(q)
	}
	if err != nil {
		return node, errNoHost(q, errors.Is(err, cluster.ErrFull) || len(q.Except) > 0)
	}
	return node, nil
}

// spread picks at random within the lowest band. Actors that do not show in a
// node's ability would otherwise all go to the same one.
func (s *System) spread(q cluster.Query) (cluster.Entry, error) {
	var best []cluster.Entry
	for _, e := range s.member.Nodes() {
		if e.Role != q.Role || e.State != cluster.Serving || q.Zone != "" && e.Zone != q.Zone || slices.Contains(q.Except, e.ID) {
			continue
		}
		if len(best) == 0 || e.Band < best[0].Band {
			best = append(best[:0], e)
		} else if e.Band == best[0].Band {
			best = append(best, e)
		}
	}
	if len(best) == 0 {
		return cluster.Entry{}, errNoHost(q, false)
	}
	return best[rand.IntN(len(best))], nil
}

func errNoHost(q cluster.Query, allFull bool) error {
	where := ""
	if q.Mode != "" {
		where += " for " + q.Mode
	}
	if q.Zone != "" {
		where += " in zone " + q.Zone
	}
	if allFull {
		return busy.Errorf("every %s node%s is full; try again later, or start another with `muster run %[1]s`", q.Role, where)
	}
	return musterv1.Errorf(unavailable, "no %s node is serving%s; start one with `muster run %[1]s`", q.Role, where)
}

// find is resolve for callers that have no route: it waits out passing troubles.
func (s *System) find(ctx context.Context, kind *spec.Kind, id string, intent nodev1.Intent) (place, error) {
	if err := checkID("an actor's id", id); err != nil {
		return place{}, err
	}
	return persist(ctx, func(ctx context.Context) (place, error) { return s.resolve(ctx, kind, id, "", intent) })
}

// persist repeats try while it meets passing troubles, until ctx's deadline.
func persist(ctx context.Context, try func(context.Context) (place, error)) (place, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	for pause := newBackoff(); ; {
		at, err := try(ctx)
		if !errors.Is(err, errPassing) || pause.wait(ctx) != nil {
			return at, err
		}
	}
}

// Locate implements spec.Runtime.
func (s *System) Locate(ctx context.Context, kind *spec.Kind, id string) (string, error) {
	at, err := s.find(ctx, kind, id, nodev1.Intent_INTENT_FIND)
	return at.node, err
}

// Create implements spec.Runtime.
func (s *System) Create(ctx context.Context, kind *spec.Kind, id string, state proto.Message) error {
	m, err := creation(kind, id, state)
	if err != nil {
		return err
	}
	if kind.Durable {
		return s.createDurable(ctx, kind, m)
	}
	_, err = persist(ctx, func(ctx context.Context) (place, error) { return s.place(ctx, kind, m) })
	return err
}

// CreateAt is Create on a chosen node, for a kind that is not durable.
func (s *System) CreateAt(ctx context.Context, node cluster.Entry, kind *spec.Kind, id string, state proto.Message) error {
	m, err := creation(kind, id, state)
	if err != nil {
		return err
	}
	_, err = persist(ctx, func(ctx context.Context) (place, error) { return s.openAt(ctx, node, m) })
	return err
}

func creation(kind *spec.Kind, id string, state proto.Message) (*nodev1.Open, error) {
	if err := checkID("an actor's id", id); err != nil {
		return nil, err
	}
	body, err := marshal(state, MaxMessage)
	return &nodev1.Open{Kind: kind.Name, Id: id, Intent: nodev1.Intent_INTENT_CREATE, State: body}, err
}
