// Package restore finds new workers for the battles of dead ones.
//
// The serving BattleMgr with the lowest id does so. Two that overlap do no harm: the
// directory lets one create the battle's actor, and asking that actor again is safe.
// A battle stays on the dead worker's roll until it runs or has its result, so a
// BattleMgr may die at any point.
package restore

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	lookEvery      = 500 * time.Millisecond
	atOnce         = 16
	attemptTimeout = 3 * time.Second
	// patience is how long a battle waits for a worker that suits it, while others have room.
	patience = 20 * time.Second
)

// orphan is what this BattleMgr has learnt of a battle that is not restored yet.
type orphan struct {
	since  time.Time
	except []string // the workers that cannot read it
	unread bool     // its actor is on one that cannot read it
}

type restorer struct {
	*node.Node
	orphans map[string]*orphan
}

// Run returns when the node stops.
func Run(n *node.Node) {
	r := &restorer{n, map[string]*orphan{}}
	go r.keepSwept(n.Context())
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for ctx := n.Context(); ; {
		changed := n.Member.Changed()
		if r.inCharge() {
			if err := r.round(ctx); err != nil {
				n.Log.Debug("dead workers were not looked for", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-ticker.C:
		}
	}
}

func (r *restorer) inCharge() bool {
	nodes := r.Member.Nodes() // by id
	first := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.Role == cluster.BattleMgr && e.State == cluster.Serving })
	return first >= 0 && nodes[first].ID == r.Entry.ID && r.Member.Settled()
}

func (r *restorer) dead(ctx context.Context) ([]string, error) {
	workers, err := checkpoint.Workers(ctx, r.Directory)
	listed := map[string]bool{}
	for _, e := range r.Member.Nodes() {
		listed[e.ID] = true
	}
	if workers = slices.DeleteFunc(workers, func(id string) bool { return listed[id] }); len(workers) == 0 {
		return nil, err
	}
	names, err := r.Member.Names(ctx) // the view may not have a new worker yet
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(workers, func(id string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, id+".") })
	}), nil
}

func (r *restorer) round(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	workers, err := r.dead(reading)
	rolls := map[string]map[string]*nodev1.Listing{}
	for _, worker := range workers {
		if rolls[worker], err = checkpoint.Orphans(reading, r.Directory, worker); err != nil {
			break
		}
	}
	if err != nil {
		return err
	}
	var all errgroup.Group
	all.SetLimit(atOnce)
	seen, room := map[string]bool{}, slices.ContainsFunc(r.Member.Nodes(), hasRoom)
	for worker, battles := range rolls {
		for id, listing := range battles {
			if seen[id] { // two dead workers list it, and the next round has the other
				continue
			}
			if seen[id] = true; r.orphans[id] == nil {
				r.orphans[id] = &orphan{since: time.Now()}
				trace.Restore.Log(r.Log, "its worker has died; looking for another", trace.Battle, id, "worker", worker)
			}
			o := r.orphans[id]
			if !room {
				o.since = time.Now()
			}
			all.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
				defer cancel()
				if err := r.restore(ctx, id, listing, o); err != nil {
					r.Report("restore battle "+id, err)
					return nil
				}
				return checkpoint.Strike(ctx, r.Directory, worker, id)
			})
		}
	}
	maps.DeleteFunc(r.orphans, func(id string, _ *orphan) bool { return !seen[id] })
	return all.Wait()
}

func hasRoom(e cluster.Entry) bool {
	return e.Role == cluster.Battle && e.State == cluster.Serving && len(e.Modes) > 0 && e.Band != cluster.Full
}

// restore makes one attempt.
func (r *restorer) restore(ctx context.Context, id string, l *nodev1.Listing, o *orphan) error {
	m := &nodev1.Restore{Listing: l, LastTry: l.GetDedicated() || time.Since(o.since) > patience}
	worker, err := checkpoint.Heir(r.Actors, l, o.except)
	if err != nil && m.GetLastTry() { // any that can record its end
		o.except = nil
		worker, err = r.Actors.Pick(cluster.Query{Role: cluster.Battle, Where: func(e *cluster.Entry) bool { return len(e.Modes) > 0 }})
	}
	if err != nil {
		return err
	}
	err = r.Actors.CreateAt(ctx, worker, kinds.Battle.Spec, id, &nodev1.Battle{Mode: l.GetMode(), Orphan: true})
	exists := musterv1.CodeOf(err) == musterv1.Code_CODE_CONFLICT
	if exists && o.unread {
		err = r.Actors.Move(ctx, kinds.Battle.Spec, id, worker.ID)
	}
	// A silent worker keeps the pick, so that it looks busier until it reports or goes.
	if err != nil && ctx.Err() == nil {
		r.Member.Unpick(worker.ID)
	}
	if err == nil {
		o.unread = false
	} else if !exists || o.unread { // otherwise an earlier attempt made it, or it runs
		return err
	}
	_, err = kinds.BattleRestore.AskAt(ctx, actor.Address{ID: id, Node: worker.ID}, m)
	if musterv1.CodeOf(err) == musterv1.Code_CODE_VERSION_MISMATCH {
		r.Log.Warn("a worker cannot restore a battle", "battle", id, "error", err)
		if at, err := r.Actors.Locate(ctx, kinds.Battle.Spec, id); err == nil {
			o.except, o.unread = append(o.except, at), true
		}
	}
	return err
}
