package shard

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// Migration is `muster migrate`. It brings the schema up to date, which is safe while
// nodes run. Given a list that is longer than the stored one, it also moves buckets
// to the shards at its end, which is not. It may be killed at any point and run again.
type Migration struct {
	// Offline, if set, is asked before rows move. It returns an error while nodes run.
	Offline func(context.Context) error
	// Log takes the progress. It may be nil.
	Log *slog.Logger

	wrote func(*end) error // for tests; follows each write of a move
}

// Report is what a migration did and left.
type Report struct {
	// SchemaWas is 0 if the databases were new.
	SchemaWas int `json:"schema_was"`
	Schema    int `json:"schema"`
	ShardsWas int `json:"shards_was"`
	Shards    int `json:"shards"`
	// Rows holds, after a move, each table's rows on each shard.
	Rows map[string][]int64 `json:"rows,omitempty"`
	// Abandoned is set if the list was the one from before an unfinished move.
	Abandoned bool `json:"abandoned,omitempty"`
}

// MySQL migrates the listed databases, and creates those that are missing.
func (m Migration) MySQL(ctx context.Context, s Settings) (Report, error) {
	if len(s.Shards) == 0 {
		return Report{}, errNoShards
	}
	return m.run(ctx, s.list(ctx, m.Log, migrating))
}

// SQLite migrates the files of OpenSQLite to this many shards, or keeps their number if it is 0.
func (m Migration) SQLite(ctx context.Context, dir string, shards int) (Report, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "shard_0.db"))
	}
	if err != nil {
		return Report{}, fmt.Errorf("no databases to migrate: %w; name a data folder with --data DIR, or a cluster with --config FILE", err)
	}
	if shards == 0 {
		shards = storedCount(ctx, dir)
	}
	if shards == 0 {
		return Report{}, fmt.Errorf("cannot read the bucket map in %s; if no other `muster migrate` is at work there, `muster dev` says what is wrong", dir)
	}
	return m.run(ctx, files(ctx, dir, shards))
}

func (m Migration) run(ctx context.Context, l list) (Report, error) {
	s, err := l.reach(ctx, m.Log)
	if err != nil {
		return Report{}, err
	}
	defer s.Close()
	rows, identities, err := s.identify(ctx)
	if err != nil {
		return Report{}, err
	}
	report := Report{Schema: len(migrations), Shards: l.count, ShardsWas: l.count}
	if rows[0].BucketMap == nil {
		return report, s.prepare(ctx)
	}
	stored, err := parseMap(s.shards[0].name, rows[0].BucketMap)
	if err != nil {
		return Report{}, err
	}
	report.SchemaWas = math.MaxInt
	for i, d := range s.shards {
		state, err := readSchema(d.db.WithContext(ctx))
		if err != nil {
			return Report{}, fmt.Errorf("cannot read the schema of %s: %w", d.name, err)
		}
		if report.Schema = max(report.Schema, state.Version); rows[i].BucketMap != nil {
			report.SchemaWas = min(report.SchemaWas, state.Version)
		}
	}
	if stored.Move == nil && l.count <= len(stored.Shards) {
		return report, s.prepare(ctx)
	}

	if report.Schema > len(migrations) {
		return Report{}, fmt.Errorf("%w: add shards with that version's binary", ErrTooNew)
	}
	plan, err := s.plan(stored, rows, identities)
	if err == nil && m.Offline != nil {
		err = m.Offline(ctx)
	}
	if err == nil {
		err = s.migrate(ctx, migrations, len(migrations))
	}
	if err != nil {
		return Report{}, err
	}
	mv := &mover{plan: plan, log: s.log, wrote: m.wrote}
	defer mv.close()
	if err := mv.seize(ctx, s, rows); err != nil {
		return Report{}, err
	}
	if report.ShardsWas = plan.Move.shards(); l.count < len(plan.Shards) {
		report.Abandoned = true
		return report, mv.settle(ctx, bucketMap{Format: mapFormat, Shards: identities, Buckets: plan.Move.From})
	}
	report.Rows, err = mv.run(ctx)
	return report, err
}

// plan returns the move that is under way, or a new one, if the list fits it.
func (s *Set) plan(stored bucketMap, rows []shardRow, identities []string) (bucketMap, error) {
	if stored.Move != nil {
		before := stored.Shards[:stored.Move.shards()]
		if slices.Equal(identities, stored.Shards) || !stored.Move.Copied && slices.Equal(identities, before) {
			return stored, nil
		}
		return stored, fmt.Errorf("%w: a move from %d to %d shards is unfinished; run `muster migrate` with the list that began it",
			ErrShardList, len(before), len(stored.Shards))
	}
	old := len(stored.Shards)
	if !slices.Equal(stored.Shards, identities[:old]) {
		return stored, fmt.Errorf("%w: list the %d that hold the data first, in their order, and the new ones after them", ErrShardList, old)
	}
	for i, row := range rows {
		var err error
		if i < old {
			err = s.adopt(i, row.BucketMap, identities[:old])
		} else if row.BucketMap != nil {
			err = fmt.Errorf("%w: %s has been used before; a new shard must be an empty database", ErrShardList, s.shards[i].name)
		}
		if err != nil {
			return stored, err
		}
	}
	return bucketMap{Format: mapFormat, Shards: identities, Buckets: spread(stored.Buckets, len(identities)), Move: &move{From: stored.Buckets}}, nil
}

// spread fills the new shards from whichever is fullest, so no bucket moves between old ones.
func spread(from []int, shards int) []int {
	to, held := slices.Clone(from), make([]int, shards)
	for _, shard := range from {
		held[shard]++
	}
	for old := slices.Max(from) + 1; ; {
		fullest, emptiest := slices.Index(held, slices.Max(held)), old+slices.Index(held[old:], slices.Min(held[old:]))
		if held[fullest]-held[emptiest] <= 1 {
			return to
		}
		to[slices.Index(to, fullest)] = emptiest
		held[fullest]--
		held[emptiest]++
	}
}
