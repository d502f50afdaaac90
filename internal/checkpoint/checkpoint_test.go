package checkpoint_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// servers has an entry for each kind of Redis.
var servers = map[string]func(*testing.T) directory.Settings{
	"embedded": func(t *testing.T) directory.Settings {
		e, err := directory.Embed()
		check(t, err)
		t.Cleanup(e.Close)
		return e.Settings()
	},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onEachRedis(t *testing.T, test func(t *testing.T, d *directory.Directory, wipe func())) {
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			d, err := directory.Dial(start(t), "test")
			check(t, err)
			defer d.Close()
			client := directory.Client(d)
			test(t, d, func() { check(t, client.FlushAll(t.Context()).Err()) })
		})
	}
}

func at(tick uint32, size int) *nodev1.Checkpoint {
	return &nodev1.Checkpoint{Saved: &nodev1.SavedBattle{Tick: tick, Random: make([]byte, size)}}
}

func TestOnceACheckpointIsTakenOrEndedAnOlderCopyCannotWrite(t *testing.T) {
	onEachRedis(t, func(t *testing.T, d *directory.Directory, _ func()) {
		const epoch = 1<<62 + 9 // its neighbours are the same as floats
		store, ctx := checkpoint.NewStore(d), t.Context()
		if _, _, err := store.Take(ctx, "b", epoch-1); !errors.Is(err, checkpoint.ErrNone) {
			t.Fatalf("before the first: %v", err)
		}
		old := store.Writer("b")
		_, err := old.Write(ctx, epoch, at(5, 10), 2)
		check(t, err)
		for range 2 {
			if c, strikes, err := store.Take(ctx, "b", epoch+1); err != nil || c.GetSaved().GetTick() != 5 || strikes != 2 {
				t.Fatalf("took %v with %d strikes, %v", c, strikes, err)
			}
			if _, err := old.Write(ctx, epoch, at(6, 10), 0); !errors.Is(err, checkpoint.ErrFenced) {
				t.Fatalf("the old copy got %v", err)
			}
		}
		check(t, store.End(ctx, "b"))
		if _, err := old.Write(ctx, epoch+100, at(7, 10), 0); !errors.Is(err, checkpoint.ErrFenced) {
			t.Fatalf("after the end: %v", err)
		}
	})
}

func TestOfAnUnchangedCheckpointOnlyTheTickIsSentUnlessRedisHasForgottenIt(t *testing.T) {
	onEachRedis(t, func(t *testing.T, d *directory.Directory, wipe func()) {
		check(t, d.Ping(t.Context())) // as a node does, which tells it the server's run
		store := checkpoint.NewStore(d)
		w := store.Writer("b")
		for tick, step := range []struct {
			size       int
			wipe, sent bool
		}{{100, false, true}, {100, false, false}, {200, false, true}, {200, true, true}, {200, false, false}} {
			if step.wipe {
				wipe()
			}
			size, err := w.Write(t.Context(), 1, at(uint32(tick), step.size), 0)
			check(t, err)
			c, _, err := store.Take(t.Context(), "b", 1)
			if err != nil || (size > 0) != step.sent || int(c.GetSaved().GetTick()) != tick || len(c.GetSaved().GetRandom()) != step.size {
				t.Fatalf("step %d sent %d bytes, and then Redis had tick %d, %v", tick, size, c.GetSaved().GetTick(), err)
			}
		}
		if _, err := w.Write(t.Context(), 1, at(9, checkpoint.MaxBytes), 0); !errors.Is(err, checkpoint.ErrTooLarge) {
			t.Errorf("a large one: %v", err)
		}
	})
}

func TestAnyDamageToACheckpointIsNoticed(t *testing.T) {
	onEachRedis(t, func(t *testing.T, d *directory.Directory, _ func()) {
		store, ctx := checkpoint.NewStore(d), t.Context()
		_, err := store.Writer("b").Write(ctx, 1, at(5, 10), 0)
		check(t, err)
		client, prefix := directory.Client(d), d.Prefix()
		whole := client.HGet(ctx, prefix+"checkpoint:b", "data").Val()
		for i := range whole {
			for _, damaged := range []string{whole[:i] + string(whole[i]&0x7f^1) + whole[i+1:], whole[:max(i, 1)]} {
				check(t, client.HSet(ctx, prefix+"checkpoint:b", "data", damaged).Err())
				if _, _, err := store.Take(ctx, "b", 1); !errors.Is(err, checkpoint.ErrDamaged) {
					t.Fatalf("%q gave %v", damaged, err)
				}
			}
		}
	})
}

func TestARollIsWrittenAgainWhenRedisForgetsAndLeavesNothingOnceItIsEmpty(t *testing.T) {
	onEachRedis(t, func(t *testing.T, d *directory.Directory, wipe func()) {
		roll, ctx := checkpoint.NewRoll(d, "w"), t.Context()
		want := func(battles ...string) {
			t.Helper()
			workers, err := checkpoint.Workers(ctx, d)
			check(t, err)
			listed, err := checkpoint.Orphans(ctx, d, "w")
			if ids := slices.Sorted(maps.Keys(listed)); err != nil || !slices.Equal(ids, battles) || len(workers) != min(len(battles), 1) {
				t.Fatalf("the workers are %q and the battles %q, %v", workers, ids, err)
			}
		}
		roll.Put("a", &nodev1.Listing{Mode: "m"})
		roll.Put("b", &nodev1.Listing{Mode: "m"})
		check(t, roll.Flush(ctx))
		want("a", "b")
		wipe()
		check(t, roll.Flush(ctx))
		check(t, checkpoint.Strike(ctx, d, "w", "a"))
		want("b")
		roll.Put("a", nil)
		roll.Put("b", nil)
		check(t, roll.Flush(ctx))
		want()
	})
}
