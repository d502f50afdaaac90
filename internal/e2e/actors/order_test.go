//go:build real

package actors

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cluster"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
)

const senders = 8

// cuttable is three Lobby processes and this one, each behind a link that can be cut.
type cuttable struct {
	ctx   context.Context
	nodes []node.Summary
	links []*testenv.Link
}

func startCuttable(t *testing.T) *cuttable {
	c, k := stores(t), new(cuttable)
	behindLink := func() (port, dialled int) {
		port = testenv.FreePort(t)
		link := testenv.Proxy(t, fmt.Sprint("127.0.0.1:", port))
		k.links = append(k.links, link)
		dialled, err := strconv.Atoi(link.Addr[strings.LastIndex(link.Addr, ":")+1:])
		check(t, err)
		return port, dialled
	}
	for range 3 {
		port, dialled := behindLink()
		k.nodes = append(k.nodes, c.Ready(c.Launch(cluster.Lobby, fmt.Sprint("node.port=", port), fmt.Sprint("node.private_port=", dialled))))
	}
	port, dialled := behindLink()
	self := c.Join(cluster.Login, func(s *node.Settings) { s.Port, s.PrivatePort = node.Port(port), node.Port(dialled) }, game)
	ctx, cancel := context.WithTimeout(self.Context(), 8*rig.Patience)
	t.Cleanup(cancel)
	k.ctx = ctx
	return k
}

// metric sums a metric's series over the Lobbies.
func (k *cuttable) metric(t *testing.T, series string) (sum int) {
	for _, n := range k.nodes {
		_, text := rig.Get(t, "http://"+n.OpsAddr+"/metrics")
		for _, match := range regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(series)+`\S* (\d+)$`).FindAllStringSubmatch(text, -1) {
			value, _ := strconv.Atoi(match[1])
			sum += value
		}
	}
	return sum
}

// storm has the senders send a share of their messages in each round, while the
// target moves and, now and then, a node's links are cut. send does not wait for them.
func (k *cuttable) storm(t *testing.T, name string, send func(sender int, m *pb.Burst) error, alsoMove func(round int) error) {
	messages, moves, cuts := testenv.Size(100_000), testenv.Size(200), testenv.Size(50)
	_, err := total.Ask(k.ctx, name, nil)
	check(t, err)
	movesBefore, resendsBefore := k.metric(t, `muster_actor_moves_total{outcome="moved"}`), k.metric(t, "muster_actor_resends_total")
	for round := range moves {
		for sender := range senders {
			check(t, send(sender, &pb.Burst{Target: name, Count: int64(messages / moves)}))
		}
		var all errgroup.Group
		all.Go(func() error { return retry(k.ctx, func() error { return target.Move(k.ctx, name, "") }) })
		all.Go(func() error { return retry(k.ctx, func() error { return alsoMove(round) }) })
		if every := moves / cuts; round%every == every-1 {
			k.links[round/every%len(k.links)].Cut()
		}
		check(t, all.Wait())
	}

	var heard *pb.Tally
	testenv.Eventually(t, 2*rig.Patience, func() (err error) {
		if heard, err = total.Ask(k.ctx, name, nil); err == nil && len(heard.GetFaults()) == 0 && heard.GetValue() < int64(senders*messages) {
			err = fmt.Errorf("only these have come: %v", heard.GetLast())
		}
		return err
	})
	moved, resent := k.metric(t, `muster_actor_moves_total{outcome="moved"}`)-movesBefore, k.metric(t, "muster_actor_resends_total")-resendsBefore
	t.Logf("%d messages, %d moves, %d cuts, %d resends", heard.GetValue(), moved, cuts, resent)
	if len(heard.GetFaults()) > 0 || heard.GetValue() != int64(senders*messages) || len(heard.GetLast()) != senders || moved < moves {
		t.Fatalf("the target heard %v", heard)
	}
	if dead := k.metric(t, "muster_actor_dead_letters_total"); dead > 0 {
		t.Fatalf("%d dead letters", dead)
	}
}

// retry repeats a move that failed, since a cut link may make the actor stay.
func retry(ctx context.Context, move func() error) (err error) {
	for range 10 {
		if err = move(); err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

func TestNoMessageIsLostDoubledOrReorderedThroughMovesAndCutLinks(t *testing.T) {
	k := startCuttable(t)
	t.Run("from goroutines on every node", func(t *testing.T) {
		for sender := range senders {
			id := fmt.Sprint("goroutine-", sender)
			check(t, host.Create(k.ctx, id, nil))
			check(t, host.Move(k.ctx, id, k.nodes[sender%len(k.nodes)].ID))
		}
		k.storm(t, "first", func(sender int, m *pb.Burst) error { return pour.Tell(k.ctx, fmt.Sprint("goroutine-", sender), m) }, func(int) error { return nil })
	})
	t.Run("from actors that move too", func(t *testing.T) {
		for sender := range senders {
			check(t, walker.Create(k.ctx, fmt.Sprint("walker-", sender), nil))
		}
		k.storm(t, "second", func(sender int, m *pb.Burst) error { return walk.Tell(k.ctx, fmt.Sprint("walker-", sender), m) }, func(round int) error {
			var all errgroup.Group
			for sender := round % 2; sender < senders; sender += 2 {
				all.Go(func() error { return walker.Move(k.ctx, fmt.Sprint("walker-", sender), "") })
			}
			return all.Wait()
		})
	})
}
