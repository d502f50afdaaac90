// Package rank keeps the boards: one ranking for each board, zone and season.
//
// The truth is a row on the player's shard, which commits with the save of the player's
// actor. Redis holds a sorted copy of each ranking that is being read. It is set to
// absolute values with rising versions, so repeats and late writes do no harm. A row
// stays pending until Redis has it: Publish sees to that at once, and Sweep if a node
// died first. A copy that is missing, incomplete or from before a restart of Redis is
// never answered from; the node that finds it so builds it again from the rows.
//
// A Store is safe for concurrent use.
package rank

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// MaxScore is the furthest that a score can be from zero. A sum stops there.
const MaxScore = 1<<53 - 1

// Store is one node's way to the boards.
type Store struct {
	life   context.Context
	shards *shard.Set
	redis  *directory.Directory
	prefix string
	runID  func() string
	boards []spec.Board
	log    *slog.Logger
	now    func() time.Time

	seasons seasons
	outbox  outbox
}

// New returns a store whose work in the background ends with ctx.
func New(ctx context.Context, shards *shard.Set, d *directory.Directory, boards []spec.Board) *Store {
	return &Store{life: ctx, shards: shards, redis: d, prefix: d.Prefix(), runID: d.RunID, boards: boards, log: shards.Log(), now: time.Now}
}

// Board returns the board of this name, or CODE_NOT_FOUND.
func (s *Store) Board(name string) (spec.Board, error) {
	i := slices.IndexFunc(s.boards, func(b spec.Board) bool { return b.Name == name })
	if i < 0 {
		return spec.Board{}, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the game has no board named %.40q", name)
	}
	return s.boards[i], nil
}

// Boards lists the game's boards with their present seasons in a zone.
func (s *Store) Boards(ctx context.Context, zone string) (*musterv1.Boards, error) {
	all := &musterv1.Boards{}
	if len(s.boards) == 0 {
		return all, nil
	}
	known, err := s.lastCalendar(ctx, zone)
	if err != nil {
		return nil, err
	}
	for _, b := range s.boards {
		all.Boards = append(all.Boards, &musterv1.Board{Name: b.Name, Keep: b.Keep, LowestFirst: b.LowestFirst, Season: known.season(b.Name, s.now())})
	}
	return all, nil
}
