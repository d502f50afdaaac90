package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"
)

// ErrTooNew is returned on opening a database that a newer version has changed
// in a way that this one cannot work with.
var ErrTooNew = errors.New("the database was upgraded by a newer version of Muster")

const (
	// lockName is one lock for each database; the server allows 64 characters.
	lockName = "CONCAT('muster:', HEX(CRC32(DATABASE())))"
	// lockPatience bounds the wait for another node's migration.
	lockPatience = 2 * time.Minute

	createHistory = `CREATE TABLE IF NOT EXISTS muster_migrations (
		version    INTEGER NOT NULL PRIMARY KEY,
		needs      INTEGER NOT NULL,
		applied_ms BIGINT NOT NULL
	)`
)

// schemaState sums up the migrations that a database has had.
type schemaState struct{ Version, Needs int }

func readSchema(db *gorm.DB) (state schemaState, err error) {
	err = db.Raw("SELECT COALESCE(MAX(version), 0) AS version, COALESCE(MAX(needs), 0) AS needs FROM muster_migrations").Scan(&state).Error
	return state, err
}

// migrate brings every database to at least the version upTo of those known.
func (s *Set) migrate(ctx context.Context, known []migration, upTo int) error {
	for _, d := range s.shards {
		db := d.db.WithContext(ctx)
		// A current database needs neither the lock nor the right to create tables.
		state, err := readSchema(db)
		if err != nil || state.Version < upTo {
			err = d.exclusively(ctx, func(db *gorm.DB) error { return s.apply(d, db, known[:upTo]) })
			if err == nil {
				state, err = readSchema(db)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot migrate %s: %w; check that its user may create and alter tables, then start again", d.name, err)
		}
		if state.Needs > len(known) {
			return fmt.Errorf("%w: %s is at schema %d and this binary knows %d; run the newer binary, or restore a backup from before the upgrade",
				ErrTooNew, d.name, state.Version, len(known))
		}
	}
	return nil
}

func (s *Set) apply(d *database, db *gorm.DB, steps []migration) error {
	if err := db.Exec(createHistory).Error; err != nil {
		return err
	}
	state, err := readSchema(db)
	if err != nil {
		return err
	}
	for version := state.Version + 1; version <= len(steps); version++ {
		step := steps[version-1]
		statements := step.mysql
		if d.sqlite {
			statements = step.sqlite
		}
		for _, statement := range statements {
			if err := db.Exec(statement).Error; err != nil {
				return fmt.Errorf("migration %d: %w", version, err)
			}
		}
		err := db.Exec("INSERT INTO muster_migrations (version, needs, applied_ms) VALUES (?, ?, ?)", version, step.needs, time.Now().UnixMilli()).Error
		if err != nil {
			return err
		}
		s.log.Debug("migrated a database", "shard", d.name, "schema", version)
	}
	return nil
}

// exclusively runs work while no other node does. The lock belongs to the
// connection, so it goes when its holder is killed.
func (d *database) exclusively(ctx context.Context, work func(*gorm.DB) error) error {
	if d.sqlite {
		return d.run(ctx, func(db *gorm.DB) error { return db.Transaction(work) })
	}
	return d.db.WithContext(ctx).Connection(func(db *gorm.DB) error {
		db = db.Session(&gorm.Session{NewDB: true})
		for deadline, locked := time.Now().Add(lockPatience), false; !locked; {
			if time.Now().After(deadline) {
				return fmt.Errorf("another node has been migrating it for over %v", lockPatience)
			}
			if err := db.Raw("SELECT COALESCE(GET_LOCK(" + lockName + ", 1), 0)").Scan(&locked).Error; err != nil {
				return err
			}
		}
		defer db.Exec("DO RELEASE_LOCK(" + lockName + ")") // on any error the pool is closed, which frees it too
		return work(db)
	})
}
