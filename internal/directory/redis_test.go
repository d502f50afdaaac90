//go:build real

package directory

import (
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
)

func TestOnRedis(t *testing.T) {
	server := testenv.Redis(t)
	contract(t, Settings{URL: "redis://" + server.Addr}, server.Wipe)
}

func TestARedisThatComesBackFromASnapshotIssuesNoEpochTwice(t *testing.T) {
	server := testenv.Redis(t)
	d := opened(t, dial(t, Settings{URL: "redis://" + server.Addr}, "test"), 1)
	first := win(t, d, 1, "k/a", Location{}, "a.1")
	check(t, Client(d).Save(t.Context()).Err())
	issued := win(t, d, 1, "k/a", first, "b.1")
	server.Restart()

	testenv.Eventually(t, time.Minute, func() error { return d.Ping(t.Context()) })
	if entry := Client(d).HGet(t.Context(), d.keys[1], "k/a").Val(); entry != first.encode() {
		t.Fatalf("Redis has not gone back: %q", entry)
	}
	wantNotReady(t, d, 1)
	if next := win(t, opened(t, d, 2), 2, "k/a", Location{}, "a.1"); next.Epoch <= issued.Epoch {
		t.Fatalf("epoch %d follows %d", next.Epoch, issued.Epoch)
	}
}

func TestNamingTheMasterOfSentinelsDirectlyKeepsTheDirectory(t *testing.T) {
	d := opened(t, dial(t, Settings{URL: "redis://" + testenv.Redis(t).Addr}, "test"), 1)
	for _, c := range []struct{ stored, seen, want string }{
		{"a/1", "a/1", "a/1"}, {"a/1", "a", "a/1"}, {"a", "a/1", "a/1"}, {"a", "a", "a"},
		{"a/1", "a/2", ""}, {"a/1", "b", ""}, {"a", "b/1", ""},
	} {
		check(t, Client(d).HSet(t.Context(), d.keys[0], "run_id", c.stored).Err())
		check(t, forgetOtherRun.Eval(t.Context(), Client(d), d.keys[:1], c.seen).Err())
		if got := Client(d).HGet(t.Context(), d.keys[0], "run_id").Val(); got != c.want {
			t.Errorf("%+v: the run is %q", c, got)
		}
	}
}
