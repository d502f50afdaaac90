package host

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	writeTimeout = 5 * time.Second
	writeAgain   = 500 * time.Millisecond
	// The players' profiles usually show a result before their battle link does. If
	// that takes longer, the link goes first and PlayerMgr's sweep makes sure.
	deliveryWait = time.Second
)

// record writes the result off the mailbox. While MySQL is away it keeps trying, and
// the battle keeps its place and its links.
func (w *worker) record(c *actor.Context, b *nodev1.Battle, result *musterv1.Result) error {
	result.EndedUnixMs = time.Now().UnixMilli()
	epoch, sessions := actorsys.Of(c).Epoch(), kinds.Sessions(b.GetOrigins())
	return kinds.BattleRecorded.Go(c, func(ctx context.Context) *nodev1.Recorded {
		stored, err := w.write(ctx, epoch, result)
		if err != nil {
			w.Node.Log.Error("a result was not recorded", "battle", result.GetBattleId(), "error", err)
			return &nodev1.Recorded{Error: musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this worker could not record the result")}
		}
		w.noteResult(sessions, stored)
		ctx, cancel := context.WithTimeout(ctx, deliveryWait)
		defer cancel()
		if _, err := kinds.Deliver.Call(ctx, w.Node.Actors, stored); err != nil {
			w.Node.Log.Debug("a result is left to the sweep", "battle", result.GetBattleId(), "error", err)
		}
		return &nodev1.Recorded{Result: stored}
	})
}

func (w *worker) write(ctx context.Context, epoch uint64, result *musterv1.Result) (*musterv1.Result, error) {
	store := results.New(w.Node.Shards)
	for {
		attempt, cancel := context.WithTimeout(ctx, writeTimeout)
		stored, err := store.Write(attempt, epoch, result)
		cancel()
		if errors.Is(err, shard.ErrFenced) || musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE {
			return stored, err
		}
		w.Node.Report("write a result", err)
		select {
		case <-time.After(writeAgain):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (w *worker) countEnd(r *musterv1.Result) {
	w.metrics.ended.WithLabelValues(r.GetMode(), endingOf(r)).Inc()
}

// stop ends the actor of a battle that has its result, or can get none. It shuts out every copy.
func (w *worker) stop(c *actor.Context) {
	c.Stop()
	if id := c.ID(); w.CheckpointEvery > 0 {
		go func() { _ = w.Checkpoints.End(w.Node.Context(), id) }() // or else it expires
	}
}

func (w *worker) recorded(c *actor.Context, _ *nodev1.Battle, m *nodev1.Recorded) (actor.None, error) {
	if s := servedOf(c); s != nil {
		s.recorded(c, m)
	}
	g := gameOf(c)
	if g == nil || !g.ended { // it was meant for a copy that has gone
		return nil, nil
	}
	if m.GetError() != nil {
		c.Stop()
		g.farewell = m.GetError()
		return nil, nil
	}
	w.stop(c)
	w.countEnd(m.GetResult())
	for _, l := range g.links {
		l.Event(m.GetResult())
	}
	g.farewell = musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over")
	return nil, nil
}
