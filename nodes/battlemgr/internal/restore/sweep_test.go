package restore

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/node"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestOnlyBattlesThatNobodyWillRestoreAreSwept(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := directory.Embed()
	must(err)
	t.Cleanup(server.Close)
	d, err := directory.Dial(server.Settings(), "test")
	must(err)
	t.Cleanup(func() { _ = d.Close() })
	entry := cluster.Entry{ID: "alive", Role: cluster.Battle, Addr: "alive", State: cluster.Serving}
	member, err := cluster.Join(ctx, memory.New(time.Minute), entry, cluster.Options{Log: slog.New(slog.DiscardHandler)})
	must(err)
	t.Cleanup(func() { _ = member.Leave(context.Background()) })

	must(d.Begin(ctx, 1))
	_, err = d.Open(ctx, 1, nil)
	must(err)
	keys := []string{"muster.battle/running", "muster.battle/reclaimed", "muster.battle/orphan", "muster.battle/streamed", "guild/knights"}
	for i, owner := range []string{"alive.1", "alive.0", "mourned.1", "dead.1", "dead.1"} {
		_, _, err := d.Claim(ctx, 1, keys[i], directory.Location{}, owner)
		must(err)
	}
	roll := checkpoint.NewRoll(d, "mourned")
	roll.Put("orphan", &nodev1.Listing{Mode: "m"})
	must(roll.Flush(ctx))

	r := &restorer{Node: &node.Node{Env: node.Env{Directory: d}, Member: member}}
	sweep := func(wantDone bool, want ...bool) {
		t.Helper()
		done := r.sweep(ctx)
		if listed, err := d.Lists(ctx, keys); err != nil || done != wantDone || !slices.Equal(listed, want) {
			t.Fatalf("done is %t, and of %v these are listed: %v (%v)", done, keys, listed, err)
		}
	}
	sweep(false, true, true, true, false, true)
	must(checkpoint.Strike(ctx, d, "mourned", "orphan"))
	sweep(true, true, true, false, false, true)
}
