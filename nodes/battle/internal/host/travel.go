package host

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// askTimeout bounds the wait for another battle's answer.
	askTimeout = 5 * time.Second
	// stayDelay makes one withdrawal of a burst of Stay calls.
	stayDelay = 50 * time.Millisecond
)

func tripTimer(t *nodev1.Trip) string { return "trip " + t.GetPlayerId() }

// depart arranges the trips that the mode has asked for. Package sim has the steps.
func (w *worker) depart(c *actor.Context, g *game) {
	for _, d := range g.sim.Departures() {
		trip, zone := proto.CloneOf(d.Invite.GetTrip()), w.zoneOf(g.about)
		err := kinds.BattleInvited.Go(c, func(ctx context.Context) *nodev1.Invited {
			place, err := w.arrange(ctx, d, zone)
			if err != nil {
				w.Node.Report("send a player into another battle", err)
				return &nodev1.Invited{Trip: trip, Error: musterv1.Public(err)}
			}
			return &nodev1.Invited{Trip: trip, Place: place}
		})
		if err != nil {
			g.sim.TripEnded(trip, musterv1.Public(err))
		}
	}
}

func (w *worker) arrange(ctx context.Context, d sim.Departure, zone string) (*musterv1.Assigned, error) {
	if d.Mode != "" {
		if w.rules[d.Mode] == nil {
			return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the game has no mode %.64q", d.Mode)
		}
		traveller := &musterv1.Participant{PlayerId: d.Invite.GetPlayer().GetPlayerId(), Name: d.Invite.GetPlayer().GetName()}
		made, err := kinds.Allocate.Call(ctx, w.Node.Actors, &nodev1.Allocate{Mode: d.Mode, Zone: zone, Content: w.Node.Entry.Content, Roster: []*musterv1.Participant{traveller}})
		if err != nil {
			return nil, err
		}
		d.Battle = made.GetPlaces()[0].GetBattleId()
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	place, err := kinds.BattleInvite.Ask(ctx, d.Battle, d.Invite)
	if errors.Is(err, actor.ErrNotFound) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no running battle %.64q", d.Battle)
	}
	return place, err
}

func (w *worker) invite(c *actor.Context, _ *nodev1.Battle, m *nodev1.Invite) (*musterv1.Assigned, error) {
	g := gameOf(c)
	if g == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "battle %s is streamed, on a dedicated server or not begun", c.ID())
	}
	if err := g.sim.Invite(m); err != nil {
		return nil, err
	}
	return w.place(c, g, m.GetPlayer().GetPlayerId()), nil
}

func (w *worker) invited(c *actor.Context, _ *nodev1.Battle, m *nodev1.Invited) (actor.None, error) {
	g := gameOf(c)
	if g == nil { // it was meant for a copy that has gone
		return nil, nil
	}
	if m.GetError() != nil {
		g.sim.TripEnded(m.GetTrip(), m.GetError())
		return nil, w.settle(c, g)
	}
	g.sim.Placed(m.GetTrip(), m.GetPlace())
	err := kinds.BattleTripOverdue.After(c, tripTimer(m.GetTrip()), sim.TripTimeout, &nodev1.TripOverdue{Trip: m.GetTrip()})
	return nil, errors.Join(err, w.settle(c, g))
}

// arrived tells the player's actor, and the battle that the player came from. If the
// latter is lost, its Withdraw finds out.
func (w *worker) arrived(c *actor.Context, trip *nodev1.Trip) {
	c.Log().Debug("a player has arrived", "player", trip.GetPlayerId(), "from", trip.GetFromBattle())
	tell(w, "report an arrival", kinds.PlayerTravelled, trip.GetPlayerId(), &nodev1.Travelled{BattleId: c.ID()}, askTimeout)
	tell(w, "report an arrival", kinds.BattleTripEnded, trip.GetFromBattle(), &nodev1.TripEnded{Trip: proto.CloneOf(trip)}, askTimeout)
}

// stay brings a trip's deadline forward, for a client that has given up.
func stay(c *actor.Context, g *game, player string) error {
	if trip, _ := g.sim.Bound(player); trip != nil {
		return kinds.BattleTripOverdue.After(c, tripTimer(trip), stayDelay, &nodev1.TripOverdue{Trip: trip})
	}
	return nil
}

// tripOverdue fails a trip, unless the player has arrived after all.
func (*worker) tripOverdue(c *actor.Context, _ *nodev1.Battle, m *nodev1.TripOverdue) (actor.None, error) {
	trip, battle := gameOf(c).sim.Bound(m.GetTrip().GetPlayerId())
	if !proto.Equal(trip, m.GetTrip()) {
		return nil, nil
	}
	failure := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the client did not reach battle %s", battle)
	err := kinds.BattleTripEnded.Go(c, func(ctx context.Context) *nodev1.TripEnded {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		_, err := kinds.BattleWithdraw.Ask(ctx, battle, &nodev1.Withdraw{Trip: proto.CloneOf(trip)})
		if musterv1.CodeOf(err) == musterv1.Code_CODE_CONFLICT {
			return &nodev1.TripEnded{Trip: trip}
		}
		return &nodev1.TripEnded{Trip: trip, Error: failure}
	})
	if err != nil {
		// The actor has too much running. Try again shortly.
		return nil, kinds.BattleTripOverdue.After(c, tripTimer(trip), time.Second, &nodev1.TripOverdue{Trip: trip})
	}
	return nil, nil
}

func (*worker) withdrawn(c *actor.Context, _ *nodev1.Battle, m *nodev1.Withdraw) (actor.None, error) {
	if g := gameOf(c); g != nil {
		return nil, g.sim.Withdraw(m.GetTrip())
	}
	return nil, nil
}

func (w *worker) tripEnded(c *actor.Context, _ *nodev1.Battle, m *nodev1.TripEnded) (actor.None, error) {
	g := gameOf(c)
	if g == nil { // it is being restored, and will ask
		return nil, nil
	}
	g.sim.TripEnded(m.GetTrip(), m.GetError())
	return nil, w.settle(c, g)
}
