package shard

import (
	"cmp"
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
// which it creates if need be.
func OpenSQLite(ctx context.Context, dir string, shards int, log *slog.Logger) (*Set, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the folder for the databases: %w; choose another with --data", err)
	}
	return open(ctx, shards, cmp.Or(log, slog.Default()), func(i int) (*database, error) {
		path := filepath.Join(dir, fmt.Sprintf("shard_%d.db", i))
		d, err := openFile(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w; check that it is a writable SQLite file, or choose another folder with --data", path, err)
		}
		return d, nil
	})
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
	const codeBusy = 5
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		_, err := pool.ExecContext(context.WithoutCancel(ctx), "PRAGMA journal_mode=WAL")
		var failure interface{ Code() int }
		if !errors.As(err, &failure) || failure.Code()&0xff != codeBusy {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}
