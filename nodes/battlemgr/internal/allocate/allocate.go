// Package allocate finds a worker for a battle and creates it there.
//
// Each attempt has a battle id of its own, and only the one that succeeds gives out
// passes. A worker that was merely slow is left with a battle that nobody can join,
// which it drops without a result.
package allocate

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	attemptTimeout = 3 * time.Second
	totalTimeout   = 7 * time.Second
	// serverWait is how long a battle waits for a dedicated server, if no worker has one ready.
	serverWait = 4 * time.Second
)

// Func is Allocator.Allocate.
type Func func(context.Context, *nodev1.Allocate) (*nodev1.Allocated, error)

// Allocator is safe for concurrent use.
type Allocator struct {
	node     *node.Node
	attempts *prometheus.CounterVec
}

// New returns the allocator of a BattleMgr.
func New(n *node.Node) *Allocator {
	return &Allocator{n, promauto.With(n.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_allocations_total", Help: "Attempts to create a battle on a worker.",
	}, []string{"outcome"})}
}

// Allocate tries the workers from the least loaded up. For a dedicated server it asks all
// of them for one that is ready, before it has one started. It fails with CODE_FULL or
// CODE_UNAVAILABLE when none takes the battle.
func (a *Allocator) Allocate(ctx context.Context, m *nodev1.Allocate) (placed *nodev1.Allocated, failure error) {
	defer func(began time.Time) { a.note(m, began, placed, failure) }(time.Now())
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	need, nodes := Need{Mode: m.GetMode(), Zone: m.GetZone(), Region: m.GetRegion(), Content: m.GetContent()}, a.node.Member.Nodes()
	if _, refusal := need.Room(nodes); refusal != nil {
		return nil, refusal
	}
	query := cluster.Query{Role: cluster.Battle, Zone: m.GetZone(), Mode: m.GetMode()}
	for i := range nodes {
		if nodes[i].Role == cluster.Battle && !need.suits(&nodes[i]) {
			query.Except = append(query.Except, nodes[i].ID)
		}
	}
	var (
		trouble  error    // the last refusal that was not for lack of room
		full     error    // the last that was
		starting []string // the workers that could start a dedicated server
		wait     time.Duration
	)
	for {
		worker, err := a.node.Actors.Pick(query)
		if err != nil && wait == 0 && len(starting) > 0 {
			wait, query.Except = serverWait, nil
			query.Where = func(e *cluster.Entry) bool { return slices.Contains(starting, e.ID) }
			continue
		}
		if trouble != nil && (err != nil || ctx.Err() != nil) {
			return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no worker could start the battle: %s", musterv1.Public(trouble).GetMessage())
		} else if mode, _ := a.node.Modes.Find(m.GetMode()); err != nil && full != nil && mode.GetDedicated() {
			return nil, full // it is the slots that are taken
		} else if err != nil {
			return nil, err
		}
		query.Except = append(slices.Clip(query.Except), worker.ID)
		if !need.suits(&worker) { // it has joined since
			a.node.Member.Unpick(worker.ID)
			continue
		}
		battle, err := a.attempt(ctx, worker, m, wait)
		if err == nil {
			a.attempts.WithLabelValues("created").Inc()
			return battle, nil
		}
		code := musterv1.CodeOf(err)
		a.attempts.WithLabelValues(code.Name()).Inc()
		switch {
		case code != musterv1.Code_CODE_FULL:
			trouble = err
			a.node.Report("create a battle on "+worker.ID, err)
		case musterv1.Public(err).GetRetryAfterMs() == 0:
			full = err
		case wait == 0:
			starting = append(starting, worker.ID)
		default: // it goes on starting, for the next try
			return nil, err
		}
	}
}

func (a *Allocator) attempt(ctx context.Context, worker cluster.Entry, m *nodev1.Allocate, wait time.Duration) (*nodev1.Allocated, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout+wait)
	defer cancel()
	id := kinds.NewID()
	battle := &nodev1.Battle{Mode: m.GetMode(), Roster: m.GetRoster(), Zone: m.GetZone(), Shared: m.GetShared(), Origins: m.GetOrigins()}
	if err := a.node.Actors.CreateAt(ctx, worker, kinds.Battle.Spec, id, battle); err != nil {
		// A silent worker keeps the pick, so that it looks busier until it reports or goes.
		if musterv1.CodeOf(err) != musterv1.Code_CODE_OUTCOME_UNKNOWN {
			a.node.Member.Unpick(worker.ID)
		}
		return nil, err
	}
	placed, err := kinds.BattleBegin.AskAt(ctx, actor.Address{ID: id, Node: worker.ID}, &nodev1.Begin{WaitMs: uint32(wait.Milliseconds())})
	if musterv1.CodeOf(err) == musterv1.Code_CODE_FULL {
		a.node.Member.Unpick(worker.ID)
	}
	return placed, err
}
