package host

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// arrivalTime is how long a battle stays for someone who has just been given a pass to
// this door. One who comes later is led on by its Lobby.
const arrivalTime = 3 * time.Second

// Pack implements actorsys.Portable. It fails with CODE_CONFLICT while the battle cannot
// move yet, and with CODE_INVALID if it never can.
func (g *game) Pack() error {
	now := time.Now()
	switch n := g.worker.Node; {
	case g.sim.Mode().Pinned || n.Settings.ResumeGrace == 0:
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the mode is pinned, or node.resume_grace is zero")
	case g.ended || (g.sim.Awaited() || g.sim.Invited()) && now.Sub(g.invited) < arrivalTime:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the battle is ending, or a player is on its way")
	}
	saved, err := g.sim.Save(true)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the battle cannot be saved: %v", err)
	}
	p := &nodev1.Parcel{
		Saved: saved, Content: g.worker.Node.Entry.Content, Links: map[string]*nodev1.SavedLink{}, AbsentMs: map[string]int64{},
		Started: !g.nextTick.IsZero(), NextTickNs: int64(g.nextTick.Sub(now)),
	}
	for id, until := range g.absent {
		p.AbsentMs[id] = until.Sub(now).Milliseconds()
	}
	for id, l := range g.links {
		if frozen := l.Freeze(); frozen != nil {
			p.Links[id] = frozen
		} else { // its Detach is on the way, and will mean nothing there
			p.AbsentMs[id] = 0
		}
	}
	g.about.Parcel = p
	return nil
}

// Stay implements actorsys.Portable.
func (g *game) Stay() {
	g.about.Parcel = nil
	for _, l := range g.links {
		l.Thaw()
	}
}

// Leave implements actorsys.Portable.
func (g *game) Leave(to cluster.Entry) {
	hop := &musterv1.Hop{NodeId: to.ID, PublicAddr: to.PublicAddr, WebsocketUrl: to.WebSocketURL, UdpPort: uint32(to.UDPPort), Tls: to.TLS}
	for _, l := range g.links {
		l.Redirect(hop)
	}
	g.note(trace.Move, "moved to another worker", "to", to.ID, "public_addr", to.PublicAddr)
}

// load fails with CODE_VERSION_MISMATCH if this worker cannot go on with the battle.
func (w *worker) load(id string, b *nodev1.Battle, content string, saved *nodev1.SavedBattle) (_ *game, err error) {
	mode, edition := w.rules[b.GetMode()], w.Node.Shelf.Version(b.GetData())
	if mode == nil || content != w.Node.Entry.Content || edition.Version() != b.GetData() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "node %s lacks mode %s or content version %q", w.Node.Entry.ID, b.GetMode(), content)
	}
	g, params := w.newGame(id, b, edition)
	if g.sim, err = sim.Load(mode, params, saved); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "node %s cannot read battle %s: %v", w.Node.Entry.ID, id, err)
	}
	return g, nil
}

// unpack is an actorsys.Unpacker.
func (w *worker) unpack(id string, state proto.Message) (actorsys.Portable, error) {
	b, now := state.(*nodev1.Battle), time.Now()
	p := b.GetParcel()
	if b.Parcel = nil; w.Node.Draining() {
		return nil, errStopping()
	} else if p == nil {
		return nil, nil
	}
	g, err := w.load(id, b, p.GetContent(), p.GetSaved())
	if err != nil {
		return nil, err
	}
	if p.GetStarted() {
		g.nextTick = now.Add(time.Duration(p.GetNextTickNs()))
	}
	for player, ms := range p.GetAbsentMs() {
		g.absent[player] = now.Add(time.Duration(ms) * time.Millisecond)
	}
	// Listed before it is this worker's, so that a crash at any moment leaves it on a roll.
	if g.list(); w.Roll.Flush(w.Node.Context()) != nil {
		return g, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "node %s cannot reach Redis", w.Node.Entry.ID)
	}
	for player, saved := range p.GetLinks() {
		l, err := w.Door.Adopt(saved, player, id)
		if err != nil {
			return g, err // to be closed
		}
		g.links[player] = l
	}
	return g, nil
}

// Arrive implements actorsys.Portable.
func (g *game) Arrive(c *actor.Context) {
	g.keep(c, time.Now())
	if !g.nextTick.IsZero() { // by this node's clock
		g.worker.Node.Report("set a timer", kinds.BattleTick.After(c, tickTimer, time.Until(g.nextTick), &nodev1.Tick{}))
	}
}

func errStopping() error { return musterv1.Errorf(musterv1.Code_CODE_FULL, "the worker is stopping") }
