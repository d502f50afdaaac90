//go:build real

package shard_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func dsn(addr, database string) string { return fmt.Sprintf("root@tcp(%s)/%s", addr, database) }

func openOne(t *testing.T, dsn string) *shard.Set {
	t.Helper()
	s, err := shard.OpenMySQL(t.Context(), shard.Settings{Shards: []string{dsn}}, nil)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAWrongListOfDatabasesIsRefused(t *testing.T) {
	prefix := dsn(shardtest.Server(t), rand.Text()+"-`")
	testLists(t, func(names []string) (*shard.Set, error) {
		for i := range names {
			names[i] = prefix + names[i]
		}
		return shard.OpenMySQL(t.Context(), shard.Settings{Shards: names}, nil)
	})
}

func TestInspectingCreatesNoDatabase(t *testing.T) {
	s := shard.Settings{Shards: []string{dsn(shardtest.Server(t), rand.Text())}}
	for range 2 {
		wantText(t, shard.Inspect(t.Context(), s, nil), "does not exist")
	}
	openOne(t, s.Shards[0])
	must(t, shard.Inspect(t.Context(), s, nil))
}

func TestADatabaseIsKnownByItsDataAndNotItsAddress(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	other := testenv.Proxy(t, addr).Addr
	_, err := shard.OpenMySQL(t.Context(), shard.Settings{Shards: []string{dsn(addr, name), dsn(other, name)}}, nil)
	wantText(t, err, "are one database")
	acquire(t, openOne(t, dsn(addr, name)), "ann", 7)
	if fence, _ := acquire(t, openOne(t, dsn(other, name)), "ann", 0); fence != 8 {
		t.Errorf("fence %d at the new address", fence)
	}
}

func TestAFailedOpeningSaysWhatToDoWithoutThePassword(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	root := openOne(t, dsn(addr, name)).All()[0]
	for _, host := range []string{"localhost", "127.0.0.1"} {
		must(t, root.Exec(fmt.Sprintf("GRANT SELECT, INSERT, UPDATE ON %s.* TO '%[1]s'@'%s' IDENTIFIED BY 'hunter2'", name, host)).Error)
	}
	closed := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	silent := testenv.Proxy(t, addr)
	silent.Block()
	for entry, want := range map[string]string{
		name + ":hunter2@tcp(" + closed + ")/x":                    "check that MySQL runs",
		name + ":hunter2@tcp(" + silent.Addr + ")/x?timeout=100ms": "check that MySQL runs",
		name + ":hunter22@tcp(" + addr + ")/x":                     "check the user and the password",
		name + ":hunter2@tcp(" + addr + ")/x":                      "create the database",
	} {
		_, err := shard.OpenMySQL(t.Context(), shard.Settings{Shards: []string{entry}}, nil)
		wantText(t, err, "mysql.shards[0]", want)
		if mayPass := musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE; mayPass != (want == "check that MySQL runs") {
			t.Errorf("worth waiting for: %v, for %v", mayPass, err)
		}
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password shows: %v", err)
		}
	}
	// A current database needs no right to change tables.
	acquire(t, openOne(t, name+":hunter2@tcp("+addr+")/"+name), "ann", 1)
}

func TestOptionsInAnEntryCannotBreakTheFence(t *testing.T) {
	entry := dsn(shardtest.Server(t), rand.Text())
	s := openOne(t, entry+"?clientFoundRows=false&charset=latin1&autocommit=0&parseTime=true")
	fence, _ := acquire(t, s, "名前", 1)
	for range 2 {
		must(t, s.Save(t.Context(), "player", "名前", fence, []byte("same"), "", nil))
	}
	if _, state := acquire(t, openOne(t, entry), "名前", 1); state != "same" {
		t.Errorf("state %q", state)
	}
}

func TestCallsFailByNameWhileTheServerIsDownAndWorkAfterwards(t *testing.T) {
	server := testenv.MariaDB(t)
	s := openOne(t, dsn(server.Addr, "game"))
	fence, _ := acquire(t, s, "ann", 1)
	server.Stop()
	_, _, err := s.Acquire(t.Context(), "player", "bob", 1, true)
	wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE)
	wantText(t, err, server.Addr)
	if public := musterv1.Public(err).Error(); strings.Contains(public, server.Addr) {
		t.Errorf("a client would see the address: %s", public)
	}
	wantCode(t, s.Save(t.Context(), "player", "ann", fence, nil, "", nil), musterv1.Code_CODE_UNAVAILABLE)
	server.Start()
	acquire(t, s, "bob", 1)
}

func TestASaveWhoseAnswerIsLostHasAnUnknownOutcome(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	link := testenv.Proxy(t, addr)
	s, direct := openOne(t, dsn(link.Addr, name)), openOne(t, dsn(addr, name))
	fence, _ := acquire(t, s, "ann", 1)
	link.BlockReplies()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome := make(chan error, 1)
	go func() { outcome <- s.Save(ctx, "player", "ann", fence, []byte("landed"), "", nil) }()
	testenv.Eventually(t, 10*time.Second, func() error {
		var state []byte
		return direct.All()[0].Raw("SELECT state FROM muster_actors WHERE state = 'landed'").Row().Scan(&state)
	})
	cancel()
	wantCode(t, <-outcome, musterv1.Code_CODE_OUTCOME_UNKNOWN)
}

func TestANodeFrozenInATransactionDoesNotKeepItsActor(t *testing.T) {
	entry := dsn(shardtest.Server(t), rand.Text())
	s := openOne(t, entry)
	var patience int
	must(t, s.All()[0].Raw("SELECT @@wait_timeout").Scan(&patience).Error)
	if patience != 15 {
		t.Errorf("by default the server waits %d s for a frozen node", patience)
	}
	acquire(t, s, "ann", 1)
	frozen := openOne(t, entry+"?wait_timeout=1").All()[0].Begin()
	defer frozen.Rollback()
	must(t, frozen.Exec("UPDATE muster_actors SET state = 'half'").Error)
	if _, state := acquire(t, s, "ann", 1); state != "" {
		t.Errorf("state %q", state)
	}
}

func TestAMigrationWaitsForAnotherUntilItsNodeDies(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	link := testenv.Proxy(t, addr)
	dying, next := openOne(t, dsn(link.Addr, name)), openOne(t, dsn(addr, name))
	upgraded := make(chan error, 1)
	must(t, dying.Exclusively(t.Context(), func(db *gorm.DB) error {
		go func() { upgraded <- next.Upgrade(t.Context(), false, "CREATE TABLE IF NOT EXISTS later (n INTEGER)") }()
		testenv.Eventually(t, 10*time.Second, func() error {
			var id int
			return db.Raw("SELECT id FROM information_schema.processlist WHERE db = ? AND state = 'User lock'", name).Row().Scan(&id)
		})
		link.Cut()
		return <-upgraded
	}))
}

func TestTheLoserOfADeadlockRunsAgain(t *testing.T) {
	s := openOne(t, dsn(shardtest.Server(t), rand.Text()))
	acquire(t, s, "a", 1)
	acquire(t, s, "b", 1)
	var (
		wg, bothLocked sync.WaitGroup
		runs           atomic.Int32
	)
	bothLocked.Add(2)
	for _, ids := range [][2]string{{"a", "b"}, {"b", "a"}} {
		meet := sync.OnceFunc(func() { bothLocked.Done(); bothLocked.Wait() })
		wg.Go(func() {
			err := s.Do(t.Context(), "a", func(db *gorm.DB, _ int) error {
				runs.Add(1)
				return db.Transaction(func(tx *gorm.DB) error {
					for _, id := range ids {
						err := tx.Exec("UPDATE muster_actors SET epoch = epoch + 1 WHERE kind = 'player' AND id = ?", id).Error
						if meet(); err != nil {
							return err
						}
					}
					return nil
				})
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if fence, _ := acquire(t, s, "a", 1); fence != 4 || runs.Load() < 3 {
		t.Errorf("fence %d after %d runs", fence, runs.Load())
	}
}

func TestANodeThatSleptThroughAMoveCannotWriteByTheOldMap(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	sleeper := openOne(t, dsn(addr, name))
	pool, err := sleeper.All()[0].DB()
	must(t, err)
	pool.SetMaxIdleConns(0) // as after some idle seconds
	acquire(t, sleeper, "ann", 1)
	_, err = quiet.MySQL(t.Context(), shard.Settings{Shards: []string{dsn(addr, name), dsn(addr, name+"_1")}})
	must(t, err)
	_, _, err = sleeper.Acquire(t.Context(), "player", "ann", 1, true)
	wantText(t, err, "unavailable", "restart the node")
}

func TestRemovingOriginalsReadsEachStretchOfKeysOnce(t *testing.T) {
	addr, name := shardtest.Server(t), rand.Text()
	s := openOne(t, dsn(addr, name))
	must(t, s.All()[0].Exec("INSERT INTO muster_actors SELECT 'player', seq, seq % 1024, 1, 1, NULL FROM seq_1_to_30000").Error)
	must(t, s.Close())
	var (
		total int
		reads []int // between two writes to the old shard
	)
	counting := quiet.AfterEachWrite(func(database string, conn *sql.Conn) error {
		if before := total; strings.HasSuffix(database, name) {
			must(t, conn.QueryRowContext(t.Context(),
				"SELECT SUM(VARIABLE_VALUE) FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME LIKE 'HANDLER_READ%NEXT'").Scan(&total))
			reads = append(reads, total-before)
		}
		return nil
	})
	_, err := counting.MySQL(t.Context(), shard.Settings{Shards: []string{dsn(addr, name), dsn(addr, name+"_1")}})
	must(t, err)
	// The map is written twice before the removal, and once after.
	if stretches := reads[2 : len(reads)-1]; len(stretches) != 6 || slices.Max(stretches) > 12_000 {
		t.Errorf("rows read for each stretch of 5,000: %v", stretches)
	}
}

func TestRacingOwnersOfARowEachGetAFenceOfTheirOwn(t *testing.T) {
	s := openOne(t, dsn(shardtest.Server(t), rand.Text()))
	const high = 1<<62 + 1 // past what a float holds exactly
	acquire(t, s, "ann", high)
	fences := make([]uint64, 40)
	var wg sync.WaitGroup
	for i := range fences {
		wg.Go(func() {
			var err error
			if fences[i], _, err = s.Acquire(t.Context(), "player", "ann", high, false); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	slices.Sort(fences)
	for i, fence := range fences {
		if err := s.Save(t.Context(), "player", "ann", fence, nil, "", nil); fence != high+1+uint64(i) || (err == nil) != (i == len(fences)-1) {
			t.Errorf("fence %d is %d, and its save gives %v", i, fence, err)
		}
	}
	_, _, err := s.Acquire(t.Context(), "player", "bob", 1, false)
	wantText(t, err, "not_found")
}
