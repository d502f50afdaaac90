package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// bare is a node that lists the mode m.
type bare struct {
	role  cluster.Role
	serve func(*node.Node) error
}

func (b bare) Name() cluster.Role       { return b.role }
func (b bare) Serve(n *node.Node) error { return b.serve(n) }
func (bare) Drain(context.Context)      {}
func (bare) Open(n *node.Node) error {
	n.Entry.Modes, n.Entry.Capacity = []string{"m"}, 10
	return nil
}

func newEnv(t *testing.T, w *world) node.Env {
	env := node.Env{Log: slog.New(slog.DiscardHandler), Registry: memory.New(10 * time.Second), Game: new(spec.Game)}
	env.Cluster.Defaults()
	env.Settings.Defaults()
	env.Settings.Bind = "127.0.0.1"
	server, err := directory.Embed()
	w.must(err)
	t.Cleanup(server.Close)
	env.Directory, err = directory.Dial(server.Settings(), "test")
	w.must(err)
	t.Cleanup(func() { _ = env.Directory.Close() })
	env.Keys, err = pass.NewKeys([]string{pass.NewSecret()})
	w.must(err)
	return env
}

func TestAMatchIsInRedisBeforeItsBattleAndTheBattleBeforeItsPlaces(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1)
	env := newEnv(t, w)

	const id = "m@main"
	ticket, seen := w.newTicket("a", 1), make(chan string, 10)
	ticket.Bridged, ticket.SinceUnixMs = true, time.Now().UnixMilli() // so that this test can be its holder
	look := func(moment string) {
		client, prefix := directory.Client(env.Directory), env.Directory.Prefix()
		var records []string
		for _, key := range client.HKeys(t.Context(), prefix+"queue:v1:"+id).Val() {
			if !strings.HasPrefix(key, "#") {
				records = append(records, key[:1])
			}
		}
		slices.Sort(records)
		seen <- fmt.Sprint(moment, records)
	}
	serve := func(n *node.Node) error {
		book, err := rulebook.Open(n.Context(), n.Member, n.Log, "m", []int{1}, rules.Rules{})
		if err == nil {
			err = n.Actors.Host(kinds.ExchangeTicketNews.Handle(func(c *actor.Context, _ actor.None, news *nodev1.TicketNews) (actor.None, error) {
				if news.GetPlaces() != nil {
					look("places")
				}
				return nil, kinds.QueueSubmit.Tell(c, id, proto.CloneOf(ticket))
			}))
		}
		if err != nil {
			return err
		}
		return Serve(Options{
			Node: n, Modes: map[string]*Mode{"m": {Settings: w.Settings, Rules: book, Pipeline: pipeline.Options{Teams: []int{1}}}},
			NewBattle: func(context.Context, *nodev1.Allocate) (*nodev1.Allocated, error) {
				look("battle")
				return &nodev1.Allocated{Places: []*musterv1.Assigned{{BattleId: "b", PlayerId: "a0"}}}, nil
			},
		})
	}
	var n *node.Node
	for _, role := range []bare{{cluster.Battle, func(*node.Node) error { return nil }}, {cluster.BattleMgr, serve}} {
		started, err := node.Start(t.Context(), env, role)
		w.must(err)
		t.Cleanup(func() { started.Stop(context.Background()) })
		n = started
	}
	testenv.Eventually(t, time.Minute, func() error {
		if _, err := kinds.QueueSubmit.Ask(n.Context(), id, proto.CloneOf(ticket)); err != nil || len(seen) < 2 {
			return fmt.Errorf("it has no places yet (%w)", err)
		}
		return nil
	})
	if got := <-seen + " " + <-seen; got != "battle[m t] places[p]" {
		t.Errorf("Redis held: %s", got)
	}
}

func TestATicketWaitsAgainOnlyIfItsBattleHasGoneWithoutAResult(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1)
	env := newEnv(t, w)
	shards, err := shard.OpenSQLite(t.Context(), t.TempDir(), 1, env.Log)
	w.must(err)
	t.Cleanup(func() { _ = shards.Close() })
	env.Shards = shards
	n, err := node.Start(t.Context(), env, bare{cluster.BattleMgr, func(*node.Node) error { return nil }})
	w.must(err)
	t.Cleanup(func() { n.Stop(context.Background()) })
	worker, err := node.Start(t.Context(), env, bare{cluster.Battle, func(n *node.Node) error {
		return n.Actors.Host(kinds.BattleRejoin.Handle(func(*actor.Context, *nodev1.Battle, *nodev1.Rejoin) (*musterv1.Assigned, error) {
			return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "it is over")
		}))
	}})
	w.must(err)
	t.Cleanup(func() { worker.Stop(context.Background()) })

	ctx, cancel := context.WithTimeout(n.Context(), time.Minute)
	defer cancel()
	w.must(n.Actors.CreateAt(ctx, worker.Member.Self(), kinds.Battle.Spec, "ending", &nodev1.Battle{}))
	_, err = results.New(env.Shards).Write(ctx, 1, &musterv1.Result{BattleId: "played"})
	w.must(err)
	status, err := env.Directory.Status(ctx)
	w.must(err)
	_, _, err = env.Directory.Claim(ctx, status.Generation, kinds.Battle.Spec.Name+"/orphan", directory.Location{}, "battle-dead.1")
	w.must(err)
	testenv.Eventually(t, time.Minute, func() error {
		if !n.Member.Settled() {
			return errors.New("the dead worker may yet return")
		}
		return nil
	})
	for battle, want := range map[string]musterv1.Code{
		"dropped": musterv1.Code_CODE_NOT_FOUND, "played": musterv1.Code_CODE_FINISHED,
		"ending": musterv1.Code_CODE_FINISHED, "orphan": musterv1.Code_CODE_UNAVAILABLE,
	} {
		if _, err := (&host{Options: Options{Node: n}}).rejoin(ctx, battle, w.newTicket("a", 1)); musterv1.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %v", battle, err, want)
		}
	}
}
