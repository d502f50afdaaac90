package results

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// maxBatch bounds what one call of Pending returns.
	maxBatch = 1000
	// shardPatience keeps a silent shard from holding up the others' results.
	shardPatience = 2 * time.Second
	// unreadablePause is how long a row that does not decode is passed over. It
	// stays pending, since a newer node may be able to read it.
	unreadablePause = time.Minute
)

// Pending returns up to limit (at most 1000) unconfirmed results that were
// written no later than before. Those that have waited longest for a turn come
// first and go to the back, so one that is never confirmed starves no other.
//
// It logs and passes over an unreadable row or a failing shard, and returns an
// error only if every shard fails.
func (s *Store) Pending(ctx context.Context, before time.Time, limit int) ([]*musterv1.Result, error) {
	limit = min(limit, maxBatch)
	if limit <= 0 {
		return nil, nil
	}
	count := len(s.shards.All())
	rows, errs := make([][]row, count), make([]error, count)
	s.onEach(ctx, errs, func(i int, db *gorm.DB) error {
		return db.Where("turn IS NOT NULL AND due_ms <= ?", before.UnixMilli()).Order("turn").Limit(limit).Find(&rows[i]).Error
	})
	if !slices.Contains(errs, nil) {
		return nil, errors.Join(errs...)
	}

	type candidate struct {
		row
		shard int
	}
	var queue []candidate
	now := time.Now()
	back := now.UnixMilli() + 1 // behind every other row, even if the clock stands still
	for i := range rows {
		for _, r := range rows[i] {
			if errs[i] == nil {
				queue = append(queue, candidate{r, i})
				back = max(back, *r.Turn+1)
			}
		}
	}
	slices.SortStableFunc(queue, func(a, b candidate) int { return cmp.Compare(*a.Turn, *b.Turn) })

	var results []*musterv1.Result
	taken, unreadable := make([][]string, count), make([][]string, count)
	for _, c := range queue {
		if len(results) == limit {
			break
		}
		if result, err := c.decode(); result != nil {
			results = append(results, result)
			taken[c.shard] = append(taken[c.shard], c.BattleID)
		} else {
			s.shards.Log().Error("a pending result cannot be read", "battle", c.BattleID, "error", err)
			unreadable[c.shard] = append(unreadable[c.shard], c.BattleID)
		}
	}
	s.onEach(ctx, errs, func(i int, db *gorm.DB) error {
		return errors.Join(
			postpone(db, taken[i], map[string]any{"turn": back}),
			postpone(db, unreadable[i], map[string]any{"turn": back, "due_ms": now.Add(unreadablePause).UnixMilli()}),
		)
	})
	if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
		s.shards.Log().Warn("pending results wait for a shard", "error", err)
	}
	return results, nil
}

// onEach runs query on all shards at once, but for those whose errs entry is set.
func (s *Store) onEach(ctx context.Context, errs []error, query func(i int, db *gorm.DB) error) {
	ctx, cancel := context.WithTimeout(ctx, shardPatience)
	defer cancel()
	var wg sync.WaitGroup
	for i := range errs {
		if errs[i] == nil {
			wg.Go(func() { errs[i] = s.shards.DoOn(ctx, i, func(db *gorm.DB) error { return query(i, db) }) })
		}
	}
	wg.Wait()
}

// postpone changes those of the rows that nobody has confirmed meanwhile.
func postpone(db *gorm.DB, battleIDs []string, changes map[string]any) error {
	if len(battleIDs) == 0 {
		return nil
	}
	return db.Model(&row{}).Where("battle_id IN ? AND turn IS NOT NULL", battleIDs).Updates(changes).Error
}
