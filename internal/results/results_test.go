package results_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMain(m *testing.M) { shardtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func won(battle, winner string) *musterv1.Result {
	return &musterv1.Result{BattleId: battle, Mode: "duel", Winners: []string{winner}}
}

// write stores results for the battles b0, b1 and so on, and returns their ids.
func write(t *testing.T, s *results.Store, count int) []string {
	t.Helper()
	var ids []string
	for i := range count {
		ids = append(ids, fmt.Sprint("b", i))
		_, err := s.Write(t.Context(), 1, won(ids[i], "ann"))
		must(t, err)
	}
	return ids
}

func pending(t *testing.T, s *results.Store, before time.Time, limit int) []string {
	t.Helper()
	list, err := s.Pending(t.Context(), before, limit)
	must(t, err)
	var ids []string
	for _, r := range list {
		ids = append(ids, r.GetBattleId())
	}
	slices.Sort(ids)
	return ids
}

func TestRacingWritersAllLearnTheOneResult(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := results.New(shards)
		_, err := s.Raise(t.Context(), "raised", 1)
		must(t, err)
		for _, id := range []string{"new", "raised"} {
			stored, errs := make([]*musterv1.Result, 8), make([]error, 8)
			var wg sync.WaitGroup
			for i := range stored {
				wg.Go(func() { stored[i], errs[i] = s.Write(t.Context(), 1, won(id, fmt.Sprint(i))) })
			}
			wg.Wait()
			must(t, errors.Join(errs...))
			want, err := s.Get(t.Context(), id)
			must(t, err)
			later, err := s.Write(t.Context(), 2, won(id, "late"))
			must(t, err)
			for _, got := range append(stored, later) {
				if !proto.Equal(got, want) {
					t.Errorf("a writer learnt %v, but %v is stored", got, want)
				}
			}
		}
	})
}

func TestAnOldCopysForfeitIsRefused(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s, ctx := results.New(shards), t.Context()
		for _, epoch := range []uint64{1, 2, 2} {
			if r, err := s.Raise(ctx, "b", epoch); r != nil || err != nil {
				t.Fatalf("Raise to %d: %v, %v", epoch, r, err)
			}
		}
		if _, err := s.Write(ctx, 1, won("b", "forfeit")); !errors.Is(err, shard.ErrFenced) {
			t.Errorf("the old copy's write: %v", err)
		}
		if _, err := s.Get(ctx, "b"); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND || pending(t, s, time.Now(), 9) != nil {
			t.Errorf("a battle in progress has a result: %v", err)
		}
		_, err := s.Write(ctx, 2, won("b", "ann"))
		must(t, err)
		if _, err := s.Write(ctx, 1, won("b", "forfeit")); !errors.Is(err, shard.ErrFenced) {
			t.Errorf("the old copy's second write: %v", err)
		}
		if r, err := s.Raise(ctx, "b", 3); !proto.Equal(r, won("b", "ann")) {
			t.Errorf("a finished battle could start again: %v, %v", r, err)
		}
	})
}

func TestAResultIsPendingUntilConfirmed(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s, start := results.New(shards), time.Now()
		ids := write(t, s, 6)
		if got := pending(t, s, start.Add(-time.Second), 9); got != nil {
			t.Errorf("pending before they were written: %v", got)
		}
		for _, id := range []string{"b0", "b0", "none"} {
			must(t, s.Confirm(t.Context(), id))
		}
		write(t, s, 1) // a repeat does not bring it back
		for range 2 {
			if got := pending(t, s, time.Now(), 9); !slices.Equal(got, ids[1:]) {
				t.Errorf("pending: %v", got)
			}
		}
		if r, err := s.Get(t.Context(), "b0"); !proto.Equal(r, won("b0", "ann")) {
			t.Errorf("the confirmed result: %v, %v", r, err)
		}
	})
}

func TestUndeliverableResultsStarveNoOther(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := results.New(shards)
		ids := write(t, s, 9)
		var seen []string
		for range 3 {
			seen = append(seen, pending(t, s, time.Now(), 3)...)
		}
		if slices.Sort(seen); !slices.Equal(seen, ids) {
			t.Errorf("three sweeps of three gave %v", seen)
		}
	})
}

func TestAnUnreadableResultIsReportedAndBlocksNoOther(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		var log bytes.Buffer
		shards := open.Must(t, slog.New(slog.NewTextHandler(&log, nil)))
		s := results.New(shards)
		ids := write(t, s, 5)
		for id, damage := range map[string]string{"b0": "result = x'ff'", "b1": "format = 2", "b2": "result = NULL"} {
			db, _ := shards.For(id)
			must(t, db.Exec("UPDATE muster_results SET "+damage+" WHERE battle_id = ?", id).Error)
			if _, err := s.Get(t.Context(), id); err == nil || !strings.Contains(err.Error(), id) {
				t.Errorf("Get(%s): %v", id, err)
			}
		}
		for range 2 {
			if got := pending(t, s, time.Now(), 9); !slices.Equal(got, ids[3:]) {
				t.Errorf("pending: %v", got)
			}
		}
		for _, id := range ids[:3] {
			if n := strings.Count(log.String(), "battle="+id); n != 1 {
				t.Errorf("%s was reported %d times", id, n)
			}
		}
	})
}

func TestAFailingShardHoldsUpOnlyItsOwnResults(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		var log bytes.Buffer
		shards := open.Must(t, slog.New(slog.NewTextHandler(&log, nil)))
		s, broken := results.New(shards), shards.All()[0]
		healthy := slices.DeleteFunc(write(t, s, 9), func(id string) bool { db, _ := shards.For(id); return db == broken })
		must(t, broken.Exec("DROP TABLE muster_results").Error)
		if got := pending(t, s, time.Now(), 9); got == nil || !slices.Equal(got, healthy) || !strings.Contains(log.String(), "muster_results") {
			t.Errorf("pending: %v, want %v; log: %s", got, healthy, &log)
		}
		must(t, shards.Close())
		_, pendingErr := s.Pending(t.Context(), time.Now(), 9)
		_, writeErr := s.Write(t.Context(), 1, won("b", "ann"))
		_, getErr := s.Get(t.Context(), "b")
		for _, err := range []error{pendingErr, writeErr, getErr, s.Confirm(t.Context(), "b")} {
			if musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE || !strings.Contains(err.Error(), "database is closed") {
				t.Errorf("got %v, want unavailable with its cause", err)
			}
		}
	})
}

func TestAResultWithoutAUsableIDIsRefused(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		for _, r := range []*musterv1.Result{nil, won(strings.Repeat("b", 129), "ann"), won("b", "\xff")} {
			if _, err := results.New(shards).Write(t.Context(), 1, r); musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID {
				t.Errorf("got %v", err)
			}
		}
	})
}
