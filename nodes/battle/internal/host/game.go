package host

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tickTimer = "tick"
	// A battle that is further behind than this lets the time go, rather than rush.
	maxCatchUp = 5
)

// game is a battle run by Go code.
type game struct {
	sim *sim.Battle
	// links has a key for each player who has come; its value is nil once they have left.
	links    map[string]*gate.Link
	nextTick time.Time       // zero until the battle has started
	ended    bool            // its result is being written
	farewell *musterv1.Error // why the links close
}

// gameOf returns nil for a battle that is streamed or has not begun.
func gameOf(c *actor.Context) *game {
	g, _ := actorsys.Of(c).Local().(*game)
	return g
}

func (g *game) nobodyCame() bool { return len(g.links) == 0 }

// linked reports whether the player's present link is this one.
func (g *game) linked(player string, link uint64) bool {
	return g != nil && g.links[player] != nil && g.links[player].ID() == link
}

// Close implements actorsys.Local.
func (g *game) Close(error) {
	reason := cmp.Or(g.farewell, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "this worker no longer holds the battle"))
	for _, l := range g.links {
		if l != nil {
			l.Close(reason)
		}
	}
}

func (w *worker) beginGame(c *actor.Context, mode *sim.Mode, roster []*musterv1.Participant, places []*musterv1.Assigned) error {
	g := &game{links: map[string]*gate.Link{}, sim: sim.New(mode, sim.Params{
		ID: c.ID(), Roster: roster, Seed: rand.Uint64(), TimeLimit: w.Modes[mode.Name].TimeLimit, Log: w.Node.Log,
	})}
	if g.sim.Result() != nil {
		return musterv1.Errorf(musterv1.Code_CODE_PANIC, "mode %s ended as it started; the log of node %s says why", mode.Name, w.Node.Entry.ID)
	}
	actorsys.Of(c).SetLocal(g)
	for _, p := range places {
		p.Battle = w.Door.Hop(p.GetPlayerId(), c.ID())
	}
	return kinds.BattleTick.After(c, tickTimer, w.JoinTimeout, &nodev1.Tick{})
}

func (w *worker) attach(c *actor.Context, b *nodev1.Battle, m *nodev1.Attach) (actor.None, error) {
	g := gameOf(c)
	if g == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this pass is for a stream; open its page")
	}
	link, err := w.Door.Link(m)
	if err != nil {
		return nil, err
	}
	if err := g.sim.Join(m.GetPlayerId()); err != nil {
		return nil, err
	}
	if old := g.links[m.GetPlayerId()]; old != nil {
		old.Close(musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this player has joined the battle again"))
	}
	g.links[m.GetPlayerId()] = link
	if g.nextTick.IsZero() && len(g.links) == len(b.GetRoster()) {
		return w.tick(c, b, nil)
	}
	return nil, w.settle(c, g)
}

func (w *worker) detach(c *actor.Context, _ *nodev1.Battle, m *nodev1.Detach) (actor.None, error) {
	g := gameOf(c)
	if !g.linked(m.GetPlayerId(), m.GetLink()) {
		return nil, nil
	}
	g.links[m.GetPlayerId()] = nil
	g.sim.Leave(m.GetPlayerId())
	return nil, w.settle(c, g)
}

func (w *worker) call(c *actor.Context, _ *nodev1.Battle, m *nodev1.FromClient) (actor.None, error) {
	g := gameOf(c)
	if !g.linked(m.GetPlayerId(), m.GetLink()) {
		return nil, nil
	}
	g.sim.Call(m.GetPlayerId(), &musterv1.Request{Id: m.GetRequestId(), Entity: m.GetEntity(), Message: m.GetMessage()})
	return nil, w.settle(c, g)
}

// tick runs first when everyone has come, or the join timeout has passed.
func (w *worker) tick(c *actor.Context, _ *nodev1.Battle, _ *nodev1.Tick) (actor.None, error) {
	g := gameOf(c)
	if g.nobodyCame() {
		c.Stop()
		return nil, nil
	}
	now, period := time.Now(), time.Second/time.Duration(g.sim.Mode().TickRate)
	if now.Sub(g.nextTick) > maxCatchUp*period {
		g.nextTick = now
	}
	g.nextTick = g.nextTick.Add(period)
	if err := kinds.BattleTick.After(c, tickTimer, g.nextTick.Sub(now), &nodev1.Tick{}); err != nil {
		return nil, err
	}
	g.sim.Tick()
	return nil, w.settle(c, g)
}

// settle follows each step of the battle: it sends what came of it, and records the
// result if there is one now.
func (w *worker) settle(c *actor.Context, g *game) error {
	g.sim.Flush(func(player string, f *musterv1.Frame) {
		if l := g.links[player]; l != nil {
			l.Send(f)
		}
	})
	if g.ended || g.sim.Result() == nil {
		return nil
	}
	g.ended = true
	c.Cancel(tickTimer)
	return w.record(c, g.sim.Result())
}
