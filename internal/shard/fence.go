package shard

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Limits in bytes. What is past one gets CODE_INVALID or CODE_TOO_LARGE.
const (
	MaxKind      = 32
	MaxID        = 128
	MaxOperation = 128
	// MaxBlob bounds a state, a reply or a result. Escaped, it still fits in
	// MariaDB's default packet of 16 MiB.
	MaxBlob = 4 << 20
)

// blobFormat says that a state or a reply is stored as it was given.
const blobFormat = 1

var (
	// ErrFenced refuses a write because a newer owner has raised the row's epoch.
	ErrFenced = errors.New("a newer owner holds the row")
	// ErrRepeated refuses a Save whose operation is in the ledger already.
	ErrRepeated = errors.New("the operation has taken effect before")
)

type actorRow struct {
	Kind   string `gorm:"primaryKey"`
	ID     string `gorm:"primaryKey"`
	Bucket int
	Epoch  uint64
	Format int
	State  []byte
}

func (actorRow) TableName() string { return "muster_actors" }

type operationRow struct {
	Kind      string
	ID        string
	Operation []byte
	Bucket    int
	CreatedMs int64
	Format    int
	Reply     []byte
}

func (operationRow) TableName() string { return "muster_operations" }

// Create stores an actor's first state at epoch 0. It leaves an existing row alone.
func (s *Set) Create(ctx context.Context, kind, id string, state []byte) (created bool, err error) {
	if err := errors.Join(checkActor(kind, id), CheckBlob("an actor's state", state)); err != nil {
		return false, err
	}
	err = s.Do(ctx, id, func(db *gorm.DB, bucket int) error {
		// Not an upsert, which counts a row that it found as one that it made.
		err := db.Create(&actorRow{Kind: kind, ID: id, Bucket: bucket, Format: blobFormat, State: state}).Error
		if created = err == nil; errors.Is(err, gorm.ErrDuplicatedKey) {
			return nil
		}
		return err
	})
	return created, err
}

// raisedEpoch takes the wanted epoch twice.
const raisedEpoch = "CASE WHEN epoch < ? THEN ? ELSE epoch + 1 END"

// Acquire raises an actor's epoch to max(its epoch+1, epoch), which is the new
// fence, and then reads its state, which no earlier fence can change any more.
// Without a row it makes an empty one if create is set, and otherwise returns
// CODE_NOT_FOUND.
func (s *Set) Acquire(ctx context.Context, kind, id string, epoch uint64, create bool) (fence uint64, state []byte, err error) {
	if err := errors.Join(checkActor(kind, id), CheckEpoch(epoch)); err != nil {
		return 0, nil, err
	}
	d, bucket := s.locate(id)
	var row actorRow
	err = d.named(d.run(ctx, func(db *gorm.DB) (err error) {
		row = actorRow{Kind: kind, ID: id, Bucket: bucket, Epoch: epoch}
		if create || d.sqlite {
			err = db.Transaction(func(tx *gorm.DB) error { return row.acquire(tx, create) })
		} else {
			err = row.acquireQuickly(db.Statement.Context, d.pool)
		}
		if errors.Is(err, gorm.ErrRecordNotFound) || errors.Is(err, sql.ErrNoRows) {
			return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no %s with the id %q", kind, id)
		}
		return err
	}))
	if err != nil {
		return 0, nil, err
	}
	return row.Epoch, row.State, nil
}

// acquire takes the row's lock in one statement. Locking a gap first and then
// inserting would deadlock two first activations.
func (r *actorRow) acquire(tx *gorm.DB, create bool) (err error) {
	raise := map[string]any{"epoch": gorm.Expr(raisedEpoch, r.Epoch, r.Epoch)}
	if create {
		err = tx.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "kind"}, {Name: "id"}}, DoUpdates: clause.Assignments(raise)}).
			Create(&actorRow{Kind: r.Kind, ID: r.ID, Bucket: r.Bucket, Epoch: max(r.Epoch, 1), Format: blobFormat}).Error
	} else {
		err = actor(tx, r.Kind, r.ID).Updates(raise).Error
	}
	if err != nil {
		return err
	}
	if err := actor(tx, r.Kind, r.ID).Take(r).Error; err != nil {
		return err
	}
	return checkFormat(r.Format)
}

// acquireQuickly is on the way of every login, and takes two round trips for a
// transaction's four: MySQL's answer to the update carries the new epoch. A newer owner
// may save before the read, but then this fence is refused whatever was read.
func (r *actorRow) acquireQuickly(ctx context.Context, pool *sql.DB) error {
	const raise = "UPDATE muster_actors SET epoch = LAST_INSERT_ID(" + raisedEpoch + ") WHERE kind = ? AND id = ? AND format = ?"
	raised, err := pool.ExecContext(ctx, raise, r.Epoch, r.Epoch, r.Kind, r.ID, blobFormat)
	if err != nil {
		return err
	}
	fence, err := raised.LastInsertId()
	if err != nil {
		return err
	}
	if err := pool.QueryRowContext(ctx, "SELECT format, state FROM muster_actors WHERE kind = ? AND id = ?", r.Kind, r.ID).Scan(&r.Format, &r.State); err != nil {
		return err
	}
	if r.Epoch = uint64(fence); fence == 0 && r.Format == blobFormat { // made since the update
		return sql.ErrNoRows
	}
	return checkFormat(r.Format)
}

// Write changes rows of the actor's own bucket, in the transaction of its Save. It
// may run more than once. An error undoes the Save.
type Write = func(tx *gorm.DB, bucket int) error

// Save stores an actor's state if fence is still its row's epoch, and otherwise
// returns ErrFenced. A non-empty operation enters the ledger with its reply in
// the same transaction; if it is there already, nothing is saved and the error
// is ErrRepeated. After CODE_OUTCOME_UNKNOWN, Acquire tells what is stored and
// keeps the doubtful write from landing later.
func (s *Set) Save(ctx context.Context, kind, id string, fence uint64, state []byte, operation string, reply []byte, writes ...Write) error {
	err := errors.Join(checkActor(kind, id), CheckEpoch(fence), checkOperation(operation), CheckBlob("an actor's state", state), CheckBlob("a reply", reply))
	if err != nil {
		return err
	}
	if fence == 0 { // a created row's epoch, which Acquire never hands out
		return ErrFenced
	}
	update := func(db *gorm.DB) error {
		saved := actor(db, kind, id).Where("epoch = ?", fence).Updates(map[string]any{"format": blobFormat, "state": state})
		if saved.Error == nil && saved.RowsAffected == 0 {
			return ErrFenced
		}
		return saved.Error
	}
	d, bucket := s.locate(id)
	err = d.run(ctx, func(db *gorm.DB) error {
		if operation == "" && len(writes) == 0 {
			return update(db)
		}
		return db.Transaction(func(tx *gorm.DB) error {
			if err := update(tx); err != nil {
				return err
			}
			if operation != "" {
				err := tx.Create(&operationRow{kind, id, []byte(operation), bucket, time.Now().UnixMilli(), blobFormat, reply}).Error
				if errors.Is(err, gorm.ErrDuplicatedKey) {
					return ErrRepeated
				} else if err != nil {
					return err
				}
			}
			for _, write := range writes {
				if err := write(tx, bucket); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if failure, ok := errors.AsType[*net.OpError](err); isVerdict(err) || ok && failure.Op == "dial" {
		return d.named(err)
	}
	return fmt.Errorf("%w (%s: %w)", musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "the database did not confirm the save, which may or may not have happened"), d.name, err)
}

// Recall returns the reply that Save stored with an operation, if it did.
func (s *Set) Recall(ctx context.Context, kind, id, operation string) (reply []byte, done bool, err error) {
	if err := errors.Join(checkActor(kind, id), checkOperation(operation)); err != nil {
		return nil, false, err
	}
	var rows []operationRow
	err = s.Do(ctx, id, func(db *gorm.DB, _ int) error {
		return db.Where("kind = ? AND id = ? AND operation = ?", kind, id, []byte(operation)).Find(&rows).Error
	})
	if err != nil || len(rows) == 0 {
		return nil, false, err
	}
	if err := checkFormat(rows[0].Format); err != nil {
		return nil, false, err
	}
	return rows[0].Reply, true, nil
}

// EraseActor is the Write with which an actor removes its own row and operations.
func EraseActor(kind, id string) Write {
	return func(tx *gorm.DB, _ int) error {
		const mine = "kind = ? AND id = ?"
		return errors.Join(tx.Where(mine, kind, id).Delete(&operationRow{}).Error, tx.Where(mine, kind, id).Delete(&actorRow{}).Error)
	}
}

func actor(db *gorm.DB, kind, id string) *gorm.DB {
	return db.Model(&actorRow{}).Where("kind = ? AND id = ?", kind, id)
}

func checkActor(kind, id string) error {
	return errors.Join(CheckID("an actor's kind", kind, MaxKind), CheckID("an actor's id", id, MaxID))
}

func checkOperation(operation string) error {
	if len(operation) > MaxOperation {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "an operation id may have at most %d bytes, not %d", MaxOperation, len(operation))
	}
	return nil
}

func checkFormat(format int) error {
	if format != blobFormat {
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "a newer version stored this in format %d, which this node cannot read; try again when the upgrade is over", format)
	}
	return nil
}

// CheckID refuses an id that a column would cut short, so that it met another.
func CheckID(what, id string, limit int) error {
	if id == "" || len(id) > limit || !utf8.ValidString(id) {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s must be 1 to %d bytes of UTF-8", what, limit)
	}
	return nil
}

// CheckBlob refuses more than MaxBlob bytes.
func CheckBlob(what string, blob []byte) error {
	if len(blob) > MaxBlob {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "%s may have at most %d bytes, not %d; keep less in it", what, MaxBlob, len(blob))
	}
	return nil
}

// CheckEpoch refuses an epoch that a signed 64-bit column could not hold and raise.
func CheckEpoch(epoch uint64) error {
	if epoch >= math.MaxInt64 {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the epoch %d does not fit in 63 bits", epoch)
	}
	return nil
}
