package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// gatherTimeout is how long a list waits for each node's share.
	gatherTimeout = 2 * time.Second
	pageSize      = 50
	maxPageSize   = 100
	maxSearchText = 256
)

// inspector answers for the whole cluster by asking its nodes. It keeps nothing.
type inspector struct{ node *node.Node }

func (in inspector) routes() Routes {
	return Routes{
		"GET /v1/nodes":                 func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, node.StatusOf(in.node.Member.Nodes())) },
		"POST /v1/nodes/{id}/drain":     in.drain,
		"GET /v1/battles":               JSON(in.node, in.battles),
		"GET /v1/instances":             JSON(in.node, in.instances),
		"GET /v1/actors":                JSON(in.node, in.actors),
		"GET /v1/actors/{kind}/{id...}": JSON(in.node, in.actor),
		"GET /v1/timelines/{id}": JSON(in.node, func(ctx context.Context, r *http.Request) (any, error) {
			return in.node.Recorder.Timeline(ctx, segment(r, "id"))
		}),
		"GET /v1/players": relay(operator(in), kinds.SearchPlayers, func(r *http.Request) (*nodev1.SearchPlayers, error) {
			m := &nodev1.SearchPlayers{}
			return m, readPage(r, &m.Limit, parameters{"q": &m.Text, "cursor": &m.Cursor})
		}),
	}
}

// readPage is readQuery for a list, which also has a limit.
func readPage(r *http.Request, limit *uint32, known parameters) error {
	*limit, known["limit"] = pageSize, limit
	if err := readQuery(r, known); err != nil {
		return err
	}
	if *limit < 1 || *limit > maxPageSize {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "limit is 1 to %d", maxPageSize)
	}
	for name, value := range known {
		if text, ok := value.(*string); ok && len(*text) > maxSearchText {
			return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s may have at most %d bytes", name, maxSearchText)
		}
	}
	return nil
}

type share[R any] struct {
	node  string
	reply R
}

// gather asks the nodes of the service's role, or all if it has none; or only the one with
// this id. A node that does not answer is named, so that the others are still seen.
func gather[M, R proto.Message](ctx context.Context, n *node.Node, only string, service actorsys.Service[M, R], m M) (shares []share[R], silent []*nodev1.Silent) {
	ctx, cancel := context.WithTimeout(ctx, gatherTimeout)
	defer cancel()
	nodes := slices.DeleteFunc(slices.Clone(n.Member.Nodes()), func(e cluster.Entry) bool {
		return service.Role != "" && e.Role != service.Role || only != "" && e.ID != only
	})
	replies, errs := make([]R, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, e := range nodes {
		asking.Go(func() { replies[i], errs[i] = service.CallAt(ctx, n.Actors, e, proto.CloneOf(m)) })
	}
	asking.Wait()
	for i, e := range nodes {
		if errs[i] != nil {
			silent = append(silent, &nodev1.Silent{Node: e.ID, Error: musterv1.Public(errs[i]).GetMessage()})
		} else {
			shares = append(shares, share[R]{e.ID, replies[i]})
		}
	}
	return shares, silent
}

// page sorts items by id and keeps the first. next is the last id kept, if there were more.
func page[T any](items []T, limit uint32, id func(T) string) (first []T, next string) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(id(a), id(b)) })
	if len(items) <= int(limit) {
		return items, ""
	}
	return items[:limit], id(items[limit-1])
}

func (in inspector) battles(ctx context.Context, r *http.Request) (any, error) {
	var (
		m     nodev1.ListBattles
		only  string
		limit uint32
	)
	if err := readPage(r, &limit, parameters{"q": &m.Contains, "node": &only, "cursor": &m.After}); err != nil {
		return nil, err
	}
	m.Limit = limit + 1 // which shows whether there are more
	shares, silent := gather(ctx, in.node, only, kinds.ListBattles, &m)
	all := &nodev1.Battles{Silent: silent}
	for _, s := range shares {
		for _, b := range s.reply.GetBattles() {
			b.Node = s.node
		}
		all.Battles, all.Total = append(all.Battles, s.reply.GetBattles()...), all.Total+s.reply.GetTotal()
	}
	all.Battles, all.Next = page(all.Battles, limit, (*nodev1.BattleSummary).GetId)
	return all, nil
}

func (in inspector) instances(ctx context.Context, r *http.Request) (any, error) {
	var (
		after string
		limit uint32
	)
	if err := readPage(r, &limit, parameters{"cursor": &after}); err != nil {
		return nil, err
	}
	shares, silent := gather(ctx, in.node, "", kinds.ListInstances, &nodev1.ListInstances{})
	all, counts := &nodev1.Instances{Silent: silent}, map[[2]string]uint32{}
	for _, s := range shares {
		for _, instance := range s.reply.GetInstances() {
			counts[[2]string{instance.GetApp(), instance.GetState()}]++
		}
		if s.node > after && len(s.reply.GetInstances()) > 0 {
			all.Workers = append(all.Workers, s.reply)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		all.Counts = append(all.Counts, &nodev1.InstanceCount{App: key[0], State: key[1], Count: counts[key]})
	}
	all.Workers, all.Next = page(all.Workers, limit, (*nodev1.WorkerInstances).GetNode)
	return all, nil
}

func (in inspector) actors(ctx context.Context, r *http.Request) (any, error) {
	var (
		m    nodev1.ListActors
		only string
	)
	if err := readPage(r, &m.Limit, parameters{"kind": &m.Kind, "q": &m.IdContains, "node": &only}); err != nil {
		return nil, err
	}
	shares, silent := gather(ctx, in.node, only, kinds.ListActors, &m)
	all, counts := &nodev1.Actors{Silent: silent}, map[string]*nodev1.KindCount{}
	for _, s := range shares {
		all.Actors, all.Total = append(all.Actors, s.reply.GetActors()...), all.Total+s.reply.GetTotal()
		for _, count := range s.reply.GetKinds() {
			if sum := counts[count.GetKind()]; sum != nil {
				count.Active, count.Waiting = count.Active+sum.Active, count.Waiting+sum.Waiting
			}
			counts[count.GetKind()] = count
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		all.Kinds = append(all.Kinds, counts[kind])
	}
	slices.SortFunc(all.Actors, actorsys.ByBacklog)
	all.Actors = all.Actors[:min(len(all.Actors), int(m.Limit))]
	return all, nil
}

func (in inspector) actor(ctx context.Context, r *http.Request) (any, error) {
	m := &nodev1.InspectActor{Kind: segment(r, "kind"), Id: segment(r, "id")}
	if err := readQuery(r, nil); err != nil {
		return nil, err
	}
	at, err := in.node.Actors.Whereabouts(ctx, m.GetKind(), m.GetId())
	if err != nil {
		return nil, err
	}
	return kinds.InspectActor.CallAt(ctx, in.node.Actors, at, m)
}

// drain answers 200 once the node is empty, and 202 until then.
func (in inspector) drain(w http.ResponseWriter, r *http.Request) {
	progress, err := in.askToDrain(r)
	status := http.StatusAccepted
	if progress.GetEmpty() {
		status = http.StatusOK
	}
	operator(in).answer(w, status, progress, err)
}

func (in inspector) askToDrain(r *http.Request) (*nodev1.NodeDrain, error) {
	if err := readQuery(r, nil); err != nil {
		return nil, err
	}
	nodes := in.node.Member.Nodes()
	i := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.ID == r.PathValue("id") })
	if i < 0 {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no node %.64q; GET /v1/nodes lists them", r.PathValue("id"))
	}
	if by := callerOf(r); nodes[i].State != cluster.Draining {
		in.node.Log.Info("an operator drains a node", "target", nodes[i].ID, "operator", fmt.Sprintf("%.64s", by.GetName()), "address", by.GetAddress())
	}
	return kinds.DrainNode.CallAt(r.Context(), in.node.Actors, nodes[i], &nodev1.DrainNode{})
}
