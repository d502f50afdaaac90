package shard

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
)

// sqliteOptions makes a transaction take the write lock at its start, where it
// can wait for another process; one that upgrades later fails at once instead.
// With synchronous=NORMAL a commit outlives the process, but perhaps not a power cut.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(NORMAL)"

// OpenSQLite is OpenMySQL for the files shard_0.db, shard_1.db and so on in dir,
// which it creates if need be. It opens more than shards if more have been added.
func OpenSQLite(ctx context.Context, dir string, shards int, log *slog.Logger) (*Set, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the folder for the databases: %w; choose another with --data", err)
	}
	return files(ctx, dir, max(shards, storedCount(ctx, dir))).open(ctx, log)
}

// storedCount returns how many shards the first file's map lists. It is 0 for any
// fault, which opening then names.
func storedCount(ctx context.Context, dir string) int {
	d, err := files(ctx, dir, 1).connect(0)
	if err != nil {
		return 0
	}
	defer d.pool.Close()
	var row shardRow
	if d.db.Take(&row).Error != nil {
		return 0
	}
	m, _ := parseMap(d.name, row.BucketMap)
	return len(m.Shards)
}

func files(ctx context.Context, dir string, shards int) list {
	return list{shards, func(i int) (*database, error) {
		path := filepath.Join(dir, fmt.Sprintf("shard_%d.db", i))
		d, err := openFile(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w; check that it is a writable SQLite file, or choose another folder with --data", path, err)
		}
		return d, nil
	}}
}

func openFile(ctx context.Context, path string) (*database, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteOptions}
	pool, err := sql.Open(sqlite.DriverName, uri.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1) // callers queue here rather than poll for SQLite's lock
	var db *gorm.DB
	if err = useWAL(ctx, pool); err == nil {
		db, err = gorm.Open(&sqlite.Dialector{Conn: pool}, gormConfig())
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &database{name: path, db: db, pool: pool, sqlite: true}, nil
}

// useWAL retries, because a change of journal mode ignores the busy timeout
// when another process opens the same new file.
func useWAL(ctx context.Context, pool *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		_, err := pool.ExecContext(context.WithoutCancel(ctx), "PRAGMA journal_mode=WAL")
		if !isBusy(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func isBusy(err error) bool {
	const codeBusy = 5
	var failure interface{ Code() int }
	return errors.As(err, &failure) && failure.Code()&0xff == codeBusy
}
