package host

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// maxStrikes is how often in a row a battle is restored. It may be what kills its workers.
	maxStrikes = 3
	// lastTryAfter is how long an actor that failed to restore waits to be asked again. Nobody
	// will if the old worker has come back and struck the battle off its roll.
	lastTryAfter = 20 * time.Second
)

func errRestoring() error {
	return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the battle is being restored; try again")
}

// restore may block, since the battle does not run. After an error the actor stays for
// another try, and meanwhile tells its players to wait.
func (w *worker) restore(c *actor.Context, b *nodev1.Battle, m *nodev1.Restore) (_ actor.None, err error) {
	if !b.GetOrphan() {
		return nil, nil
	}
	defer func() {
		if err != nil {
			w.Node.Report("set a timer", kinds.BattleRestore.After(c, "restore", lastTryAfter, &nodev1.Restore{Listing: m.GetListing(), LastTry: true}))
		}
	}()
	if err := w.Node.NeedShards(); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "%v", err)
	}
	ctx, cancel := context.WithTimeout(w.Node.Context(), writeTimeout)
	defer cancel()
	epoch := actorsys.Of(c).Epoch()
	// From here on the old copy can write no result.
	if over, err := results.New(w.Node.Shards).Raise(ctx, c.ID(), epoch); err != nil {
		return nil, err
	} else if over != nil {
		w.stop(c)
		return nil, nil
	}

	lose := func(reason string) (actor.None, error) { return nil, w.lose(ctx, c, m.GetListing(), reason) }
	if m.GetListing().GetDedicated() {
		return lose(reasonWorkerDied)
	}
	kept, strikes, err := w.Checkpoints.Take(ctx, c.ID(), epoch)
	switch {
	case errors.Is(err, checkpoint.ErrNone), errors.Is(err, checkpoint.ErrFenced):
		return lose(reasonNone)
	case errors.Is(err, checkpoint.ErrDamaged):
		return lose(reasonDamaged)
	case errors.Is(err, checkpoint.ErrTooLarge):
		return lose(reasonTooLarge)
	case err != nil && m.GetLastTry():
		return lose(reasonNone)
	case err != nil:
		return nil, errors.Join(musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the checkpoint is out of reach"), err)
	case strikes >= maxStrikes:
		return lose(reasonCrashLoop)
	}
	b.Mode, b.Zone, b.Origins = kept.GetBattle().GetMode(), kept.GetBattle().GetZone(), kept.GetBattle().GetOrigins()
	b.Data = kept.GetBattle().GetData()
	g, err := w.load(c.ID(), b, m.GetListing().GetContent(), kept.GetSaved())
	if err != nil && m.GetLastTry() {
		return lose(reasonUnreadable)
	} else if err != nil {
		return nil, err
	}

	// The strike and the listing are in Redis before any of the mode's code runs.
	g.keeper.strikes, g.keeper.calm = strikes+1, time.Now().Add(calmAfter)
	g.list()
	if err := errors.Join(g.checkpoint(c)(), w.Roll.Flush(ctx)); err != nil {
		w.Roll.Put(c.ID(), nil)
		return nil, errors.Join(musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "Redis is out of reach"), err)
	}
	b.Orphan = false
	actorsys.Of(c).SetLocal(g)
	w.metrics.restores.WithLabelValues(b.GetMode(), "restored").Inc()
	g.note(trace.Restore, "restored a battle")
	return nil, w.resume(c, g)
}

// resume sets a restored battle going. Its players count as present until they have had
// time to find it.
func (w *worker) resume(c *actor.Context, g *game) error {
	g.invited = time.Now()
	for _, p := range g.sim.Roster() {
		if g.sim.Present(p.GetPlayerId()) {
			g.absent[p.GetPlayerId()] = time.Now().Add(max(w.Node.Settings.ResumeGrace, link.Grace))
		}
	}
	var errs []error
	for _, trip := range g.sim.Rewound() {
		errs = append(errs, kinds.BattleTripOverdue.After(c, tripTimer(trip), 0, &nodev1.TripOverdue{Trip: trip}))
	}
	wait := time.Duration(0)
	if g.sim.Ticks() == 0 {
		wait = max(w.JoinTimeout, link.Grace)
	}
	return errors.Join(append(errs, kinds.BattleTick.After(c, tickTimer, wait, &nodev1.Tick{}), w.settle(c, g))...)
}

// lose ends a battle that cannot be restored. Everyone shares the first place and nobody wins.
func (w *worker) lose(ctx context.Context, c *actor.Context, l *nodev1.Listing, reason string) error {
	if len(l.GetRoster()) > 0 {
		result := &musterv1.Result{BattleId: c.ID(), Mode: l.GetMode(), Ending: musterv1.Ending_ENDING_LOST, Reason: reason, EndedUnixMs: time.Now().UnixMilli()}
		for _, p := range l.GetRoster() {
			result.Standings = append(result.Standings, &musterv1.Standing{PlayerId: p.GetPlayerId(), Name: p.GetName(), Team: p.GetTeam(), Role: p.GetRole(), Rank: 1})
		}
		stored, err := results.New(w.Node.Shards).Write(ctx, actorsys.Of(c).Epoch(), result)
		if err != nil {
			return err
		}
		w.countEnd(stored)
		w.noteResult(nil, stored)
		go func() { _, _ = kinds.Deliver.Call(w.Node.Context(), w.Node.Actors, stored) }() // PlayerMgr's sweep makes sure
	}
	w.metrics.restores.WithLabelValues(l.GetMode(), reason).Inc()
	c.Log().Warn("a dead worker's battle is lost", "reason", reason)
	w.stop(c)
	return nil
}
