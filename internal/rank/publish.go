package rank

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"
)

const (
	// maxWaiting bounds the players whose scores wait to be published. Sweep takes any more.
	maxWaiting = 10_000
	// publishTimeout bounds one round, and publishPatience a reader's wait for its own scores.
	publishTimeout  = 5 * time.Second
	publishPatience = 2 * time.Second
	// A younger row is probably being published by its own node.
	sweepAfter = 2 * time.Second
)

// outbox holds the players with scores to publish. One goroutine at a time works
// through it, in rounds, and only while there are any.
type outbox struct {
	mu            sync.Mutex
	next, current *round
}

type round struct {
	players map[string]bool
	// shown is closed once Redis has the scores, or has failed to take them.
	shown chan struct{}
}

// Publish brings a player's saved changes to Redis, without waiting for that.
func (s *Store) Publish(playerID string) {
	o := &s.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.next == nil {
		o.next = &round{map[string]bool{}, make(chan struct{})}
		if o.current == nil {
			go s.publishRounds()
		}
	}
	if len(o.next.players) < maxWaiting {
		o.next.players[playerID] = true
	}
}

func (o *outbox) advance() *round {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current, o.next = o.next, nil
	return o.current
}

func (o *outbox) wait(ctx context.Context, playerID string) {
	var shown chan struct{}
	o.mu.Lock()
	for _, r := range []*round{o.current, o.next} {
		if r != nil && r.players[playerID] {
			shown = r.shown
		}
	}
	o.mu.Unlock()
	if shown != nil {
		select {
		case <-shown:
		case <-time.After(publishPatience):
		case <-ctx.Done():
		}
	}
}

func (s *Store) publishRounds() {
	for r := s.outbox.advance(); r != nil; r = s.outbox.advance() {
		byShard := map[*gorm.DB][]string{}
		for id := range r.players {
			db, _ := s.shards.For(id)
			byShard[db] = append(byShard[db], id)
		}
		all := s.shards.All()
		ctx, cancel := context.WithTimeout(s.life, publishTimeout)
		err := s.onEach(func(i int) error {
			ids := byShard[all[i]]
			if len(ids) == 0 {
				return nil
			}
			_, err := s.publish(ctx, i, func(db *gorm.DB) *gorm.DB { return db.Where("player_id IN ? AND pending_ms IS NOT NULL", ids) })
			return err
		})
		cancel()
		close(r.shown)
		if err != nil {
			s.log.Debug("scores are left to the sweep", "error", err)
		}
	}
}

// Sweep publishes what other nodes have left pending, until none is left or ctx ends.
func (s *Store) Sweep(ctx context.Context) error {
	before := s.now().Add(-sweepAfter).UnixMilli()
	return s.onEach(func(i int) error {
		for {
			count, err := s.publish(ctx, i, func(db *gorm.DB) *gorm.DB {
				return db.Where("pending_ms <= ?", before).Order("pending_ms").Limit(perPut)
			})
			if err != nil || count < perPut {
				return err
			}
		}
	})
}

func (s *Store) onEach(do func(index int) error) error {
	errs := make([]error, len(s.shards.All()))
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = do(i) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// publish gives Redis the chosen rows of one shard, and settles those that have not changed since.
func (s *Store) publish(ctx context.Context, index int, choose func(*gorm.DB) *gorm.DB) (count int, err error) {
	var rows []row
	if err := s.shards.DoOn(ctx, index, func(db *gorm.DB) error { return choose(db).Find(&rows).Error }); err != nil || len(rows) == 0 {
		return 0, err
	}
	byRanking := map[ranking][]row{}
	for _, r := range rows {
		in := ranking{r.Zone, r.Board, r.Season}
		byRanking[in] = append(byRanking[in], r)
	}
	for in, rows := range byRanking {
		for some := range slices.Chunk(rows, perPut) {
			if _, err := s.put(ctx, in, "", some); err != nil {
				return 0, err
			}
		}
	}
	return len(rows), s.shards.DoOn(ctx, index, func(db *gorm.DB) error {
		return db.Transaction(func(tx *gorm.DB) error {
			for _, r := range rows {
				unchanged := r.where(tx).Where("version = ?", r.Version)
				if r.Erased != 0 {
					unchanged = unchanged.Delete(&row{})
				} else {
					unchanged = unchanged.Update("pending_ms", nil)
				}
				if unchanged.Error != nil {
					return unchanged.Error
				}
			}
			return nil
		})
	})
}
