package trace

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const patience = 30 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func embedded(t *testing.T) directory.Settings {
	server, err := directory.Embed()
	must(t, err)
	t.Cleanup(server.Close)
	return server.Settings()
}

// start returns a node's recorder and its log, which goes nowhere. change may be nil.
func start(t *testing.T, redis directory.Settings, node string, change func(*Settings)) (*Recorder, *slog.Logger) {
	d, err := directory.Dial(redis, "test")
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	o := Options{Cluster: "test", Entry: cluster.Entry{ID: node, Role: cluster.Lobby}, Directory: d, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()}
	if o.Settings.Defaults(); change != nil {
		change(&o.Settings)
	}
	r, err := Start(o)
	must(t, err)
	t.Cleanup(r.Close)
	return r, r.Logger(o.Log)
}

// told waits until the timeline of id has these messages.
func told(t *testing.T, r *Recorder, id, want string) (found Timeline) {
	t.Helper()
	testenv.Eventually(t, patience, func() (err error) {
		found, err = r.Timeline(t.Context(), id)
		var messages []string
		for _, e := range found.Events {
			messages = append(messages, e.Message)
		}
		if got := strings.Join(messages, " "); got != want {
			return errors.Join(err, fmt.Errorf("%s has %q, and not %q", id, got, want))
		}
		return nil
	})
	return found
}

func TestEachKindOfIDHasItsOwnShareOfTheEvents(t *testing.T) {
	r, log := start(t, embedded(t), "node-1", nil)
	ann, later, bob := log.With(Player, "ann", Session, "s1"), log.With(Player, "ann", Session, "s2"), log.With(Player, "bob", Session, "s3")
	Login.Log(ann, "in")
	Queue.Log(ann, "q1")
	Assign.Log(ann, "a1", Battle, "b1")
	Result.Log(log, "r1", Battle, "b1")
	Login.Log(bob, "bob-in")
	Queue.Log(ann, "q2")
	Assign.Log(ann, "a2", Battle, "b2")
	Assign.Log(bob, "bob-a2", Battle, "b2")
	log.Warn("stuck", "actor", "muster.player/ann")
	Logout.Log(ann, "out")
	Login.Log(later, "in-again")
	log.Warn("stuck-again", Player, "ann")
	Result.Log(log, "r2", Battle, "b2")
	Reward.Log(log, "paid", Player, "ann", Battle, "b2")
	log.Info("no step", Player, "ann")
	log.Error("nobody's")

	told(t, r, "ann", "in q1 a1 r1 q2 a2 stuck out in-again stuck-again r2 paid")
	told(t, r, "s1", "in q1 a1 r1 q2 a2 stuck out r2 paid")
	told(t, r, "s2", "in-again stuck-again")
	told(t, r, "b1", "in q1 a1 r1")
	told(t, r, "b2", "in bob-in q2 a2 bob-a2 r2 paid")
	for id, code := range map[string]musterv1.Code{"an": musterv1.Code_CODE_NOT_FOUND, "": musterv1.Code_CODE_INVALID, "a b": musterv1.Code_CODE_INVALID} {
		if _, err := r.Timeline(t.Context(), id); musterv1.CodeOf(err) != code {
			t.Errorf("%q gives %v", id, err)
		}
	}
}

func TestTheLogKeepsItsLevelAndNamesActorsByTheirIDs(t *testing.T) {
	r, _ := start(t, embedded(t), "node-1", nil)
	var text bytes.Buffer
	log := r.Logger(slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelWarn})))
	Join.Log(log, "quiet", Battle, "b1")
	log.With("actor", "muster.battle/b1").Error("failed")
	log.Warn("stuck", "actor", "muster.player/ann")
	log.WithGroup("game").Warn("own", Battle, "b1")
	if got := text.String(); strings.Contains(got, "quiet") || !strings.Contains(got, "actor=muster.battle/b1 battle=b1\n") || !strings.Contains(got, " player=ann\n") {
		t.Errorf("the log is:\n%s", got)
	}
	told(t, r, "b1", "quiet failed")
	if log.Enabled(t.Context(), slog.LevelInfo) {
		t.Error("a game's own lines cost their formatting, though nobody takes them")
	}
}

func TestRedisHoldsNoMoreThanItIsToldAndNothingTooOld(t *testing.T) {
	r, log := start(t, embedded(t), "node-1", func(s *Settings) { s.Keep = minKeep })
	huge := strings.Repeat("x", 10_000)
	for i := range 3 * minKeep {
		Queue.Log(log, huge, Player, fmt.Sprint("p", i), "a", huge, "b", huge, "c", huge)
	}
	Queue.Log(log, "last", Player, "ann")
	told(t, r, "ann", "last")
	keys, err := directory.Client(r.store.redis).Keys(t.Context(), "*").Result()
	must(t, err)
	var entries []string
	for _, key := range keys {
		entries = append(entries, directory.Client(r.store.redis).LRange(t.Context(), key, 0, -1).Val()...)
		if directory.Client(r.store.redis).TTL(t.Context(), key).Val() <= 0 {
			t.Errorf("%s never expires", key)
		}
	}
	if len(entries) > minKeep || len(entries) < minKeep/2 || slices.ContainsFunc(entries, func(e string) bool { return len(e) > 1500 }) {
		t.Errorf("Redis holds %d entries, such as %s", len(entries), entries[0])
	}

	fresh := &Event{Time: time.Now(), Seq: 1, Message: "once", Player: "bob"}
	must(t, r.store.add(t.Context(), []*Event{{Time: time.Now().Add(-25 * time.Hour), Message: "old", Player: "bob"}, fresh, fresh}))
	told(t, r, "bob", "once")
}

func TestEventsWaitForRedisWithinALimitAndOutliveTheirNode(t *testing.T) {
	redis := embedded(t)
	secret, addr, _ := strings.Cut(redis.URL, "@")
	way := testenv.Proxy(t, addr)
	way.Block()
	r, log := start(t, directory.Settings{URL: secret + "@" + way.Addr}, "node-1", nil)
	Login.Log(log, "first", Player, "ann")
	for i := range maxWaiting + 2*maxBatch {
		Queue.Log(log, "more", Player, fmt.Sprint("p", i))
	}
	if dropped := testutil.ToFloat64(r.dropped.WithLabelValues("backlog")); dropped < maxBatch {
		t.Errorf("%v events were dropped", dropped)
	}
	way.Unblock()
	other, _ := start(t, redis, "node-2", nil)
	told(t, other, fmt.Sprint("p", maxWaiting-2), "more")
	Logout.Log(log, "last", Player, "ann")
	r.Close()
	told(t, other, "ann", "first last")
}

func TestAFloodOfWarningsLeavesRoomForSteps(t *testing.T) {
	r, log := start(t, embedded(t), "node-1", nil)
	for range 20 * warningBurst {
		log.Error("call failed", Battle, "b1")
	}
	Join.Log(log, "joined", Player, "ann")
	told(t, r, "ann", "joined")
	if found, err := r.Timeline(t.Context(), "b1"); err != nil || len(found.Events) < warningBurst || len(found.Events) > 10*warningBurst {
		t.Errorf("%d warnings were kept: %v", len(found.Events), err)
	}
}

func TestUsersTextCannotForgeALineOrDriveTheTerminal(t *testing.T) {
	r, log := start(t, embedded(t), "node-1", nil)
	const evil = "é\n2026-01-01\tlogin\r\x1b]0;x\a\u009b2J\u202e\u2028\xff\" won=true"
	log.Warn("m", Player, "ann", "name", evil, evil[:12], "v", Battle, evil)
	found := told(t, r, "ann", "m")
	found.Events[0].Message, found.Events[0].Node = evil, evil
	var text strings.Builder
	must(t, found.WriteText(&text))
	lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
	if len(lines) != 2 || strings.ContainsFunc(lines[1], func(r rune) bool { return (r < ' ' || r > '~') && r != 'é' }) || !strings.Contains(lines[1], `?\" won=true"`) {
		t.Errorf("it printed %q", lines)
	}
}

func TestBadSettingsAreRefusedWithoutTheirPassword(t *testing.T) {
	for _, s := range []interface{ Validate() error }{
		Settings{Keep: 5, MaxAge: time.Hour}, Settings{Keep: minKeep}, OTLPSettings{Endpoint: "localhost:4318"},
		OTLPSettings{Endpoint: "https://me:hunter2@localhost"}, OTLPSettings{Protocol: "udp"}, OTLPSettings{Sample: 2},
	} {
		if err := s.Validate(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives %v", s, err)
		}
	}
}
