package shard_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
)

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestBucketsNeverChange(t *testing.T) {
	// SHA-256 starts with e3b0, ba78 and 248d for these, from FIPS 180's examples.
	for key, want := range map[string]int{"": 944, "abc": 632, "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq": 141} {
		if got := shard.Bucket(key); got != want {
			t.Errorf("Bucket(%q) = %d, want %d", key, got, want)
		}
	}
}

func TestRowsAreSpreadCarryTheirBucketAndSurviveARestart(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		s := open.Must(t, nil)
		for i := range 60 {
			fence, _ := acquire(t, s, strconv.Itoa(i), 1)
			must(t, s.Save(t.Context(), "player", strconv.Itoa(i), fence, []byte{byte(i)}, "order", nil))
		}
		must(t, s.Close())
		s = open.Must(t, nil)
		for _, table := range []string{"muster_actors", "muster_operations"} {
			for _, db := range s.All() {
				var rows []struct {
					ID     string
					Bucket int
				}
				must(t, db.Table(table).Find(&rows).Error)
				if len(rows) < 20 {
					t.Errorf("a shard has only %d of 60 in %s", len(rows), table)
				}
				for _, row := range rows {
					if home, bucket := s.For(row.ID); home != db || bucket != row.Bucket {
						t.Errorf("%s: %+v is misplaced; its bucket is %d", table, row, bucket)
					}
				}
			}
		}
		if _, state := acquire(t, s, "59", 1); state != "\x3b" {
			t.Errorf("state %q", state)
		}
	})
}

func TestNodesStartTogetherOnEmptyDatabases(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		var wg sync.WaitGroup
		fences := make([]uint64, 7)
		for i := range fences {
			wg.Go(func() {
				s, err := open(2, nil)
				if err == nil {
					fences[i], _, err = s.Acquire(t.Context(), "player", "ann", 0, true)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if fence, _ := acquire(t, open.Must(t, nil), "ann", 0); fence != 8 {
			t.Errorf("fence %d after %v", fence, fences)
		}
	})
}

func TestTheNextNodeFinishesAFirstStartThatWasCutShort(t *testing.T) {
	for name, undo := range map[string][]string{
		"in a migration": {"DROP TABLE muster_results", "DELETE FROM muster_migrations"},
		"before its map": {"UPDATE muster_shard SET bucket_map = NULL"},
	} {
		t.Run(name, func(t *testing.T) {
			shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
				db := open.Must(t, nil).All()[1]
				for _, statement := range undo {
					must(t, db.Exec(statement).Error)
				}
				open.Must(t, nil)
				must(t, db.Exec("DELETE FROM muster_results").Error)
				var mapped int64
				must(t, db.Table("muster_shard").Where("bucket_map IS NOT NULL").Count(&mapped).Error)
				if mapped != 1 {
					t.Error("the shard has no map")
				}
			})
		})
	}
}

func TestAnOldBinaryStartsOnANewerSchemaUnlessItBreaks(t *testing.T) {
	const step = "CREATE TABLE IF NOT EXISTS later (n INTEGER)"
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		must(t, open.Must(t, nil).Upgrade(t.Context(), false, step))
		for _, db := range open.Must(t, nil).All() {
			must(t, db.Exec("DELETE FROM later").Error)
		}
	})
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		must(t, open.Must(t, nil).Upgrade(t.Context(), true, step))
		if _, err := open(2, nil); !errors.Is(err, shard.ErrTooNew) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAFailedMigrationIsNotRecorded(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		s := open.Must(t, nil)
		wantText(t, s.Upgrade(t.Context(), true, "CREATE TABLE IF NOT EXISTS later (n INTEGER)", "nonsense"), "cannot migrate")
		must(t, open.Must(t, nil).Upgrade(t.Context(), false, "CREATE TABLE IF NOT EXISTS later (n INTEGER)", "DELETE FROM later"))
	})
}

func TestADamagedOrNewerMapIsRefused(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		db := open.Must(t, nil).All()[0]
		for stored, want := range map[string]string{`{"format":1,"buckets":[7]}`: "damaged", "x": "damaged", `{"format":2}`: "newer"} {
			must(t, db.Exec("UPDATE muster_shard SET bucket_map = ?", []byte(stored)).Error)
			_, err := open(2, nil)
			wantText(t, err, want)
		}
	})
}

// testLists takes a function that opens the databases of these names.
func testLists(t *testing.T, openNamed func(names []string) (*shard.Set, error)) {
	t.Helper()
	open := func(list string) error {
		s, err := openNamed(strings.Fields(list))
		if err != nil {
			return err
		}
		return s.Close()
	}
	wantText(t, open("a a"), "are one database")
	must(t, open("a b"))
	must(t, open("x y"))
	for list, want := range map[string]string{
		"b a":     "the order has changed",
		"a":       "only 1 of the 2",
		"b":       "only 1 of the 2",
		"a b new": "3 are listed, but the data is spread over 2",
		"a new":   "is empty or belongs to another set",
		"new b":   "is empty or belongs to another set",
		"a y":     "is empty or belongs to another set",
		"a b a":   "are one database",
	} {
		if err := open(list); !errors.Is(err, shard.ErrShardList) || !strings.Contains(err.Error(), want) {
			t.Errorf("[%s]: got %v, want %q", list, err, want)
		}
	}
	for _, list := range []string{"a b", "x y", "new"} { // the refusals harmed none
		must(t, open(list))
	}

	lists := []string{"p q", "q p"}
	errs := make([]error, len(lists))
	var wg sync.WaitGroup
	for i, list := range lists {
		wg.Go(func() { errs[i] = open(list) })
	}
	wg.Wait()
	if (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs...), shard.ErrShardList) {
		t.Errorf("two first starts with different lists: %v", errs)
	}
}

func TestAWrongListOfFilesIsRefused(t *testing.T) {
	dir := t.TempDir()
	testLists(t, func(names []string) (*shard.Set, error) {
		for i := range names {
			names[i] = filepath.Join(dir, names[i])
		}
		return shard.OpenFiles(t.Context(), names)
	})
}

func TestSQLiteUsesWALInAFolderOfAnyName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my 100% #1 データ")
	s, err := shard.OpenSQLite(t.Context(), dir, 1, nil)
	must(t, err)
	defer s.Close()
	_, err = os.Stat(filepath.Join(dir, "shard_0.db-wal"))
	must(t, err)
}

func TestAFileThatIsNoDatabaseIsNamed(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "shard_1.db"), []byte(strings.Repeat("text", 100)), 0o600))
	_, err := shard.OpenSQLite(t.Context(), dir, 2, nil)
	wantText(t, err, "shard_1.db", "--data")
}

func TestAMalformedEntryIsNamedWithoutItsPassword(t *testing.T) {
	for _, dsn := range []string{
		"mysql://root:hunter2@db:3306/muster", "root:hunter2@db:3306/muster", "root:hunter2/muster", "root:hunter2",
		"root:hunter2@tcp(db:3306)/", "root:hunter2@tcp(db:3306/muster", "root:x/y?tls=hunter2", "",
	} {
		err := shard.Settings{Shards: []string{"root:a://b@unix(/run/s.sock)/fine?timeout=1s", dsn}}.Validate()
		wantText(t, err, "shards[1]", "USER:PASSWORD@tcp(HOST:PORT)/DATABASE")
		if err != nil && (strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "shards[0]")) {
			t.Errorf("%q: %v", dsn, err)
		}
	}
	_, err := shard.OpenMySQL(t.Context(), shard.Settings{}, nil)
	wantText(t, err, "mysql.shards is not set")
}
