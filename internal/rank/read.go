package rank

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	defaultLimit = 10
	maxLimit     = 100
	// buildPatience is how long a reader waits for a copy to be built.
	buildPatience = 2 * time.Second
	// perPut bounds the entries of one script, during which Redis does nothing else.
	perPut = 500
)

var errReplaced = errors.New("another node took the build over, or Redis forgot it")

// Ranking answers a player of this zone, or with an empty playerID, somebody who has no
// entry. It shows what Publish was told of that player on this node. While a large ranking
// is being built it fails with CODE_UNAVAILABLE.
func (s *Store) Ranking(ctx context.Context, zone, playerID string, m *musterv1.GetRanking) (*musterv1.Ranking, error) {
	b, err := s.Board(m.GetBoard())
	if err != nil {
		return nil, err
	}
	if m.GetLimit() > maxLimit {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "ask for at most %d entries at a time", maxLimit)
	}
	known, err := s.lastCalendar(ctx, zone)
	if err != nil {
		return nil, err
	}
	present := known.season(b.Name, s.now())
	r, life, offset := ranking{zone, b.Name, cmp.Or(m.GetSeason(), present)}, presentLife, int64(m.GetOffset())
	if r.season > present {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the board %s is only in season %d", b.Name, present)
	} else if r.season < present {
		life = archiveLife
	}
	if m.GetAroundMe() {
		offset = -1
	}
	s.outbox.wait(ctx, playerID)

	keys, giveUp := s.keys(r), time.Now().Add(buildPatience)
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, 200*time.Millisecond) {
		stamp := s.stamp()
		reply, err := readScript.Run(ctx, directory.Client(s.redis), keys, order(b.LowestFirst), stamp, life.Milliseconds(), playerID, cmp.Or(m.GetLimit(), defaultLimit), offset).Slice()
		switch {
		case err != nil:
			return nil, unavailable(err)
		case stamp != s.stamp(): // this very call met a restarted Redis
		case len(reply) > 0:
			size, _ := reply[0].(int64)
			answer := &musterv1.Ranking{Board: b.Name, Season: r.season, Size: uint32(size), Entries: decode(reply[1], reply[2], b.LowestFirst)}
			if own := decode(reply[3], reply[4], b.LowestFirst); len(own) > 0 {
				answer.Own = own[0]
			}
			return answer, nil
		default:
			builder := rand.Text()
			begun, err := beginScript.Run(ctx, directory.Client(s.redis), keys, order(b.LowestFirst), stamp, life.Milliseconds(), builder, buildLease.Milliseconds()).Bool()
			if err != nil {
				return nil, unavailable(err)
			} else if begun {
				go s.build(r, builder, stamp)
			}
		}
		if time.Now().After(giveUp) {
			busy := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the ranking is being loaded; try again in a moment")
			busy.RetryAfterMs = 1000
			return nil, busy
		}
		if err := pause(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// build fills a copy that has just been begun. A row that changes before that is read
// here, and one that changes later is published into the copy, so none is missed.
func (s *Store) build(r ranking, builder, stamp string) {
	shards, ctx := errgroup.WithContext(s.life)
	for i := range s.shards.All() {
		shards.Go(func() error { return s.load(ctx, i, r, builder) })
	}
	err := shards.Wait()
	if err != nil {
		stamp = ""
		_ = pause(s.life, time.Second) // the lease keeps readers from trying again at once
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), time.Second)
	defer cancel()
	if err = errors.Join(err, endScript.Run(ctx, directory.Client(s.redis), s.keys(r), builder, stamp).Err()); err != nil && s.life.Err() == nil {
		s.log.Warn("a ranking was not loaded into Redis; its next reader tries again", "board", r.board, "zone", r.zone, "season", r.season, "error", err)
	}
}

func (s *Store) load(ctx context.Context, index int, r ranking, builder string) error {
	for after := ""; ; {
		var rows []row
		err := s.shards.DoOn(ctx, index, func(db *gorm.DB) error {
			if db.Name() == "mysql" { // or MariaDB walks each page's index from the ranking's first row
				db = db.Table("muster_scores FORCE INDEX (muster_scores_ranking)")
			}
			return db.Where("zone = ? AND board = ? AND season = ? AND player_id > ?", r.zone, r.board, r.season, after).
				Order("player_id").Limit(perPut).Find(&rows).Error
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		if held, err := s.put(ctx, r, builder, rows); !held {
			return cmp.Or(err, errReplaced)
		}
		after = rows[len(rows)-1].PlayerID
	}
}
