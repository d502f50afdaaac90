package shard_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
)

var (
	quiet     = shard.Migration{Log: slog.New(slog.DiscardHandler)}
	errKilled = errors.New("killed")
)

// states are awkward to copy. Each actor of fill has one, by its number.
var states = [][]byte{nil, {}, {0, '\'', '\\', 0xff}, []byte("plain")}

func actorID(i int) string { return fmt.Sprintf("名 %d'\x00 ", i) }

// fill stores actors of two kinds, a big one in each of 8 buckets, and closes the set.
func fill(t *testing.T, s *shard.Set, actors int) {
	t.Helper()
	rows := map[*gorm.DB][]map[string]any{}
	for i := range actors {
		db, bucket := s.For(actorID(i))
		rows[db] = append(rows[db], map[string]any{"kind": []string{"a", "b"}[i%2], "id": actorID(i), "bucket": bucket, "epoch": int64(1)<<62 + int64(i), "format": 1, "state": states[i%4]})
	}
	for db, rows := range rows {
		for batch := range slices.Chunk(rows, 100) {
			must(t, db.Table("muster_actors").Create(batch).Error)
		}
	}
	for i := range 8 {
		fence, _ := acquire(t, s, fmt.Sprint(i), 1)
		must(t, s.Save(t.Context(), "player", fmt.Sprint(i), fence, make([]byte, 600<<10), "order", []byte{byte(i)}))
	}
	must(t, s.Close())
}

// contents describes every actor and operation as SQL sees it, and checks where each lies.
func contents(t *testing.T, open shardtest.Opener, shards int) (all []string) {
	t.Helper()
	s, err := open(shards, nil)
	must(t, err)
	defer s.Close()
	if len(s.All()) != shards {
		t.Fatalf("%d shards, want %d", len(s.All()), shards)
	}
	for _, query := range []string{
		"SELECT id, kind, epoch AS number, state IS NULL AS absent, LENGTH(state) AS size, HEX(SUBSTR(state, 1, 8)) AS head FROM muster_actors",
		"SELECT id, kind, created_ms AS number, HEX(reply) AS head FROM muster_operations",
	} {
		for _, db := range s.All() {
			var rows []struct {
				ID, Kind, Head string
				Number, Size   int64
				Absent         bool
			}
			must(t, db.Raw(query).Scan(&rows).Error)
			for _, row := range rows {
				if home, _ := s.For(row.ID); home != db {
					t.Fatalf("%+v is on the wrong shard", row)
				}
				all = append(all, fmt.Sprint(row))
			}
		}
	}
	slices.Sort(all)
	return all
}

func wantContents(t *testing.T, open shardtest.Opener, shards int, want []string) {
	t.Helper()
	if got := contents(t, open, shards); !slices.Equal(got, want) {
		t.Fatalf("the %d rows on %d shards are not the %d from before", len(got), shards, len(want))
	}
}

// killedAfter returns a migration that dies after this many writes.
func killedAfter(writes int) shard.Migration {
	return quiet.AfterEachWrite(func(string, *sql.Conn) error {
		if writes--; writes == 0 {
			return errKilled
		}
		return nil
	})
}

func TestAddingShardsKeepsEveryRowOfEveryTable(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		const actors = 11_000 // past one stretch of removal on each shard
		fill(t, open.Must(t, nil), actors)
		before := contents(t, open, 2)
		for _, shards := range []int{3, 5} {
			report, err := migrate(quiet, shards)
			must(t, err)
			if counts := report.Rows["muster_actors"]; len(counts) != shards || slices.Min(counts) < int64(actors/shards*9/10) {
				t.Errorf("on %d shards: %v", shards, counts)
			}
			wantContents(t, open, shards, before)
		}
		if report, err := migrate(quiet, 5); err != nil || report.Rows != nil || report.SchemaWas != report.Schema {
			t.Errorf("with nothing to do: %+v, %v", report, err)
		}
		_, err := migrate(quiet, 4)
		wantText(t, err, "only 4 of the 5")
	})
}

func TestEveryTableCanMove(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		s := open.Must(t, nil)
		db := s.All()[0]
		tables, err := db.Migrator().GetTables()
		must(t, err)
		var numbered int64
		if db.Name() == "mysql" {
			must(t, db.Raw("SELECT COUNT(*) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND EXTRA LIKE '%auto_increment%'").Scan(&numbered).Error)
		}
		must(t, s.Close())
		report, err := migrate(quiet, 3)
		must(t, err)
		if len(report.Rows) != len(tables)-2 || numbered > 0 {
			t.Errorf("moved %d of the tables %v, of which %d number their own rows", len(report.Rows), tables, numbered)
		}

		s, err = open(3, nil)
		must(t, err)
		must(t, s.All()[0].Exec("CREATE TABLE muster_careless (id INTEGER PRIMARY KEY)").Error)
		must(t, s.Close())
		_, err = migrate(quiet, 4)
		wantText(t, err, "muster_careless", "bucket")
		contents(t, open, 3)
	})
}

func TestAMoveThatIsKilledAfterEveryWriteEndsAllTheSame(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		fill(t, open.Must(t, nil), 1500)
		before := contents(t, open, 2)
		kills := 0
		for ; kills < 100; kills++ {
			if _, err := migrate(killedAfter(1), 3); !errors.Is(err, errKilled) {
				must(t, err)
				break
			}
			// Only the very last write lets nodes in again.
			if s, err := open(3, nil); err == nil {
				must(t, s.Close())
				wantContents(t, open, 3, before)
			} else if _, errOld := open(2, nil); !errors.Is(err, shard.ErrMoving) || !errors.Is(errOld, shard.ErrMoving) {
				t.Fatalf("after %d kills, nodes are told %v and %v", kills+1, err, errOld)
			}
		}
		if kills < 12 || kills == 100 {
			t.Errorf("%d kills", kills)
		}
		wantContents(t, open, 3, before)
	})
}

func TestACopyThatDiffersIsCaughtAndTheMoveCanBeGivenUp(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		fill(t, open.Must(t, nil), 100)
		before := contents(t, open, 2)
		// The new shard alters what it is given.
		sabotage := quiet.AfterEachWrite(func(database string, conn *sql.Conn) (err error) {
			if strings.HasSuffix(strings.TrimSuffix(database, ".db"), "_2") {
				_, err = conn.ExecContext(t.Context(), "UPDATE muster_actors SET epoch = 0")
			}
			return err
		})
		_, err := migrate(sabotage, 3)
		wantText(t, err, "muster_actors", "differ from", "nothing has been removed")
		_, err = migrate(quiet, 4)
		wantText(t, err, "a move from 2 to 3 shards is unfinished")
		if report, err := migrate(quiet, 2); err != nil || !report.Abandoned {
			t.Fatalf("%+v, %v", report, err)
		}
		wantContents(t, open, 2, before)
		_, err = migrate(quiet, 3)
		wantText(t, err, "has been used before")
	})
}

func TestThereIsNoWayBackOnceOriginalsAreRemoved(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		must(t, open.Must(t, nil).Close())
		_, err := migrate(killedAfter(4), 3) // three maps, no row, and the mark
		wantText(t, err, "killed")
		_, err = migrate(quiet, 2)
		wantText(t, err, "unfinished")
	})
}

func TestNothingMovesWhileTheDatabasesAreInUseOrARowIsMisplaced(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		s := open.Must(t, nil)
		acquire(t, s, "ann", 1)
		running := quiet
		running.Offline = func(context.Context) error { return errors.New("nodes run") }
		_, err := migrate(running, 2)
		must(t, err) // an upgrade does not mind
		_, err = migrate(running, 3)
		wantText(t, err, "nodes run")
		// A transaction keeps its connection however slow this machine is.
		must(t, s.All()[1].Transaction(func(*gorm.DB) error {
			if _, err := migrate(quiet, 3); !errors.Is(err, shard.ErrInUse) {
				t.Errorf("got %v", err)
			}
			return nil
		}))
		db, _ := s.For("ann")
		must(t, db.Exec("UPDATE muster_actors SET bucket = (bucket + 1) % 1024").Error)
		must(t, s.Close())
		_, err = migrate(quiet, 3)
		wantText(t, err, "1 rows in muster_actors")
		contents(t, open, 2)
	})
}

func TestAnOlderSchemaIsUpgraded(t *testing.T) {
	shardtest.EachMigrator(t, func(t *testing.T, open shardtest.Opener, migrate shardtest.Migrator) {
		db := open.Must(t, nil).All()[1]
		must(t, db.Exec("DROP TABLE muster_ledger").Error)
		must(t, db.Exec("DELETE FROM muster_migrations WHERE version > 1").Error)
		if report, err := migrate(quiet, 2); err != nil || report.SchemaWas != 1 || report.Schema < 2 {
			t.Errorf("%+v, %v", report, err)
		}
		must(t, db.Exec("DELETE FROM muster_ledger").Error)
	})
}

func TestShardsAreEvenAndBucketsMoveOnlyToNewOnes(t *testing.T) {
	buckets, old := make([]int, shard.Buckets), 1
	for _, shards := range []int{2, 3, 7, 8, 100, 600, 601, 1024} {
		next, held := shard.Spread(buckets, shards), make([]int, shards)
		for b, to := range next {
			if held[to]++; to != buckets[b] && to < old {
				t.Fatalf("%d shards: bucket %d goes from %d to %d", shards, b, buckets[b], to)
			}
		}
		if slices.Max(held)-slices.Min(held) > 1 {
			t.Errorf("%d shards hold %d to %d buckets", shards, slices.Min(held), slices.Max(held))
		}
		buckets, old = next, shards
	}
}
