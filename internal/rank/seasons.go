package rank

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/muster/muster/internal/shard"
)

const (
	// seasonsKey places every rollover on one shard.
	seasonsKey = "seasons"
	// notice is how long a node trusts a calendar, and so how far ahead a rollover is dated.
	notice = time.Second
	// calendarPatience is how long a reader waits for MySQL when it has an older calendar.
	calendarPatience = 500 * time.Millisecond
)

type rolloverRow struct {
	Zone, Board, Operation string
	Bucket                 int
	StartsMs               int64
}

func (rolloverRow) TableName() string { return "muster_rollovers" }

// calendar is the rollovers of one zone, as they were read.
type calendar struct {
	read  time.Time
	turns []turn
}

// turn counts a board's rollovers at one time to come, or with DueMs zero, all that are past.
type turn struct {
	Board string
	DueMs int64
	Count uint32
}

func (c *calendar) season(board string, now time.Time) uint32 {
	season := uint32(1)
	for _, t := range c.turns {
		if t.Board == board && t.DueMs <= now.UnixMilli() {
			season += t.Count
		}
	}
	return season
}

type seasons struct {
	known   sync.Map // *calendar by zone
	reading singleflight.Group
}

// calendar returns one that is recent enough to date a score by.
func (s *Store) calendar(ctx context.Context, zone string) (*calendar, error) {
	if c, ok := s.seasons.known.Load(zone); ok && s.now().Sub(c.(*calendar).read) < notice {
		return c.(*calendar), nil
	}
	reading := s.seasons.reading.DoChan(zone, func() (any, error) {
		c := &calendar{read: s.now()}
		err := s.shards.Do(s.life, seasonsKey, func(db *gorm.DB, _ int) error {
			return db.Model(&rolloverRow{}).Where("zone IN ?", []string{"", zone}).
				Select("board, CASE WHEN starts_ms > ? THEN starts_ms ELSE 0 END AS due_ms, COUNT(*) AS count", c.read.UnixMilli()).
				Group("board, due_ms").Scan(&c.turns).Error
		})
		if err == nil {
			s.seasons.known.Store(zone, c)
		}
		return c, err
	})
	select {
	case read := <-reading:
		return read.Val.(*calendar), read.Err
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
}

// lastCalendar makes do with an old one, so that rankings can be read while MySQL is down.
func (s *Store) lastCalendar(ctx context.Context, zone string) (*calendar, error) {
	old, ok := s.seasons.known.Load(zone)
	if !ok {
		return s.calendar(ctx, zone)
	}
	ctx, cancel := context.WithTimeout(ctx, calendarPatience)
	defer cancel()
	if c, err := s.calendar(ctx, zone); err == nil {
		return c, nil
	}
	return old.(*calendar), nil
}

// Rollover ends a board's season in a zone, or in all if zone is empty, once for each
// operation id. When it returns, about a second later, every node is in the new season.
func (s *Store) Rollover(ctx context.Context, zone, board, operation string) error {
	if _, err := s.Board(board); err != nil {
		return err
	}
	if err := shard.CheckID("an operation id", operation, shard.MaxOperation); err != nil {
		return err
	}
	err := s.shards.Do(ctx, seasonsKey, func(db *gorm.DB, bucket int) error {
		once := clause.OnConflict{
			Columns:   []clause.Column{{Name: "zone"}, {Name: "board"}, {Name: "operation"}},
			DoUpdates: clause.AssignmentColumns([]string{"bucket"}),
		}
		return db.Clauses(once).Create(&rolloverRow{zone, board, operation, bucket, s.now().Add(notice).UnixMilli()}).Error
	})
	if err != nil {
		return err
	}
	return pause(ctx, notice)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}
