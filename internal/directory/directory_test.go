package directory

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestOnTheEmbeddedServer(t *testing.T) {
	server, err := Embed()
	check(t, err)
	defer server.Close()
	contract(t, server.Settings(), server.Wipe)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, s Settings, cluster string) *Directory {
	d, err := Dial(s, cluster)
	check(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// opened returns a directory whose only node has registered under the generation.
func opened(t *testing.T, d *Directory, generation uint64) *Directory {
	t.Helper()
	check(t, d.Ping(t.Context()))
	check(t, d.Begin(t.Context(), generation))
	check(t, d.Register(t.Context(), generation, "a.1", nil))
	if ok, err := d.Open(t.Context(), generation, []string{"a.1"}); !ok {
		t.Fatalf("it did not open: %v", err)
	}
	return d
}

func wantAt(t *testing.T, d *Directory, key string, want Location) {
	t.Helper()
	if got, err := d.Lookup(t.Context(), key); err != nil || got != want {
		t.Fatalf("%s is at %v (%v), want %v", key, got, err, want)
	}
}

func wantNotReady(t *testing.T, d *Directory, generation uint64) {
	t.Helper()
	if _, _, err := d.Claim(t.Context(), generation, "k/new", Location{}, "a.1"); !errors.Is(err, ErrNotReady) {
		t.Fatalf("a claim gave %v", err)
	}
}

func win(t *testing.T, d *Directory, generation uint64, key string, expect Location, node string) Location {
	t.Helper()
	now, won, err := d.Claim(t.Context(), generation, key, expect, node)
	if !won || now.Node != node || now.Epoch <= expect.Epoch {
		t.Fatalf("a claim over %v gave %v, %t, %v", expect, now, won, err)
	}
	return now
}

func contract(t *testing.T, s Settings, wipe func()) {
	ctx := t.Context()
	t.Run("a change needs the present location and raises the epoch", func(t *testing.T) {
		const generation = 1<<23 - 1 // its epochs are too long for a Lua number
		d := opened(t, dial(t, s, "claims"), generation)
		first := win(t, d, generation, "k/a b", Location{}, "a.1")
		if now, won, err := d.Claim(ctx, generation, "k/a b", Location{}, "b.1"); won || now != first {
			t.Fatalf("a second claim gave %v, %t, %v", now, won, err)
		}
		second := win(t, d, generation, "k/a b", first, "b.1")
		check(t, d.Release(ctx, "k/a b", first))
		wantAt(t, d, "k/a b", Location{"b.1", generation<<counterBits | 2})
		wantAt(t, opened(t, dial(t, s, "another cluster"), 1), "k/a b", Location{})
		check(t, d.Release(ctx, "k/a b", second))
		if third := win(t, d, generation, "k/a b", Location{}, "a.1"); third.Epoch <= second.Epoch {
			t.Fatalf("the epoch went from %d to %d", second.Epoch, third.Epoch)
		}
	})
	t.Run("after a wipe it opens only when every listed node has registered", func(t *testing.T) {
		d := opened(t, dial(t, s, "rebuild"), 1)
		before := win(t, d, 1, "k/moving", Location{}, "a.1")
		after := win(t, d, 1, "k/moving", before, "b.1")
		wipe()
		_ = d.Ping(ctx) // a restart has broken its connections
		wantNotReady(t, d, 1)
		check(t, d.Begin(ctx, 3))
		check(t, d.Begin(ctx, 2)) // a slower node's
		many := map[string]uint64{"k/moving": after.Epoch}
		for i := range 1200 {
			many[fmt.Sprint("k/", i)] = uint64(i + 1)
		}
		check(t, d.Register(ctx, 3, "b.1", many))
		if ok, err := d.Open(ctx, 3, []string{"a.1", "b.1"}); ok || err != nil {
			t.Fatalf("without a.1 it opened: %t, %v", ok, err)
		}
		if _, err := d.Lookup(ctx, "k/absent"); !errors.Is(err, ErrNotReady) {
			t.Fatalf("a look-up gave %v", err)
		}
		wantNotReady(t, d, 3)
		check(t, d.Register(ctx, 3, "a.1", map[string]uint64{"k/moving": before.Epoch}))
		if ok, err := d.Open(ctx, 3, []string{"a.1", "b.1"}); !ok {
			t.Fatalf("it did not open: %v", err)
		}
		wantAt(t, d, "k/moving", after)
		wantAt(t, d, "k/1199", Location{"b.1", 1200})
		wantNotReady(t, d, 1)
		check(t, d.Register(ctx, 3, "late.1", map[string]uint64{"k/stale": 1}))
		wantAt(t, d, "k/stale", Location{})
	})
	t.Run("a sweep removes only what it is told to", func(t *testing.T) {
		d := opened(t, dial(t, s, "sweep"), 1)
		win(t, d, 1, "k/dead", Location{}, "dead.1")
		alive := win(t, d, 1, "k/alive", Location{}, "a.1")
		check(t, d.Sweep(ctx, "", func(node string) bool { return node == "dead.1" }))
		wantAt(t, d, "k/dead", Location{})
		wantAt(t, d, "k/alive", alive)
	})
}

func TestABadURLIsNamedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"127.0.0.1:6379", "redis://:hunter2@host:port", "http://:hunter2@host"} {
		if _, err := Dial(Settings{URL: url}, "test"); err == nil || !strings.Contains(err.Error(), "redis.url") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
