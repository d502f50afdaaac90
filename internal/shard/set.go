// Package shard spreads rows over MySQL or SQLite databases, keeps their schema
// current, and holds the fence that lets only an actor's newest owner save it.
//
// A key hashes to one of 1024 buckets, and a map stored in every database
// assigns buckets to shards. Opening refuses a list that disagrees with the map.
// No transaction spans shards, and one shard's failure leaves the others in use.
//
// A Set is safe for concurrent use. It reconnects by itself and bounds every
// call in time. Its errors wrap a musterv1.Error for the client together with
// the cause for the log; none holds a password.
package shard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// Buckets is the number of buckets, and so the most shards there can be.
	Buckets = 1024

	// callTimeout bounds a call, with its wait for a connection and for locks.
	callTimeout = 10 * time.Second
	// maxAttempts bounds the runs of a call that loses deadlocks.
	maxAttempts = 5
)

// Bucket returns a key's bucket: the first two bytes of its SHA-256, big-endian,
// modulo Buckets. Stored rows depend on it, so it never changes.
func Bucket(key string) int {
	sum := sha256.Sum256([]byte(key))
	return int(binary.BigEndian.Uint16(sum[:]) % Buckets)
}

// Set is a cluster's databases.
type Set struct {
	shards  []*database
	buckets []int // each bucket's index in shards
	log     *slog.Logger
}

// database is one shard.
type database struct {
	name   string // for messages; no password
	db     *gorm.DB
	pool   *sql.DB
	sqlite bool
	guard  guard // only MySQL's connections come and go
}

func gormConfig() *gorm.Config {
	return &gorm.Config{
		SkipDefaultTransaction: true,
		DisableAutomaticPing:   true, // it takes no context
		TranslateError:         true,
		Logger:                 logger.Discard, // it would print the rows' values
	}
}

// list is a set's databases before they are opened.
type list struct {
	count   int
	connect func(i int) (*database, error)
}

// open connects to the databases and prepares them, or closes what it opened.
func (l list) open(ctx context.Context, log *slog.Logger) (*Set, error) {
	s, err := l.reach(ctx, log)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// reach connects to the databases and applies the first migration, which makes room for the map.
func (l list) reach(ctx context.Context, log *slog.Logger) (_ *Set, err error) {
	if l.count < 1 || l.count > Buckets {
		return nil, fmt.Errorf("%w: there are %d, and there must be 1 to %d", ErrShardList, l.count, Buckets)
	}
	s := &Set{log: cmp.Or(log, slog.Default())}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	for i := range l.count {
		d, err := l.connect(i)
		if err != nil {
			return nil, err
		}
		s.shards = append(s.shards, d)
	}
	if err := s.migrate(ctx, migrations, 1); err != nil {
		return nil, err
	}
	return s, nil
}

// prepare checks the map first, so that a wrong list upgrades nobody else's database.
func (s *Set) prepare(ctx context.Context) error {
	if err := s.loadMap(ctx); err != nil {
		return err
	}
	return s.migrate(ctx, migrations, len(migrations))
}

// For returns the database that holds a key's rows, and the key's bucket.
func (s *Set) For(key string) (db *gorm.DB, bucket int) {
	d, bucket := s.locate(key)
	return d.db, bucket
}

func (s *Set) locate(key string) (*database, int) {
	bucket := Bucket(key)
	return s.shards[s.buckets[bucket]], bucket
}

// All returns every database, in the order of the list.
func (s *Set) All() []*gorm.DB {
	all := make([]*gorm.DB, len(s.shards))
	for i, d := range s.shards {
		all[i] = d.db
	}
	return all
}

// Log returns the logger that the set was opened with.
func (s *Set) Log() *slog.Logger { return s.log }

// Close closes every database.
func (s *Set) Close() error {
	var errs []error
	for _, d := range s.shards {
		errs = append(errs, d.pool.Close())
	}
	return errors.Join(errs...)
}

// Do runs query on a key's database within a time limit, and again if it lost a
// deadlock. ErrFenced and errors that have a code come back as they are; any
// other becomes CODE_UNAVAILABLE, so query must be safe for a client to repeat.
func (s *Set) Do(ctx context.Context, key string, query func(db *gorm.DB, bucket int) error) error {
	d, bucket := s.locate(key)
	return d.named(d.run(ctx, func(db *gorm.DB) error { return query(db, bucket) }))
}

// DoOn is Do for the database at this index of All.
func (s *Set) DoOn(ctx context.Context, index int, query func(db *gorm.DB) error) error {
	d := s.shards[index]
	return d.named(d.run(ctx, query))
}

func (d *database) run(ctx context.Context, query func(*gorm.DB) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.sqlite {
		// Its calls are short, and the driver's interrupt can hit the connection's next statement.
		return query(d.db.WithContext(context.WithoutCancel(ctx)))
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		if err := query(d.db.WithContext(ctx)); mysqlCode(err) != codeDeadlock || attempt == maxAttempts {
			return err
		}
	}
}

// isVerdict tells a query's own answer from a failure of the database.
func isVerdict(err error) bool {
	_, coded := errors.AsType[*musterv1.Error](err)
	return err == nil || coded || errors.Is(err, ErrFenced) || errors.Is(err, ErrRepeated)
}

func (d *database) named(err error) error {
	if isVerdict(err) {
		return err
	}
	return fmt.Errorf("%w (%s: %w)", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the database is unavailable; try again"), d.name, err)
}
