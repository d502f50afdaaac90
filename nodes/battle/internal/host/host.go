// Package host is the battle's actor: the thin shell that feeds a sim.Battle its
// links, calls and ticks, or holds an engine instance for a streamed battle, or a
// dedicated server.
//
// A battle plays on when its node loses ZooKeeper. Its result is written once, at the
// actor's epoch, and clients learn it only after that. move.go takes it to another
// worker between two turns; keep.go and restore.go bring it back after a crash.
package host

import (
	"errors"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	"github.com/muster/muster/nodes/battle/internal/fleet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// ModeSettings override what a mode's code says, or take its place.
type ModeSettings struct {
	// TimeLimit is the longest that a battle lasts. With 0 the limit in the mode's code holds, or an hour on a dedicated
	// server.
	TimeLimit time.Duration `yaml:"time_limit"`
	// Server is for a mode that the game's code lacks: its battles run on [dedicated servers](dedicated-servers.md). Give
	// every node the same `teams`.
	Server *dedicated.Settings `yaml:"server"`
}

// Validate refuses a negative limit.
func (s ModeSettings) Validate() error {
	if s.TimeLimit < 0 {
		return errors.New("time_limit cannot be below zero")
	}
	return nil
}

// Options are what a worker gives its battles.
type Options struct {
	Node        *node.Node
	Door        *node.Door
	Fleet       *fleet.Fleet
	Modes       map[string]ModeSettings
	JoinTimeout time.Duration

	Roll        *checkpoint.Roll
	Checkpoints *checkpoint.Store
	// CheckpointEvery is zero for never.
	CheckpointEvery time.Duration
	Cue             *Cue
}

type worker struct {
	Options
	rules   map[string]*sim.Mode
	metrics *metrics
}

// Serve has the node host battles.
func Serve(o Options) error {
	w := &worker{Options: o, rules: map[string]*sim.Mode{}, metrics: newMetrics(o.Node.Metrics)}
	for _, mode := range spec.All[*sim.Mode](o.Node.Game) {
		w.rules[mode.Name] = mode
		w.metrics.begin(mode.Name)
	}
	for name := range o.Modes {
		if o.Fleet.Serves(name) {
			w.metrics.begin(name)
		}
	}
	err := o.Node.Actors.Host(
		kinds.BattleBegin.Handle(w.begin), kinds.BattleAttach.Handle(w.attach), kinds.BattleDetach.Handle(w.detach),
		kinds.BattleCall.Handle(w.call), kinds.BattleTick.Handle(w.tick), kinds.BattleEnd.Handle(w.end),
		kinds.BattleRecorded.Handle(w.recorded), kinds.BattleWatch.Handle(w.watch), kinds.BattleRejoin.Handle(w.rejoin), kinds.BattleFill.Handle(w.fill), kinds.BattleExpel.Handle(w.expel),
		kinds.BattleInvite.Handle(w.invite), kinds.BattleInvited.Handle(w.invited), kinds.BattleTripOverdue.Handle(w.tripOverdue),
		kinds.BattleWithdraw.Handle(w.withdrawn), kinds.BattleTripEnded.Handle(w.tripEnded),
		kinds.BattleRestore.Handle(w.restore), w.streamHandlers(), kinds.BattleClaim.Handle(w.claim), kinds.ServerChanged.Handle(w.serverChanged),
	)
	if err == nil {
		o.Node.Actors.Carry(kinds.Battle.Spec.Name, w.unpack)
	}
	return err
}

// begin readies the battle and returns each player's way in. If it fails, the battle is gone.
func (w *worker) begin(c *actor.Context, b *nodev1.Battle, m *nodev1.Begin) (_ *nodev1.Allocated, err error) {
	if g := gameOf(c); g != nil { // the first answer was lost
		return w.places(c, g, b.GetRoster()), nil
	} else if s := servedOf(c); s != nil {
		return s.places(b, b.GetRoster()), nil
	}
	if actorsys.Of(c).Local() != nil || b.GetOrphan() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the battle has begun already")
	}
	var places []*musterv1.Assigned
	for _, p := range b.GetRoster() {
		places = append(places, &musterv1.Assigned{BattleId: c.ID(), PlayerId: p.GetPlayerId(), Mode: b.GetMode()})
	}
	switch mode := w.rules[b.GetMode()]; {
	case w.Node.Draining():
		err = errStopping()
	case mode != nil:
		err = w.beginGame(c, mode, b, places)
	case w.Fleet.Serves(b.GetMode()):
		err = w.beginServed(c, b, m, places)
	default:
		err = w.beginStream(c, b, places)
	}
	if err != nil {
		w.note(trace.Begin, c.ID(), b, "the battle did not begin", "mode", b.GetMode(), "error", err)
		c.Stop()
		return nil, err
	}
	w.note(trace.Begin, c.ID(), b, "waiting for its players", "mode", b.GetMode(), "players", len(places))
	return &nodev1.Allocated{Places: places}, nil
}

func (w *worker) end(c *actor.Context, b *nodev1.Battle, m *nodev1.End) (actor.None, error) {
	if s := servedOf(c); s != nil {
		return w.endServed(c, b, s, m.GetEnding())
	}
	g := gameOf(c)
	if g == nil || !g.sim.Visited() {
		c.Stop()
		return nil, nil
	}
	if m.GetEnding() == musterv1.Ending_ENDING_SHUTDOWN && g.sim.Result() == nil {
		g.reason = reasonDrainDeadline
	}
	g.sim.Abort(m.GetEnding())
	return nil, w.settle(c, g)
}
