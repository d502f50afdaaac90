// Package results keeps one row for each battle, on the shard of its id.
//
// A result is written once and never below the row's epoch. It stays pending
// until it is confirmed, and Pending may hand it out any number of times before,
// so whoever applies it must do so once by its battle id.
//
// A failure of the database is CODE_UNAVAILABLE, wrapped with its cause. The
// call may still have taken effect, and every call is safe to repeat.
package results

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// format says that the blob is a muster.v1.Result.
const format = 1

// Store is safe for concurrent use.
type Store struct{ shards *shard.Set }

// New returns the results in these databases.
func New(shards *shard.Set) *Store { return &Store{shards} }

type row struct {
	BattleID  string `gorm:"primaryKey"`
	Bucket    int
	Epoch     uint64
	WrittenMs *int64 // NULL until there is a result
	DueMs     *int64 // while pending: it is not handed out for a time before this
	Turn      *int64 // while pending: the lowest is handed out first
	Format    int
	Result    []byte
}

func (row) TableName() string { return "muster_results" }

// decode returns nil for a row without a result.
func (r *row) decode() (*musterv1.Result, error) {
	if r.WrittenMs == nil {
		return nil, nil
	}
	result := &musterv1.Result{}
	if r.Format != format || proto.Unmarshal(r.Result, result) != nil || result.GetBattleId() != r.BattleID {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INTERNAL, "the stored result of battle %q (format %d) is damaged or from a newer version", r.BattleID, r.Format)
	}
	return result, nil
}

func battle(db *gorm.DB, id string) *gorm.DB { return db.Model(&row{}).Where("battle_id = ?", id) }

func checkID(id string) error { return shard.CheckID("a battle's id", id, shard.MaxID) }

// Write stores r as pending and returns it. If the battle has a result already,
// it returns that one instead. Below the row's epoch it returns shard.ErrFenced.
func (s *Store) Write(ctx context.Context, epoch uint64, r *musterv1.Result) (stored *musterv1.Result, err error) {
	blob, err := proto.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", musterv1.Errorf(musterv1.Code_CODE_INVALID, "the result cannot be encoded"), err)
	}
	if err := shard.CheckBlob("a result", blob); err != nil {
		return nil, err
	}
	now := time.Now().UnixMilli()
	return s.put(ctx, row{BattleID: r.GetBattleId(), Epoch: epoch, WrittenMs: &now, DueMs: &now, Turn: &now, Format: format, Result: blob})
}

// Raise shuts out writers below epoch, before a battle is started again
// elsewhere. If it returns a result, the battle is over and must not start.
// Below the row's epoch it returns shard.ErrFenced.
func (s *Store) Raise(ctx context.Context, battleID string, epoch uint64) (*musterv1.Result, error) {
	return s.put(ctx, row{BattleID: battleID, Epoch: epoch, Format: format})
}

// put makes next the battle's row, unless that has a result or a higher epoch,
// and returns the result that it then has. It needs no transaction, since an
// epoch only rises and a result never changes.
func (s *Store) put(ctx context.Context, next row) (*musterv1.Result, error) {
	if err := errors.Join(checkID(next.BattleID), shard.CheckEpoch(next.Epoch)); err != nil {
		return nil, err
	}
	final := &next
	err := s.shards.Do(ctx, next.BattleID, func(db *gorm.DB, bucket int) error {
		next.Bucket = bucket
		if err := db.Create(&next).Error; !errors.Is(err, gorm.ErrDuplicatedKey) {
			return err
		}
		updated := battle(db, next.BattleID).Where("written_ms IS NULL AND epoch <= ?", next.Epoch).Updates(map[string]any{
			"epoch": next.Epoch, "written_ms": next.WrittenMs, "due_ms": next.DueMs, "turn": next.Turn, "format": next.Format, "result": next.Result,
		})
		if updated.Error != nil || updated.RowsAffected > 0 {
			return updated.Error
		}
		final = &row{}
		return battle(db, next.BattleID).Take(final).Error
	})
	if err != nil {
		return nil, err
	}
	if final.Epoch > next.Epoch {
		return nil, shard.ErrFenced
	}
	return final.decode()
}

// Confirm ends a result's time as pending. It does nothing if there is none.
func (s *Store) Confirm(ctx context.Context, battleID string) error {
	if err := checkID(battleID); err != nil {
		return err
	}
	return s.shards.Do(ctx, battleID, func(db *gorm.DB, _ int) error {
		return battle(db, battleID).Updates(map[string]any{"due_ms": nil, "turn": nil}).Error
	})
}

// Get returns a battle's result, pending or not, or CODE_NOT_FOUND.
func (s *Store) Get(ctx context.Context, battleID string) (*musterv1.Result, error) {
	if err := checkID(battleID); err != nil {
		return nil, err
	}
	var rows []row
	err := s.shards.Do(ctx, battleID, func(db *gorm.DB, _ int) error {
		return battle(db, battleID).Where("written_ms IS NOT NULL").Find(&rows).Error
	})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "battle %q has no result", battleID)
	}
	return rows[0].decode()
}
