// Package tasks does what operators ask for, now or on a schedule, and keeps the audit.
//
// Any PlayerMgr stores a task. The scheduler claims those that are due and takes a step of
// each: a few seconds of work that is safe to repeat, since it carries the task's id and
// the number of its run. A step's outcome is saved only if nobody has saved the task
// meanwhile, and a claim lapses, so a run takes effect once whichever node dies.
// Tasks have no order among themselves.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"gorm.io/gorm"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rank"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Chore is the id of the scheduler's actor for tasks.
const Chore = "tasks"

const (
	// maxUnfinished bounds the tasks that are scheduled or running.
	maxUnfinished = 10_000
	// patience is how long a request waits for a task that is due at once.
	patience = 3 * time.Second
)

type desk struct {
	node     *node.Node
	store    store
	ranks    *rank.Store
	accounts *accounts.Store
	// steps counts those that are running here.
	steps atomic.Int32
}

// Serve answers the admin API's calls and kinds.DeleteAccount on n, and returns the scheduler's chore.
func Serve(n *node.Node, ranks *rank.Store) (turn func(*actor.Context)) {
	d := &desk{node: n, store: store{n.Shards}, ranks: ranks, accounts: accounts.New(n.Shards)}
	kinds.SubmitTask.Serve(n.Actors, d.submit)
	kinds.GetTask.Serve(n.Actors, d.get)
	kinds.CancelTask.Serve(n.Actors, d.cancel)
	kinds.ListTasks.Serve(n.Actors, d.store.list)
	kinds.ListAudit.Serve(n.Actors, d.store.audit)
	kinds.ExportFor.Serve(n.Actors, d.export)
	kinds.FindAccount.Serve(n.Actors, d.find)
	kinds.SearchPlayers.Serve(n.Actors, d.search)
	kinds.DeleteAccount.Serve(n.Actors, d.deleteOwn)
	kinds.ReadBoards.Serve(n.Actors, func(ctx context.Context, m *nodev1.ReadBoards) (*musterv1.Boards, error) {
		if err := checkZone(m.GetZone()); err != nil {
			return nil, err
		}
		return ranks.Boards(ctx, m.GetZone())
	})
	kinds.ReadRanking.Serve(n.Actors, func(ctx context.Context, m *nodev1.ReadRanking) (*musterv1.Ranking, error) {
		if err := cmp.Or(checkZone(m.GetZone()), optional(checkPlayer, m.GetPlayer())); err != nil {
			return nil, err
		}
		return ranks.Ranking(ctx, m.GetZone(), m.GetPlayer(), m.GetQuery())
	})
	return d.turn
}

func (d *desk) submit(ctx context.Context, m *nodev1.SubmitTask) (*nodev1.Task, error) {
	job := m.GetJob()
	if err := cmp.Or(check(job), checkCaller(m.GetBy())); err != nil {
		return nil, err
	}
	job.Id = cmp.Or(job.GetId(), kinds.NewID())
	// A repeat is answered even if what it names has gone since.
	t, err := d.store.get(ctx, job.GetId())
	if errors.Is(err, actor.ErrNotFound) {
		if t, err = d.add(ctx, job, m.GetBy()); errors.Is(err, errTaken) {
			t, err = d.store.get(ctx, job.GetId())
		}
	}
	if err != nil {
		return nil, err
	}
	if !proto.Equal(t.Job, job) {
		return nil, errTaken
	}
	return d.await(ctx, t), nil
}

func (d *desk) add(ctx context.Context, job *nodev1.Job, by *nodev1.Caller) (*task, error) {
	if err := checkTime(job, time.Now()); err != nil {
		return nil, err
	}
	if err := d.needTargets(ctx, job); err != nil {
		return nil, err
	}
	if count, err := d.store.unfinished(ctx); err != nil {
		return nil, err
	} else if count >= maxUnfinished {
		return nil, musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d tasks are scheduled or running; wait for some, or cancel them", count)
	}
	t := newTask(job, by, time.Now())
	return t, d.store.save(ctx, t)
}

// needTargets catches a slip in a name while the operator is there to see it.
func (d *desk) needTargets(ctx context.Context, job *nodev1.Job) error {
	// A zone may be closed before its first node starts, or after its last has stopped.
	if zone := zoneOf(job); zone != "" && job.GetMaintenance() == nil && !slices.ContainsFunc(d.node.Member.Nodes(), func(e cluster.Entry) bool { return e.Zone == zone }) {
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no node runs in a zone named %s", zone)
	}
	if job.GetRollover() != nil {
		_, err := d.ranks.Board(job.GetRollover().GetBoard())
		return err
	}
	if players := playersOf(job); len(players) > 0 {
		return d.store.needPlayers(ctx, players)
	}
	if id := accountOf(job); id != "" {
		_, err := d.accounts.Get(ctx, id)
		return err
	}
	return nil
}

// await returns the task once its first run has ended, or as it stands after a moment.
func (d *desk) await(ctx context.Context, t *task) *nodev1.Task {
	if t.State == scheduled && t.due.After(time.Now()) {
		return t.Task
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go d.hurry()
	for delay := 10 * time.Millisecond; t.State != cancelled && t.Run.GetEnded() == nil; delay = min(2*delay, 200*time.Millisecond) {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return t.Task
		}
		if fresh, err := d.store.get(ctx, t.Id); err == nil {
			t = fresh
		}
	}
	return t.Task
}

func (d *desk) get(ctx context.Context, m *nodev1.GetTask) (*nodev1.Task, error) {
	t, err := d.store.get(ctx, m.GetId())
	if err != nil {
		return nil, err
	}
	return t.Task, nil
}

func (d *desk) cancel(ctx context.Context, m *nodev1.CancelTask) (*nodev1.Task, error) {
	if err := checkCaller(m.GetBy()); err != nil {
		return nil, err
	}
	for {
		t, err := d.store.get(ctx, m.GetId())
		if err == nil {
			err = t.cancel(m.GetBy(), time.Now())
		}
		if err == nil {
			err = d.store.save(ctx, t)
		}
		if err == nil {
			return t.Task, nil
		} else if !errors.Is(err, errChanged) {
			return nil, err
		}
	}
}

// export hands a page over only once the audit has it.
func (d *desk) export(ctx context.Context, m *nodev1.ExportFor) (*musterv1.Export, error) {
	if err := cmp.Or(checkPlayer(m.GetPlayer()), checkCaller(m.GetBy())); err != nil {
		return nil, err
	}
	page, err := kinds.PlayerExport.Ask(ctx, m.GetPlayer(), &musterv1.ExportPlayer{Cursor: m.GetPage().GetCursor()})
	if err != nil || m.GetAudited() {
		return page, err
	}
	entry := &nodev1.Audited{Time: timestamppb.Now(), Event: "exported", By: m.GetBy(), Action: "export", Account: accountIn(m.GetPlayer()), Player: m.GetPlayer()}
	if err := d.store.do(ctx, func(db *gorm.DB, bucket int) error { return addAudit(db, bucket, entry) }); err != nil {
		return nil, err
	}
	return page, nil
}
