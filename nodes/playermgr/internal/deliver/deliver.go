// Package deliver brings each battle's result to each of its players exactly once,
// online or not.
//
// A worker asks for delivery as soon as it has written the result. The row stays
// pending until every player has confirmed, and the scheduler sweeps what is left,
// so any node may die in between. A player ignores a repeat by its operation id.
package deliver

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/results"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// A younger result is probably being delivered for its worker.
	sweepAfter = 2 * time.Second
	perPage    = 200
	// A sweep that takes longer leaves the rest to the next.
	sweepTimeout = 4 * time.Second
)

type courier struct {
	node    *node.Node
	results *results.Store
	pace    pace
}

// Serve answers kinds.Deliver on n, and returns the scheduler's chore.
func Serve(n *node.Node) (sweep func(*actor.Context)) {
	c := courier{n, results.New(n.Shards), newPace()}
	kinds.Deliver.Serve(n.Actors, func(ctx context.Context, r *musterv1.Result) (actor.None, error) {
		return nil, c.deliver(ctx, r)
	})
	return c.sweep
}

func (c courier) deliver(ctx context.Context, r *musterv1.Result) error {
	return c.pace.run(ctx, len(r.GetStandings()), func() error { return c.reward(ctx, r) })
}

func (c courier) reward(ctx context.Context, r *musterv1.Result) error {
	var players errgroup.Group
	for _, standing := range r.GetStandings() {
		players.Go(func() error {
			_, err := kinds.PlayerReward.Ask(actor.WithOperation(ctx, "result:"+r.GetBattleId()), standing.GetPlayerId(), proto.CloneOf(r))
			if errors.Is(err, actor.ErrNotFound) {
				return nil // nobody is left to reward
			}
			return err
		})
	}
	if err := players.Wait(); err != nil {
		return err
	}
	return c.results.Confirm(ctx, r.GetBattleId())
}

func (c courier) sweep(*actor.Context) {
	// The node's context, since several goroutines send.
	ctx, cancel := context.WithTimeout(c.node.Context(), sweepTimeout)
	defer cancel()
	for more := true; more; {
		more = c.sweepPage(ctx)
	}
}

// sweepPage reports whether it delivered a whole page, so that more may be waiting.
func (c courier) sweepPage(ctx context.Context) (more bool) {
	pending, err := c.results.Pending(ctx, time.Now().Add(-sweepAfter), perPage)
	// Or the same few that hang would use up every sweep.
	rand.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	var deliveries errgroup.Group
	deliveries.SetLimit(32)
	for _, r := range pending {
		deliveries.Go(func() error { return c.deliver(ctx, r) })
	}
	err = errors.Join(err, deliveries.Wait())
	c.node.Report("deliver results", err)
	return err == nil && len(pending) >= perPage
}
