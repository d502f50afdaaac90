package host

import (
	"cmp"
	"context"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// place is the way into this battle for one more.
func (w *worker) place(c *actor.Context, g *game, id string) *musterv1.Assigned {
	g.invited = time.Now()
	return &musterv1.Assigned{BattleId: c.ID(), PlayerId: id, Mode: g.sim.Mode().Name, Battle: w.Door.Hop(id, c.ID())}
}

func (w *worker) watch(c *actor.Context, b *nodev1.Battle, m *musterv1.Member) (*musterv1.Assigned, error) {
	g := gameOf(c)
	if b.GetOrphan() {
		return nil, errRestoring()
	} else if g == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "this battle is streamed, on a dedicated server or not begun, so it cannot be watched")
	}
	if err := g.sim.CanWatch(m.GetPlayerId()); err != nil && !g.sim.Watches(spectatorPrefix+m.GetPlayerId()) {
		return nil, err
	}
	return w.place(c, g, spectatorPrefix+m.GetPlayerId()), nil
}

func (w *worker) rejoin(c *actor.Context, b *nodev1.Battle, m *nodev1.Rejoin) (*musterv1.Assigned, error) {
	id := m.GetPlayerId()
	if g := gameOf(c); g != nil && g.sim.MayJoin(id) {
		return w.place(c, g, id), nil
	} else if b.GetOrphan() || g != nil && g.ended && w.Node.Draining() { // its result may never be written
		return nil, errRestoring()
	} else if s := servedOf(c); s != nil {
		if place := s.place(b, id); place.GetBattle().GetPass() != "" {
			s.claimed = true
			return place, nil
		}
	} else if g == nil {
		if seat, err := w.Fleet.Join(c.ID(), id, true); err == nil {
			return w.direct(&musterv1.Assigned{BattleId: c.ID(), PlayerId: id, Mode: b.GetMode()}, seat), nil
		}
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the battle is over, or the player is no longer in it")
}

func (w *worker) expel(c *actor.Context, _ *nodev1.Battle, m *nodev1.Expel) (actor.None, error) {
	g, id := gameOf(c), m.GetPlayerId()
	reason := cmp.Or(m.GetReason(), musterv1.Errorf(musterv1.Code_CODE_KICKED, "you have been put out of the battle"))
	if s := servedOf(c); s != nil {
		s.server.Expel(id)
		return nil, nil
	} else if g == nil {
		w.Fleet.Expel(c.ID(), id, reason)
		return nil, nil
	}
	g.sim.Expel(id, reason)
	g.sim.Expel(spectatorPrefix+id, reason)
	return nil, w.settle(c, g)
}

func (w *worker) fill(c *actor.Context, b *nodev1.Battle, m *nodev1.Fill) (*nodev1.Allocated, error) {
	g := gameOf(c)
	if s := servedOf(c); s != nil {
		return s.fill(b, m)
	} else if g == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "battle %s is streamed or has not begun", c.ID())
	}
	if err := g.sim.Fill(m.GetMatchId(), m.GetRoster()); err != nil {
		return nil, err
	}
	addOrigins(b, m, g.sim.MayYetPlay)
	return w.places(c, g, m.GetRoster()), w.settle(c, g)
}

// addOrigins also drops the origins of those who hold no place.
func addOrigins(b *nodev1.Battle, m *nodev1.Fill, holds func(player string) bool) {
	origins := map[string]*nodev1.Origin{}
	maps.Copy(origins, b.GetOrigins())
	maps.Copy(origins, m.GetOrigins())
	maps.DeleteFunc(origins, func(id string, _ *nodev1.Origin) bool { return !holds(id) })
	b.Origins = origins
}

func (w *worker) places(c *actor.Context, g *game, roster []*musterv1.Participant) *nodev1.Allocated {
	all := &nodev1.Allocated{}
	for _, p := range roster {
		all.Places = append(all.Places, w.place(c, g, p.GetPlayerId()))
	}
	return all
}

// offer tells the battle's queue of the free places, unless v is nil.
func (w *worker) offer(b *nodev1.Battle, v *nodev1.Vacancy) {
	if v == nil {
		return
	}
	if !v.GetClosed() {
		v.Region, v.Content, v.Origins = w.Node.Entry.Region, w.Node.Entry.Content, map[string]*nodev1.Origin{}
	}
	for _, p := range v.GetHolders() {
		if origin := b.GetOrigins()[p.GetPlayerId()]; origin != nil {
			origin = proto.CloneOf(origin)
			origin.Loadout = nil
			v.Origins[p.GetPlayerId()] = origin
		}
	}
	tell(w, "offer a battle's free places", kinds.QueueVacancy, kinds.InZone(b.GetMode(), w.zoneOf(b)), v, kinds.VacancyReminder)
}

func (w *worker) zoneOf(b *nodev1.Battle) string { return cmp.Or(b.GetZone(), w.Node.Entry.Zone) }

// tell sends off the mailbox, since a Tell may wait and a battle must not.
func tell[M, R, S proto.Message](w *worker, doing string, method actor.Method[M, R, S], to string, m M, patience time.Duration) {
	go func() {
		ctx, cancel := context.WithTimeout(w.Node.Context(), patience)
		defer cancel()
		w.Node.Report(doing, method.Tell(ctx, to, m))
	}()
}
