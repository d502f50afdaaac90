package mustertest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/client"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/mustertest"
)

type number = *wrapperspb.Int64Value

var (
	counter = actor.NewKind[number]("counter")
	count   = actor.NewMethod[number, number](counter)
	counts  = count.Handle(func(_ *actor.Context, sum, m number) (number, error) {
		sum.Value += m.Value
		return sum, nil
	})
	// The first to call wins.
	race = battle.Define("race", battle.Config{Teams: []int{1, 1}}, battle.OnCall(func(b *battle.Battle, _ number, p battle.PlayerID, _ number) error {
		b.Finish(battle.Winner(b.TeamOf(p)))
		return nil
	}))
	game = muster.Group(race, counts, bot.Define(func(ctx context.Context, b *client.Battle) error {
		if _, err := b.Session().Profile(ctx); err != nil {
			return err
		}
		return b.Send(0, wrapperspb.Int64(1))
	}, "race"))
)

func TestPlayersBattlesAndActorsOutliveEveryNodeThatHeldThem(t *testing.T) {
	t.Parallel()
	c := mustertest.Start(t, game, mustertest.Options{})
	ctx, ada := c.Context(), c.Login("Ada")
	b := c.Play("race", ada, c.Login("Bob"))[0]
	if err := errors.Join(lobby.Grant(ctx, ada.PlayerID(), lobby.Order{ID: "gift", Change: lobby.Amounts{"gold": 7}}), count.Tell(ctx, "a", wrapperspb.Int64(2))); err != nil {
		t.Fatal(err)
	}
	for range 3 { // more than there are of each at first
		if _, err := count.Ask(ctx, "a", wrapperspb.Int64(1)); err != nil {
			t.Fatal(err)
		}
		at, err := counter.Locate(ctx, "a")
		if err != nil {
			t.Fatal(err)
		}
		c.Drain(at.Node)
		worker := b.Hop().GetNodeId()
		if c.Drain(worker); b.Hop().GetNodeId() == worker {
			t.Fatalf("the battle is still on %s", worker)
		}
	}
	if sum, err := count.Ask(ctx, "a", wrapperspb.Int64(0)); sum.GetValue() != 5 {
		t.Errorf("the counter has %d: %v", sum.GetValue(), err)
	}
	if err := b.Send(0, wrapperspb.Int64(1)); err != nil {
		t.Fatal(err)
	}
	c.Await(b, func() bool { return b.Result() != nil })
	if winners := b.Result().GetWinners(); len(winners) != 1 || winners[0] != ada.PlayerID() || b.Restores() > 0 {
		t.Errorf("after %d restores the result is %v", b.Restores(), b.Result())
	}
	if profile, err := c.Login("Ada").Profile(ctx); profile.GetWallet()["gold"] != 7 {
		t.Errorf("Ada's second session has %v: %v", profile, err)
	}
}

func TestClustersKeepApartWhateverTheirFileAndTheEnvironmentSay(t *testing.T) {
	t.Setenv("MUSTER_LOBBY_CAPACITY", "nonsense")
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	var calls atomic.Int32
	outside := httptest.NewUnstartedServer(http.NotFoundHandler())
	outside.Config.ConnState = func(net.Conn, http.ConnState) { calls.Add(1) }
	outside.Start()
	t.Cleanup(func() { // after the clusters have stopped, and sent what they held back
		if outside.Close(); calls.Load() > 0 {
			t.Error("a cluster has called a server of its file")
		}
	})
	text := strings.ReplaceAll(`
login: {port: 7100, min_build: 9}
node: {public_host_file: /run/muster/public_host, tls: {offloaded: true}, websocket_url: "wss://play.example.com/{port}/ws"}
redis: {url: "redis://OUTSIDE"}
battle: {checkpoint: {interval: 100ms, redis: ["redis://OUTSIDE"]}}
trace: {otlp: {endpoint: "http://OUTSIDE", sample: 1}}
scaling: {interval: 100ms, pools: {default: {driver: webhook, min: 5, max: 9, webhook: {url: "http://OUTSIDE"}}}}
modes: {race: {time_limit: 200ms}}
`, "OUTSIDE", outside.Listener.Addr().String())
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	one, two := mustertest.Start(t, game, mustertest.Options{Config: file}), mustertest.Start(t, game, mustertest.Options{Config: file, Set: []string{"modes.race.time_limit=1m"}})
	b := one.Play("race", one.Login("Ada"), one.Login("Bob"))[0]
	if one.Await(b, func() bool { return b.Result() != nil }); len(b.Result().GetWinners()) > 0 {
		t.Errorf("a battle that ran out of time has the result %v", b.Result())
	}
	two.RunBots("race", 4)
	if code, _ := rig.Get(t, two.URL()+"/sdk/index.js"); code != http.StatusOK || two.URL() == one.URL() {
		t.Errorf("%s answers %d", two.URL(), code)
	}
}

// doomed notes what would have ended the test.
type doomed struct {
	testing.TB
	said string
}

func (d *doomed) Fatalf(format string, args ...any) {
	d.said = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMisuseEndsTheTestAndSaysWhy(t *testing.T) {
	t.Parallel()
	start := func(t testing.TB) *mustertest.Cluster { return mustertest.Start(t, game, mustertest.Options{}) }
	for want, misuse := range map[string]func(testing.TB){
		"is given twice: at": func(t testing.TB) { mustertest.Start(t, muster.Group(game, counts), mustertest.Options{}) },
		"lobby.capacity":     func(t testing.TB) { mustertest.Start(t, game, mustertest.Options{Set: []string{"lobby.capacty=1"}}) },
		"no bot for mode":    func(t testing.TB) { start(t).AddBot("chess") },
		"not the id of":      func(t testing.TB) { start(t).Drain("battle-none") },
		"a multiple of 2":    func(t testing.TB) { start(t).RunBots("race", 3) },
		"deadline exceeded": func(t testing.TB) {
			c := mustertest.Start(t, game, mustertest.Options{Timeout: time.Millisecond})
			c.Play("race", c.Login("Ada"))
		},
		"the battle has ended": func(t testing.TB) {
			c := start(t)
			c.AddBot("race")
			c.Await(c.Play("race", c.Login("Ada"))[0], func() bool { return false })
		},
	} {
		t.Run(want, func(t *testing.T) {
			d, done := &doomed{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				misuse(d)
			}()
			if <-done; !strings.Contains(d.said, want) {
				t.Errorf("it said %q", d.said)
			}
		})
	}
}
