// Package shardtest runs a store's tests on SQLite and, with the build tag real,
// on MariaDB as well.
package shardtest

import (
	"log/slog"
	"os"
	"testing"

	"github.com/muster/muster/internal/shard"
)

// Opener opens the same databases each time, as nodes of one cluster do. It may
// be called from any goroutine, and what it opens is closed with the test.
type Opener func(shards int, log *slog.Logger) (*shard.Set, error)

// Main is the TestMain of a package that uses this one. It stops the server that
// the tests share.
func Main(m *testing.M) {
	code := m.Run()
	stopServer()
	os.Exit(code)
}

// Migrator runs a migration of an Opener's databases to this many shards.
type Migrator func(m shard.Migration, shards int) (shard.Report, error)

// EachMigrator runs test on each kind of database, with empty ones.
func EachMigrator(t *testing.T, test func(*testing.T, Opener, Migrator)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		dir := t.TempDir()
		open := closing(t, func(shards int, log *slog.Logger) (*shard.Set, error) {
			return shard.OpenSQLite(t.Context(), dir, shards, log)
		})
		test(t, open, func(m shard.Migration, shards int) (shard.Report, error) { return m.SQLite(t.Context(), dir, shards) })
	})
	onServer(t, test)
}

// EachOpener is EachMigrator for a test that only opens them.
func EachOpener(t *testing.T, test func(*testing.T, Opener)) {
	t.Helper()
	EachMigrator(t, func(t *testing.T, open Opener, _ Migrator) { test(t, open) })
}

// Each runs test on each kind of database, with two empty shards.
func Each(t *testing.T, test func(*testing.T, *shard.Set)) {
	t.Helper()
	EachOpener(t, func(t *testing.T, open Opener) { test(t, open.Must(t, nil)) })
}

// Must opens two shards or fails the test.
func (open Opener) Must(t *testing.T, log *slog.Logger) *shard.Set {
	t.Helper()
	s, err := open(2, log)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func closing(t *testing.T, open Opener) Opener {
	return func(shards int, log *slog.Logger) (*shard.Set, error) {
		s, err := open(shards, log)
		if err == nil {
			t.Cleanup(func() { _ = s.Close() })
		}
		return s, err
	}
}
