package shard_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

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

func wantCode(t *testing.T, err error, want musterv1.Code) {
	t.Helper()
	if musterv1.CodeOf(err) != want {
		t.Errorf("got %v, want %s", err, want.Name())
	}
}

func acquire(t *testing.T, s *shard.Set, id string, epoch uint64) (uint64, string) {
	t.Helper()
	fence, state, err := s.Acquire(t.Context(), "player", id, epoch, true)
	must(t, err)
	return fence, string(state)
}

func TestCreateLeavesAnExistingActorAlone(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		for i, state := range []string{"first", "first", "second"} {
			if created, err := s.Create(t.Context(), "player", "ann", []byte(state)); err != nil || created != (i == 0) {
				t.Errorf("call %d: created %v, %v", i, created, err)
			}
		}
		if err := s.Save(t.Context(), "player", "ann", 0, nil, "", nil); !errors.Is(err, shard.ErrFenced) {
			t.Errorf("a save without Acquire: %v", err)
		}
		if fence, state := acquire(t, s, "ann", 0); fence != 1 || state != "first" {
			t.Errorf("got fence %d and %q", fence, state)
		}
	})
}

func TestAcquireMakesARowOnlyIfAsked(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		for range 2 {
			_, _, err := s.Acquire(t.Context(), "player", "ann", 5, false)
			wantCode(t, err, musterv1.Code_CODE_NOT_FOUND)
		}
		if fence, state := acquire(t, s, "ann", 0); fence != 1 || state != "" {
			t.Errorf("got fence %d and %q", fence, state)
		}
	})
}

func TestTheFenceRisesEvenWhenTheDirectoryWentBack(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		const big = 1<<62 + 1 // not exact as a float
		for _, create := range []bool{true, false} {
			id := strconv.FormatBool(create)
			acquire(t, s, id, 3)
			for _, step := range [][2]uint64{{10, 10}, {10, 11}, {2, 12}, {big, big}, {1, big + 1}} {
				if fence, _, err := s.Acquire(t.Context(), "player", id, step[0], create); err != nil || fence != step[1] {
					t.Errorf("epoch %d gave fence %d, %v; want %d", step[0], fence, err, step[1])
				}
			}
		}
	})
}

func TestAnOldOwnerCannotSave(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		old, _ := acquire(t, s, "ann", 1)
		must(t, s.Save(t.Context(), "player", "ann", old, []byte("kept"), "", nil))
		acquire(t, s, "ann", 1)
		for _, operation := range []string{"", "order"} {
			if err := s.Save(t.Context(), "player", "ann", old, []byte("stale"), operation, nil); !errors.Is(err, shard.ErrFenced) {
				t.Errorf("operation %q: %v", operation, err)
			}
		}
		if _, done, err := s.Recall(t.Context(), "player", "ann", "order"); done || err != nil {
			t.Errorf("the refused operation: done %v, %v", done, err)
		}
		if _, state := acquire(t, s, "ann", 1); state != "kept" {
			t.Errorf("state %q", state)
		}
	})
}

func TestAnyStateComesBackAsItWasSaved(t *testing.T) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		fence, _ := acquire(t, s, "ann", 1)
		for _, state := range [][]byte{everyByte, nil, make([]byte, shard.MaxBlob), {}} {
			for range 2 { // the second changes nothing, and must not look fenced
				must(t, s.Save(t.Context(), "player", "ann", fence, state, "", nil))
			}
			var got string
			if fence, got = acquire(t, s, "ann", 1); got != string(state) {
				t.Errorf("saved %d bytes, read %d others", len(state), len(got))
			}
		}
	})
}

func TestAnOperationTakesEffectOnce(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		fence, _ := acquire(t, s, "ann", 1)
		for _, operation := range []string{"order", "ORDER", "order ", "\xff\x00'", strings.Repeat("o", shard.MaxOperation)} {
			if _, done, err := s.Recall(t.Context(), "player", "ann", operation); done || err != nil {
				t.Fatalf("%q before its save: done %v, %v", operation, done, err)
			}
			must(t, s.Save(t.Context(), "player", "ann", fence, []byte("once"), operation, []byte(operation)))
			if err := s.Save(t.Context(), "player", "ann", fence, []byte("twice"), operation, nil); !errors.Is(err, shard.ErrRepeated) {
				t.Errorf("%q again: %v", operation, err)
			}
			if reply, done, err := s.Recall(t.Context(), "player", "ann", operation); !done || string(reply) != operation {
				t.Errorf("%q: reply %q, done %v, %v", operation, reply, done, err)
			}
		}
		if _, state := acquire(t, s, "ann", 1); state != "once" {
			t.Errorf("state %q", state)
		}
		fence, _ = acquire(t, s, "bob", 1)
		must(t, s.Save(t.Context(), "player", "bob", fence, nil, "order", nil))
		if reply, done, err := s.Recall(t.Context(), "player", "bob", "order"); !done || len(reply) != 0 {
			t.Errorf("an empty reply: %q, done %v, %v", reply, done, err)
		}
	})
}

func TestIDsCompareByteForByte(t *testing.T) {
	long := strings.Repeat("😀", 31)
	ids := []string{"ann", "Ann", "ann ", "ann\x00", "ánn", "1", "01", "1.0", "%", "?", "@id", `' OR ''='`, `\`, long + "😀", long + "😁"}
	kinds := []string{"k", "K", strings.Repeat("k", shard.MaxKind)}
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		s, err := open(1, nil) // so that all meet in one table
		must(t, err)
		for _, kind := range kinds {
			for _, id := range ids {
				if created, err := s.Create(t.Context(), kind, id, []byte(kind+id)); !created {
					t.Errorf("%q %q was not created: %v", kind, id, err)
				}
			}
		}
		for _, kind := range kinds {
			for _, id := range ids {
				if fence, state, err := s.Acquire(t.Context(), kind, id, 0, false); fence != 1 || string(state) != kind+id {
					t.Errorf("%q %q: fence %d, state %q, %v", kind, id, fence, state, err)
				}
			}
		}
	})
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		ctx, long := t.Context(), strings.Repeat("x", 129)
		for _, actor := range [][2]string{{"", "a"}, {"k", ""}, {long[:33], "a"}, {"k", long}, {"k", "\xff"}} {
			_, _, err := s.Acquire(ctx, actor[0], actor[1], 1, true)
			wantCode(t, err, musterv1.Code_CODE_INVALID)
		}
		_, _, err := s.Acquire(ctx, "k", "a", math.MaxUint64, true)
		wantCode(t, err, musterv1.Code_CODE_INVALID)
		wantCode(t, s.Save(ctx, "k", "a", 1, nil, long, nil), musterv1.Code_CODE_INVALID)
		wantCode(t, s.Save(ctx, "k", "a", 1, bytes.Repeat([]byte{1}, shard.MaxBlob+1), "", nil), musterv1.Code_CODE_TOO_LARGE)
	})
}

func TestAStateOfANewerFormatIsNeitherReadNorTakenOver(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, s *shard.Set) {
		fence, _ := acquire(t, s, "ann", 1)
		db, _ := s.For("ann")
		must(t, db.Exec("UPDATE muster_actors SET format = 2").Error)
		_, _, err := s.Acquire(t.Context(), "player", "ann", 9, true)
		wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE)
		must(t, s.Save(t.Context(), "player", "ann", fence, nil, "", nil))
	})
}

func TestRacingOwnersLoseNoAcknowledgedSave(t *testing.T) {
	shardtest.EachOpener(t, func(t *testing.T, open shardtest.Opener) {
		nodes := []*shard.Set{open.Must(t, nil), open.Must(t, nil)}
		var (
			fences sync.Map
			saved  [10]atomic.Int64
			wg     sync.WaitGroup
		)
		for owner := range 12 {
			wg.Go(func() {
				s := nodes[owner%2]
				for i := range saved {
					id := strconv.Itoa(i)
					fence, state, err := s.Acquire(t.Context(), "player", id, 1, true)
					if _, twice := fences.LoadOrStore(fmt.Sprint(i, fence), true); err != nil || twice {
						t.Errorf("fence %d: handed out twice %v, %v", fence, twice, err)
					}
					err = s.Save(t.Context(), "player", id, fence, append(state, '+'), strconv.Itoa(owner), nil)
					if err == nil {
						saved[i].Add(1)
					} else if !errors.Is(err, shard.ErrFenced) {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for i := range saved {
			if _, state := acquire(t, nodes[0], strconv.Itoa(i), 1); state == "" || int64(len(state)) != saved[i].Load() {
				t.Errorf("actor %d holds %d saves of %d", i, len(state), saved[i].Load())
			}
		}
	})
}
