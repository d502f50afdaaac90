package queue

import (
	"context"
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
	"github.com/muster/muster/internal/rules"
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

func TestAMatchIsInRedisBeforeItsBattleAndTheBattleBeforeItsPlaces(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1)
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
