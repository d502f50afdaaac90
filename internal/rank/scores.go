package rank

import (
	"context"
	"errors"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxName is the size of the column, in bytes.
const maxName = 255

type row struct {
	PlayerID  string
	Board     string
	Season    uint32
	Bucket    int
	Zone      string
	Name      string
	Score     int64
	ReachedUs int64
	// Version rises with each change. It is at least the time of the change in
	// microseconds, so it also rises over a row that has been deleted.
	Version int64
	// Erased is 1 in a row that only waits to be taken out of Redis.
	Erased    int
	PendingMs *int64
}

func (row) TableName() string { return "muster_scores" }

func (r row) where(db *gorm.DB) *gorm.DB {
	return db.Model(&row{}).Where("player_id = ? AND board = ? AND season = ?", r.PlayerID, r.Board, r.Season)
}

var upsert = clause.OnConflict{
	Columns:   []clause.Column{{Name: "player_id"}, {Name: "board"}, {Name: "season"}},
	DoUpdates: clause.AssignmentColumns([]string{"name", "score", "reached_us", "version", "erased", "pending_ms"}),
}

// store writes r as its next version.
func (r row) store(tx *gorm.DB, now time.Time) error {
	r.Version, r.PendingMs = max(r.Version+1, now.UnixMicro()), new(now.UnixMilli())
	return tx.Clauses(upsert).Create(&r).Error
}

// kept returns what b keeps when a player who has old submits score.
func kept(b spec.Board, old, score int64) int64 {
	switch {
	case b.Keep == musterv1.Keep_KEEP_SUM:
		return min(max(old+score, -MaxScore), MaxScore)
	case b.Keep == musterv1.Keep_KEEP_LATEST:
		return score
	case b.LowestFirst:
		return min(old, score)
	}
	return max(old, score)
}

// Submit returns the write that enters a score in the board's present season. It must
// commit with a save of that player's actor, and Publish should follow.
func (s *Store) Submit(ctx context.Context, zone, board string, member *musterv1.Member, score int64) (shard.Write, error) {
	b, err := s.Board(board)
	if err != nil {
		return nil, err
	}
	if score < -MaxScore || score > MaxScore {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "a score must be within 2^53 - 1 of zero, and %d is not", score)
	}
	id, name := member.GetPlayerId(), member.GetName()
	if err := errors.Join(shard.CheckID("a zone", zone, shard.MaxID), checkMember(id, name)); err != nil {
		return nil, err
	}
	known, err := s.calendar(ctx, zone)
	if err != nil {
		return nil, err
	}
	now := s.now()
	season := known.season(board, now)
	return func(tx *gorm.DB, bucket int) error {
		next := row{PlayerID: id, Board: board, Season: season, Bucket: bucket, Zone: zone, Name: name, Score: score, ReachedUs: now.UnixMicro()}
		// The save holds the actor's row, so no other score of this player is changing.
		var found []row
		if err := next.where(tx).Find(&found).Error; err != nil {
			return err
		}
		for _, old := range found {
			if next.Version = old.Version; old.Erased != 0 {
				break
			}
			if next.Score = kept(b, old.Score, score); next.Score == old.Score {
				if next.ReachedUs = old.ReachedUs; name == old.Name {
					return nil
				}
			}
		}
		return next.store(tx, now)
	}, nil
}

func checkMember(id, name string) error {
	if strings.ContainsRune(id, 0) || len(name) > maxName {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "a ranked player has an id without NUL, and a name of at most %d bytes", maxName)
	}
	return shard.CheckID("a player's id", id, shard.MaxID)
}

// Rename returns the write that gives all of a player's entries this name. It is used as Submit's is.
func (s *Store) Rename(playerID, name string) shard.Write {
	return s.changeAll(playerID, map[string]any{"name": name})
}

// Erase returns the write that takes a player out of every ranking. It is used as Submit's is.
func (s *Store) Erase(playerID string) shard.Write {
	return s.changeAll(playerID, map[string]any{"name": "", "score": 0, "reached_us": 0, "erased": 1})
}

func (s *Store) changeAll(playerID string, changes map[string]any) shard.Write {
	changes["version"], changes["pending_ms"] = gorm.Expr("version + 1"), s.now().UnixMilli()
	return func(tx *gorm.DB, _ int) error {
		return tx.Model(&row{}).Where("player_id = ? AND erased = 0", playerID).Updates(changes).Error
	}
}

// Scores returns a player's score in every board and season, from its shard.
func (s *Store) Scores(ctx context.Context, playerID string) ([]*musterv1.Score, error) {
	var rows []row
	err := s.shards.Do(ctx, playerID, func(db *gorm.DB, _ int) error {
		return db.Where("player_id = ? AND erased = 0", playerID).Order("board, season").Find(&rows).Error
	})
	if err != nil {
		return nil, err
	}
	scores := make([]*musterv1.Score, len(rows))
	for i, r := range rows {
		scores[i] = &musterv1.Score{Board: r.Board, Season: r.Season, Score: r.Score, ReachedUnixMs: r.ReachedUs / 1000}
	}
	return scores, nil
}
