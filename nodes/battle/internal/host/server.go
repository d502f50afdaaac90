package host

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// maxServerWait bounds Begin.wait_ms, for which the actor's mail waits.
const maxServerWait = 10 * time.Second

// served is a battle on a dedicated server.
//
// Its players learn of any end from their profiles, so it always gets a result, unless
// it is never claimed: then its places reached nobody, as after an answer that came too late.
type served struct {
	worker  *worker
	id      string
	server  *dedicated.Server
	began   time.Time
	claimed bool
	listed  int  // players, on the roll
	ended   bool // its result is being written
	stored  *musterv1.Result
	// stirred is set while a ServerChanged is on its way.
	stirred atomic.Bool
}

// servedOf returns nil for any other battle.
func servedOf(c *actor.Context) *served {
	s, _ := actorsys.Of(c).Local().(*served)
	return s
}

// Close implements actorsys.Local.
func (s *served) Close(error) {
	// What a stopping node leaves unfinished is ended as after a crash.
	if s.worker.Node.Context().Err() == nil {
		s.worker.Roll.Put(s.id, nil)
	}
	s.server.Release(s.stored)
}

func (s *served) stir() {
	if n := s.worker.Node; !s.stirred.Swap(true) { // if it is lost, the timer makes up for it
		go func() {
			_ = kinds.ServerChanged.TellAt(n.Context(), actor.Address{ID: s.id, Node: n.Entry.ID}, &nodev1.ServerChanged{})
		}()
	}
}

func (w *worker) beginServed(c *actor.Context, b *nodev1.Battle, m *nodev1.Begin, places []*musterv1.Assigned) error {
	server, err := w.Fleet.Hire(b.GetMode(), min(time.Duration(m.GetWaitMs())*time.Millisecond, maxServerWait))
	if err != nil {
		return err
	}
	s := &served{worker: w, id: c.ID(), server: server, began: time.Now()}
	actorsys.Of(c).SetLocal(s)
	// A door of its own, so that no other server can use its passes, or use them up.
	door := pass.NewDoor(w.Node.Keys, w.Node.Entry.ID+"/"+s.id)
	if err := server.Begin(sim.Params{ID: s.id, Roster: b.GetRoster(), Shared: b.GetShared(), Log: w.Node.Log}, door, s.stir); err != nil {
		return err
	}
	// No Lobby will claim it for a ticket of Open Match.
	s.claimed = slices.ContainsFunc(slices.Collect(maps.Values(b.GetOrigins())), func(o *nodev1.Origin) bool { return o.GetSessionId() == "" })
	// On the roll before anyone has its address, so that they get a result whenever this worker dies.
	s.list(b, b.GetRoster())
	w.Node.Report("list a battle", w.Roll.Flush(w.Node.Context()))
	for _, p := range places {
		s.direct(p)
	}
	return kinds.ServerChanged.After(c, tickTimer, dedicated.StepEvery, &nodev1.ServerChanged{})
}

func (s *served) list(b *nodev1.Battle, roster []*musterv1.Participant) {
	if e := &s.worker.Node.Entry; len(roster) != s.listed {
		s.listed = len(roster)
		s.worker.Roll.Put(s.id, &nodev1.Listing{Mode: b.GetMode(), Zone: e.Zone, Region: e.Region, Content: e.Content, Roster: roster, Dedicated: true})
	}
}

// direct leads a place to the server. Its pass is empty if the player holds none.
func (s *served) direct(p *musterv1.Assigned) *musterv1.Assigned {
	p.Dedicated, p.Battle = true, &musterv1.Hop{NodeId: s.worker.Node.Entry.ID, PublicAddr: s.server.Addr(), Pass: s.server.Pass(p.GetPlayerId())}
	return p
}

func (s *served) place(b *nodev1.Battle, player string) *musterv1.Assigned {
	return s.direct(&musterv1.Assigned{BattleId: s.id, PlayerId: player, Mode: b.GetMode()})
}

func (s *served) places(b *nodev1.Battle, roster []*musterv1.Participant) *nodev1.Allocated {
	all := &nodev1.Allocated{}
	for _, p := range roster {
		all.Places = append(all.Places, s.place(b, p.GetPlayerId()))
	}
	return all
}

func (s *served) fill(b *nodev1.Battle, m *nodev1.Fill) (*nodev1.Allocated, error) {
	if err := s.server.Fill(m.GetMatchId(), m.GetRoster()); err != nil {
		return nil, err
	}
	addOrigins(b, m, s.server.Holds)
	return s.places(b, m.GetRoster()), nil
}

func (w *worker) claim(c *actor.Context, _ *nodev1.Battle, _ *nodev1.Claim) (actor.None, error) {
	if s := servedOf(c); s != nil {
		s.claimed = true
	}
	return nil, nil
}

// serverChanged also comes from a timer.
func (w *worker) serverChanged(c *actor.Context, b *nodev1.Battle, _ *nodev1.ServerChanged) (actor.None, error) {
	s := servedOf(c)
	if s == nil || s.ended {
		return nil, nil
	}
	s.stirred.Store(false)
	news := s.server.Step()
	if s.claimed = s.claimed || news.Visited; s.claimed {
		s.list(b, news.Roster)
		w.offer(b, news.Vacancy)
	} else if time.Since(s.began) > w.JoinTimeout {
		w.note(trace.Result, s.id, b, "dropped without a result, since no player was sent to it")
		c.Stop()
		return nil, nil
	}
	if news.Result == nil || !s.claimed {
		return nil, kinds.ServerChanged.After(c, tickTimer, dedicated.StepEvery, &nodev1.ServerChanged{})
	}
	if s.ended = true; news.Result.GetEnding() == musterv1.Ending_ENDING_FAULT {
		c.Log().Warn("a dedicated server has failed its battle", "mode", b.GetMode(), "reason", news.Result.GetReason())
	}
	c.Cancel(tickTimer)
	return nil, w.record(c, b, news.Result)
}

// endServed drops a battle whose match is off, and records the end of any other.
func (w *worker) endServed(c *actor.Context, b *nodev1.Battle, s *served, ending musterv1.Ending) (actor.None, error) {
	if ending == musterv1.Ending_ENDING_UNSPECIFIED {
		c.Stop()
		return nil, nil
	}
	s.claimed = true
	s.server.End(ending, reasonDrainDeadline)
	return w.serverChanged(c, b, nil)
}

func (s *served) recorded(c *actor.Context, m *nodev1.Recorded) {
	if !s.ended { // it was meant for a copy that has gone
		return
	}
	if s.stored = m.GetResult(); s.stored != nil {
		s.worker.countEnd(s.stored)
	}
	c.Stop()
}

func (s *served) summarize(into *nodev1.BattleSummary) []*nodev1.BattlePlayer {
	battle := s.server.Summary()
	into.ServerAddr, into.ElapsedMs, into.TimeLimitMs = s.server.Addr(), uint32(battle.Elapsed.Milliseconds()), uint32(battle.TimeLimit.Milliseconds())
	if into.State = "running"; battle.Over {
		into.State = "ending"
	}
	return battle.Players
}
