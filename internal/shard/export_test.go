package shard

import (
	"context"
	"database/sql"
	"log/slog"
	"slices"

	"gorm.io/gorm"
)

// OpenFiles opens any list of SQLite files.
func OpenFiles(ctx context.Context, paths []string) (*Set, error) {
	return list{len(paths), func(i int) (*database, error) { return openFile(ctx, paths[i]) }}.open(ctx, slog.Default())
}

// Upgrade does what a newer binary with one more migration would.
func (s *Set) Upgrade(ctx context.Context, breaking bool, statements ...string) error {
	step := migration{migrations[len(migrations)-1].needs, statements, statements}
	if breaking {
		step.needs = len(migrations) + 1
	}
	known := append(slices.Clone(migrations), step)
	return s.migrate(ctx, known, len(known))
}

// Exclusively holds the first shard's migration lock during work.
func (s *Set) Exclusively(ctx context.Context, work func(*gorm.DB) error) error {
	return s.shards[0].exclusively(ctx, work)
}

// AfterEachWrite returns m with a hook, whose error stands for a kill at that point.
func (m Migration) AfterEachWrite(hook func(database string, conn *sql.Conn) error) Migration {
	m.wrote = func(e *end) error { return hook(e.name, e.conn) }
	return m
}

// Spread is spread.
var Spread = spread
