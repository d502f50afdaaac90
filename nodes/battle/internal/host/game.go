package host

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/shelf"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tickTimer = "tick"
	// A battle that is further behind than this lets the time go, rather than rush.
	maxCatchUp = 5
	// deltaKey is the one key on the unreliable channel.
	deltaKey = 1
	// spectatorPrefix makes a player's id into a spectator's. No player's id has a colon.
	spectatorPrefix = "spectator:"
)

// game is a battle run by Go code.
type game struct {
	worker *worker
	id     string
	sim    *sim.Battle
	about  *nodev1.Battle // the actor's state
	// edition stays on the shelf, for its players and for a move, while the battle holds it.
	edition *shelf.Edition
	// links holds the link of each player and spectator who is present.
	links map[string]*gate.Link
	// absent holds, for each player who is present and has no link, when it counts as gone.
	absent   map[string]time.Time
	invited  time.Time // when the last pass was given out
	keeper   *keeper
	reason   string          // for the result, if the cluster cut it short
	nextTick time.Time       // zero until the battle has started
	ended    bool            // its result is being written
	farewell *musterv1.Error // why the links close
	meter    meter

	// Kept for reuse.
	reports []byte
	decoder link.ReportDecoder
}

// gameOf returns nil for a battle of another kind, or one that has not begun.
func gameOf(c *actor.Context) *game {
	g, _ := actorsys.Of(c).Local().(*game)
	return g
}

// linked reports whether the player's present link is this one.
func (g *game) linked(player string, link uint64) bool {
	return g != nil && g.links[player] != nil && g.links[player].ID() == link
}

// Close implements actorsys.Local.
func (g *game) Close(error) {
	// What a stopping node leaves unfinished is restored as after a crash.
	if g.worker.Node.Context().Err() == nil {
		g.worker.Roll.Put(g.id, nil)
	}
	g.meter.publish(g)
	reason := cmp.Or(g.farewell, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this worker no longer holds the battle"))
	for _, l := range g.links {
		l.Close(reason)
	}
}

func (g *game) connection(player string) link.Stats {
	if l := g.links[player]; l != nil {
		return l.Stats()
	}
	return link.Stats{}
}

// newGame returns one without its sim, and what that needs to know of it.
func (w *worker) newGame(id string, b *nodev1.Battle, e *shelf.Edition) (*game, sim.Params) {
	g := &game{
		worker: w, id: id, about: b, edition: e, links: map[string]*gate.Link{}, absent: map[string]time.Time{},
		keeper: &keeper{writer: w.Checkpoints.Writer(id)}, meter: w.metrics.meter(b.GetMode()),
	}
	return g, sim.Params{ID: id, Log: w.Node.Log, Connection: g.connection, Loadout: g.loadout, Data: e.Data(), Offer: e.Offer(w.Node.Entry.WebSocketURL)}
}

func (g *game) loadout(player string) *anypb.Any { return g.about.GetOrigins()[player].GetLoadout() }

func (w *worker) beginGame(c *actor.Context, mode *sim.Mode, b *nodev1.Battle, places []*musterv1.Assigned) error {
	g, p := w.newGame(c.ID(), b, w.Node.Shelf.Current())
	b.Data = g.edition.Version()
	p.Roster, p.Shared, p.Seed, p.TimeLimit = b.GetRoster(), b.GetShared(), rand.Uint64(), w.Modes[mode.Name].TimeLimit
	g.sim, g.invited = sim.New(mode, p), time.Now()
	if g.sim.Result() != nil {
		return musterv1.Errorf(musterv1.Code_CODE_PANIC, "mode %s ended as it started; the log of node %s says why", mode.Name, w.Node.Entry.ID)
	}
	actorsys.Of(c).SetLocal(g)
	for _, p := range places {
		p.Battle = w.Door.Hop(p.GetPlayerId(), c.ID())
	}
	g.list()
	g.keep(c, time.Now())
	return kinds.BattleTick.After(c, tickTimer, w.JoinTimeout, &nodev1.Tick{})
}

func (w *worker) attach(c *actor.Context, b *nodev1.Battle, m *nodev1.Attach) (actor.None, error) {
	g, id := gameOf(c), m.GetPlayerId()
	if g == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this pass is for a stream; open its page")
	}
	l, err := w.Door.Link(m)
	if err != nil {
		return nil, err
	}
	enter, earlierTrip, listed := g.sim.Join, g.sim.CameBy(id), len(g.listedRoster())
	if strings.HasPrefix(id, spectatorPrefix) {
		enter = g.sim.Watch
	}
	if err := enter(id); err != nil {
		g.noteOf(id, trace.Join, "turned away", "error", err)
		return nil, err
	}
	g.noteOf(id, trace.Join, "joined the battle")
	if old := g.links[id]; old != nil {
		old.Close(musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this player has joined the battle again"))
	}
	g.links[id] = l
	if delete(g.absent, id); len(g.listedRoster()) != listed {
		g.list()
	}
	if trip := g.sim.CameBy(id); trip != nil && trip != earlierTrip {
		w.arrived(c, trip)
	}
	if g.nextTick.IsZero() && g.sim.Visited() && !g.sim.Awaited() {
		return w.tick(c, b, nil)
	}
	err = w.settle(c, g)
	if g.nextTick.IsZero() { // no tick will take one
		g.keeper.due = time.Time{}
		g.keep(c, time.Now())
	}
	return nil, err
}

func (w *worker) detach(c *actor.Context, _ *nodev1.Battle, m *nodev1.Detach) (actor.None, error) {
	g := gameOf(c)
	if !g.linked(m.GetPlayerId(), m.GetLink()) {
		return nil, nil
	}
	g.noteOf(m.GetPlayerId(), trace.Leave, "its link to the battle has ended")
	delete(g.links, m.GetPlayerId())
	g.sim.Leave(m.GetPlayerId())
	return nil, w.settle(c, g)
}

func (w *worker) call(c *actor.Context, _ *nodev1.Battle, m *nodev1.FromClient) (actor.None, error) {
	g, id := gameOf(c), m.GetPlayerId()
	if !g.linked(id, m.GetLink()) {
		return nil, nil
	}
	if g.links[id].Handled(); m.GetMessage().MessageIs((*musterv1.Stay)(nil)) {
		g.links[id].Reply(&musterv1.Request{Id: m.GetRequestId()}, nil, nil)
		return nil, stay(c, g, id)
	}
	g.takeReports(id, g.links[id]) // inputs that were made before the call
	g.sim.Call(id, &musterv1.Request{Id: m.GetRequestId(), Entity: m.GetEntity(), Message: m.GetMessage(), SeenTick: m.GetSeenTick()})
	return nil, w.settle(c, g)
}

func (g *game) takeReports(id string, l *gate.Link) {
	g.reports = l.TakeReports(g.reports[:0])
	for report := range link.Frames(g.reports) {
		g.sim.Report(id, g.decoder.Decode(report))
	}
}

// tick runs first when everyone has come, or the join timeout has passed.
func (w *worker) tick(c *actor.Context, _ *nodev1.Battle, _ *nodev1.Tick) (actor.None, error) {
	g := gameOf(c)
	if !g.sim.Visited() {
		g.note(trace.Result, "dropped without a result, since no player came; can clients reach this worker?")
		c.Stop() // its checkpoint stays, since another copy may be in use
		return nil, nil
	}
	if g.superseded(c) {
		return nil, nil
	}
	reserveStack(0)
	now, period := time.Now(), time.Second/time.Duration(g.sim.Mode().TickRate)
	due := cmp.Or(g.nextTick, now)
	if g.nextTick = due.Add(period); now.Sub(due) > maxCatchUp*period {
		g.nextTick = now.Add(period)
	}
	if err := kinds.BattleTick.After(c, tickTimer, g.nextTick.Sub(now), &nodev1.Tick{}); err != nil {
		return nil, err
	}
	for id, until := range g.absent {
		if now.After(until) {
			g.noteOf(id, trace.Leave, "did not come back after a move or a restore")
			delete(g.absent, id)
			g.sim.Leave(id)
		}
	}
	// In random order, so that no player always acts first.
	for id, l := range g.links {
		if g.takeReports(id, l); g.sim.Ticks() == 0 {
			continue // chunks wait for OnBegin
		}
		for _, chunk := range l.TakeChunks(nil) {
			g.sim.Chunk(id, chunk)
		}
	}
	g.checkSize()
	g.sim.Tick()
	err := w.settle(c, g)
	g.keep(c, now)
	if time.Since(due) > period {
		g.sim.Overran()
	}
	g.meter.tick(g)
	w.Cue.ticked(g.id)
	return nil, err
}

// reserveStack grows the stack once, while it is shallow. Each tick starts on a new
// goroutine, whose stack would otherwise be copied several times on the way down.
//
//go:noinline
func reserveStack(i int) byte {
	var room [10 << 10]byte
	room[i] = 1
	return room[len(room)-1-i]
}

// settle follows each step of the battle: it sends what came of it, and records the
// result if there is one now.
func (w *worker) settle(c *actor.Context, g *game) error {
	w.depart(c, g)
	g.sim.Flush(g.send)
	w.offer(g.about, g.sim.Vacancy())
	if g.ended || g.sim.Result() == nil {
		return nil
	}
	g.ended = true
	c.Cancel(tickTimer)
	result := proto.CloneOf(g.sim.Result())
	result.Reason = g.reason
	return w.record(c, g.about, result)
}

func (g *game) send(id string, f *musterv1.Frame, reliable bool) {
	l := g.links[id]
	if l == nil {
		return
	}
	var err *musterv1.Error
	switch chunk := f.GetChunk(); {
	case f.GetClose() != nil:
		err = f.GetClose()
		g.noteOf(id, trace.Leave, "sent out of the battle", "reason", err.GetCode().Name())
		delete(g.links, id)
	case chunk != nil:
		if l.SendChunk(int(chunk.GetChannel()), chunk.GetData(), reliable) != nil && reliable {
			err = musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "the client does not take the chunks of channel %d as fast as they are sent", chunk.GetChannel())
		}
	case reliable:
		l.Send(f)
	default:
		err = l.SendUnreliable(deltaKey, f)
	}
	if f.GetDelta() != nil {
		g.meter.delta(reliable)
	}
	if err != nil {
		l.Close(err)
	}
}
