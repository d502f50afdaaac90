package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// storeKey places every task and the audit on one shard.
	storeKey = "tasks"
	format   = 1

	defaultPage = 50
	maxPage     = 200
	// A page also ends once it has this many bytes, so that it fits a reply.
	pageBytes = 512 << 10
)

var (
	errTaken = musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "another task has this id; repeat its request exactly, or choose a new id")
	// errChanged refuses the save of a task that was saved by another since it was read.
	errChanged = shard.ErrFenced
)

type taskRow struct {
	ID       string
	Bucket   int
	Place    string
	State    string
	DueMs    *int64
	Revision int64
	Format   int
	Task     []byte
}

func (taskRow) TableName() string { return "muster_tasks" }

type auditRow struct {
	Place     string
	Bucket    int
	TaskID    string
	AccountID string
	Format    int
	Entry     []byte
}

func (auditRow) TableName() string { return "muster_audit" }

func place(at time.Time) string { return fmt.Sprintf("%016x%s", at.UnixNano(), rand.Text()[:8]) }

func decode(stored int, blob []byte, into proto.Message) error {
	if stored != format {
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "a newer version stored this in format %d; try again when the upgrade is over", stored)
	}
	return proto.Unmarshal(blob, into)
}

func (r taskRow) decode() (*task, error) {
	t := &task{Task: &nodev1.Task{}, revision: r.Revision}
	if r.DueMs != nil {
		t.due = time.UnixMilli(*r.DueMs)
	}
	return t, decode(r.Format, r.Task, t.Task)
}

// store keeps tasks and the audit. A task's change commits with its rows of the audit.
type store struct{ shards *shard.Set }

func (s store) do(ctx context.Context, query func(db *gorm.DB, bucket int) error) error {
	return s.shards.Do(ctx, storeKey, query)
}

// save stores a new task or returns errTaken, and changes one that was read or returns errChanged.
func (s store) save(ctx context.Context, t *task) error {
	blob, err := proto.Marshal(t.Task)
	if err != nil {
		return err
	}
	var due *int64
	if !t.due.IsZero() {
		due = new(t.due.Add(time.Millisecond - 1).UnixMilli()) // never early
	}
	err = s.do(ctx, func(db *gorm.DB, bucket int) error {
		return db.Transaction(func(tx *gorm.DB) error {
			if t.revision == 0 {
				err := tx.Create(&taskRow{t.Id, bucket, place(t.Created.AsTime()), t.State, due, 1, format, blob}).Error
				if errors.Is(err, gorm.ErrDuplicatedKey) {
					return errTaken
				} else if err != nil {
					return err
				}
			} else {
				saved := tx.Model(&taskRow{}).Where("id = ? AND revision = ?", t.Id, t.revision).
					Updates(map[string]any{"state": t.State, "due_ms": due, "revision": t.revision + 1, "task": blob})
				if saved.Error != nil || saved.RowsAffected == 0 {
					return cmp.Or(saved.Error, errChanged)
				}
			}
			return addAudit(tx, bucket, t.news...)
		})
	})
	if err == nil {
		t.revision, t.news = t.revision+1, nil
	}
	return err
}

func addAudit(db *gorm.DB, bucket int, entries ...*nodev1.Audited) error {
	for _, e := range entries {
		blob, err := proto.Marshal(e)
		if err == nil {
			err = db.Create(&auditRow{place(e.GetTime().AsTime()), bucket, e.GetTaskId(), e.GetAccount(), format, blob}).Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s store) get(ctx context.Context, id string) (*task, error) {
	var rows []taskRow
	if err := s.do(ctx, func(db *gorm.DB, _ int) error { return db.Where("id = ?", id).Find(&rows).Error }); err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no task %.64q", id)
	}
	return rows[0].decode()
}

// due returns the tasks that have waited longest. One that cannot be read is put off, for a newer node.
func (s store) due(ctx context.Context, now time.Time, limit int) (tasks []*task, err error) {
	err = s.do(ctx, func(db *gorm.DB, _ int) error {
		var rows []taskRow
		err := db.Where("due_ms <= ?", now.UnixMilli()).Order("due_ms").Limit(limit).Find(&rows).Error
		tasks = nil
		for _, r := range rows {
			if t, unreadable := r.decode(); unreadable == nil {
				tasks = append(tasks, t)
			} else {
				s.shards.Log().Error("a task cannot be read", "task", r.ID, "error", unreadable)
				err = errors.Join(err, db.Model(&r).Where("revision = ?", r.Revision).Update("due_ms", now.Add(maxBackoff).UnixMilli()).Error)
			}
		}
		return err
	})
	return tasks, err
}

func (s store) unfinished(ctx context.Context) (count int64, err error) {
	err = s.do(ctx, func(db *gorm.DB, _ int) error {
		return db.Model(&taskRow{}).Where("state IN ?", []string{scheduled, running}).Count(&count).Error
	})
	return count, err
}

// page reads the rows before cursor, newest first, whose columns have these values if they
// are not empty. It hands each to take, which returns its place and its size.
func page[Row any](ctx context.Context, s store, equal map[string]string, cursor string, limit uint32, take func(Row) (string, int, error)) (next string, err error) {
	if limit = cmp.Or(limit, defaultPage); limit > maxPage {
		return "", invalid("limit may be at most %d", maxPage)
	}
	var rows []Row
	err = s.do(ctx, func(db *gorm.DB, _ int) error {
		for column, value := range equal {
			if value != "" {
				db = db.Where(column+" = ?", value)
			}
		}
		if cursor != "" {
			db = db.Where("place < ?", cursor)
		}
		return db.Order("place DESC").Limit(int(limit) + 1).Find(&rows).Error
	})
	if err != nil {
		return "", err
	}
	bytes := 0
	for i, r := range rows {
		if i == int(limit) || bytes > pageBytes {
			return next, nil
		}
		var size int
		if next, size, err = take(r); err != nil {
			return "", err
		}
		bytes += size
	}
	return "", nil
}

func (s store) list(ctx context.Context, m *nodev1.ListTasks) (_ *nodev1.Tasks, err error) {
	if !slices.Contains([]string{"", scheduled, running, done, failed, cancelled}, m.GetState()) {
		return nil, invalid("state must be scheduled, running, done, failed or cancelled")
	}
	list := &nodev1.Tasks{}
	list.Next, err = page(ctx, s, map[string]string{"state": m.GetState()}, m.GetCursor(), m.GetLimit(), func(r taskRow) (string, int, error) {
		t, err := r.decode()
		list.Tasks = append(list.Tasks, t.Task)
		return r.Place, len(r.Task), err
	})
	return list, err
}

func (s store) audit(ctx context.Context, m *nodev1.ListAudit) (_ *nodev1.Audit, err error) {
	list, equal := &nodev1.Audit{}, map[string]string{"task_id": m.GetTaskId(), "account_id": m.GetAccount()}
	list.Next, err = page(ctx, s, equal, m.GetCursor(), m.GetLimit(), func(r auditRow) (string, int, error) {
		entry := &nodev1.Audited{}
		list.Rows = append(list.Rows, entry)
		return r.Place, len(r.Entry), decode(r.Format, r.Entry, entry)
	})
	return list, err
}
