package host

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	keepTimeout = 3 * time.Second
	// A battle that has run for this long since its last restore has no strikes.
	calmAfter = 30 * time.Second
)

// Why the cluster cut a battle short, as Result.reason says it.
const (
	reasonDrainDeadline = dedicated.ReasonDrain
	reasonWorkerDied    = "worker_died"
	reasonNone          = "no_checkpoint"
	reasonDamaged       = "checkpoint_damaged"
	reasonTooLarge      = "checkpoint_too_large"
	reasonUnreadable    = "checkpoint_unreadable"
	reasonCrashLoop     = "crash_loop"
)

// keeper writes a battle's checkpoints off its mailbox, and leaves word of a refusal
// for the next tick.
type keeper struct {
	due time.Time
	// strikes counts the restores in a row, until calm.
	strikes int
	calm    time.Time

	busy     atomic.Bool // while it is set, another goroutine has writer
	writer   *checkpoint.Writer
	fenced   atomic.Uint64 // the epoch that was refused
	tooLarge atomic.Bool

	// sure is the last epoch at which the battle was known to have no result.
	sure   atomic.Uint64
	asking atomic.Bool
}

// list puts the battle on the worker's roll, as it is now.
func (g *game) list() {
	e := &g.worker.Node.Entry
	g.worker.Roll.Put(g.id, &nodev1.Listing{Mode: g.about.GetMode(), Zone: e.Zone, Region: e.Region, Content: e.Content, Roster: g.listedRoster()})
}

// listedRoster is empty for a battle that nobody has joined, which must get no result.
func (g *game) listedRoster() []*musterv1.Participant {
	if !g.sim.Visited() {
		return nil
	}
	return g.sim.Roster()
}

// keep starts a checkpoint if one is due. It follows settle.
func (g *game) keep(c *actor.Context, now time.Time) {
	w, k := g.worker, g.keeper
	k.sure.CompareAndSwap(0, actorsys.Of(c).Epoch())
	if now.Before(k.due) || w.CheckpointEvery == 0 || g.sim.Mode().Pinned || g.ended {
		return
	}
	k.due = now.Add(jittered(w.CheckpointEvery))
	if now.After(k.calm) {
		k.strikes = 0
	}
	if k.busy.Swap(true) {
		w.metrics.checkpoints.WithLabelValues(g.about.GetMode(), "missed").Inc()
		return
	}
	write := g.checkpoint(c)
	go func() {
		defer k.busy.Store(false)
		_ = write() // it has been counted
	}()
}

// jittered is up to a fifth shorter, so that battles that began together drift apart.
func jittered(every time.Duration) time.Duration { return every - rand.N(every/5) }

// checkpoint takes one, and returns the function that writes it from any goroutine.
func (g *game) checkpoint(c *actor.Context) func() error {
	w, k, b := g.worker, g.keeper, g.about
	epoch, strikes := actorsys.Of(c).Epoch(), k.strikes
	about := &nodev1.Battle{Mode: b.GetMode(), Zone: b.GetZone(), Data: b.GetData(), Origins: b.GetOrigins()} // fill replaces that map whole
	saved, err := g.sim.Save(false)
	return func() error {
		ctx, cancel := context.WithTimeout(w.Node.Context(), keepTimeout)
		defer cancel()
		size, outcome := 0, "missed"
		if err == nil {
			size, err = k.writer.Write(ctx, epoch, &nodev1.Checkpoint{Battle: about, Saved: saved}, strikes)
		}
		switch {
		case errors.Is(err, checkpoint.ErrFenced):
			k.fenced.Store(epoch)
		case errors.Is(err, checkpoint.ErrTooLarge):
			k.tooLarge.Store(true)
		case err != nil:
			w.Node.Report("write a checkpoint", err)
		case size == 0:
			outcome = "unchanged"
		default:
			outcome = "written"
			w.metrics.checkpointBytes.WithLabelValues(about.GetMode()).Add(float64(size))
		}
		w.metrics.checkpoints.WithLabelValues(about.GetMode(), outcome).Inc()
		return err
	}
}

// superseded stops the battle if another copy has taken over. Its clients then find that one.
func (g *game) superseded(c *actor.Context) bool {
	k, epoch := g.keeper, actorsys.Of(c).Epoch()
	if k.fenced.Load() == epoch {
		c.Log().Warn("the battle has been restored or ended elsewhere, so this copy stops")
		c.Stop()
		return true
	}
	if k.sure.Load() != epoch && !k.asking.Swap(true) {
		go g.worker.lookForResult(g.id, k, epoch)
	}
	return false
}

// lookForResult is for a battle that has claimed its place again. Another worker may have
// ended it meanwhile and left, and without checkpoints nothing else would show that.
func (w *worker) lookForResult(id string, k *keeper, epoch uint64) {
	defer k.asking.Store(false)
	ctx, cancel := context.WithTimeout(w.Node.Context(), writeTimeout)
	defer cancel()
	switch _, err := results.New(w.Node.Shards).Get(ctx, id); {
	case err == nil:
		k.fenced.Store(epoch)
	case musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND:
		k.sure.Store(epoch)
	default:
		w.Node.Report("look for a battle's result", err)
		time.Sleep(writeAgain)
	}
}

// checkSize ends a battle that has outgrown its checkpoints.
func (g *game) checkSize() {
	if g.keeper.tooLarge.Load() && g.sim.Result() == nil {
		g.sim.Log().Error("the battle ends; keep less in it, or set Config.Pinned", "error", checkpoint.ErrTooLarge)
		g.reason = reasonTooLarge
		g.sim.Abort(musterv1.Ending_ENDING_FAULT)
	}
}
