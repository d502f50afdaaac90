package sim

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A trip goes so. The origin's Travel yields a Departure. Its host has the target
// Invite the player, and gives the way there to Placed, which tells the client. The
// target's Join uses the invitation up, and Withdraw takes it back; only one of the
// two succeeds. That outcome reaches the origin's TripEnded. Until then the player is
// present in the origin, and its calls are refused there.

// TripTimeout is how long a client has to follow.
const TripTimeout = 15 * time.Second

// Departure is a trip for the host to arrange, into a new battle of Mode or else
// into Battle.
type Departure struct {
	Mode, Battle string
	Invite       *nodev1.Invite
}

type trip struct {
	number uint64
	battle string // empty until Placed
}

// Travel starts a trip. It reports false if the player is not present, or on one already.
func (b *Battle) Travel(id, mode, battle string, state proto.Message) bool {
	p := b.player(id)
	if (mode == "") == (battle == "") {
		panic("a destination names either a mode or a battle")
	}
	if p.presence != present || p.trip != nil {
		return false
	}
	b.trips++
	invite := &nodev1.Invite{Player: proto.CloneOf(p.Participant), Trip: &nodev1.Trip{PlayerId: id, FromBattle: b.id, Number: b.trips}}
	if state != nil {
		var err error
		if invite.State, err = musterv1.Pack(state); err != nil {
			panic(err)
		}
		if size := len(invite.GetState().GetValue()); size > MaxTravelBytes {
			panic(fmt.Sprintf("a %s takes %d bytes and the limit of a traveller's state is %d", proto.MessageName(state), size, MaxTravelBytes))
		}
	}
	p.trip = &trip{number: b.trips}
	b.leaving = append(b.leaving, Departure{mode, battle, invite})
	return true
}

// Departures is for the host. It returns each trip once.
func (b *Battle) Departures() (list []Departure) {
	list, b.leaving = b.leaving, nil
	return list
}

// traveller returns the player if t is the trip that it is on.
func (b *Battle) traveller(t *nodev1.Trip) *player {
	if p := b.byID[t.GetPlayerId()]; p != nil && p.trip != nil && p.trip.number == t.GetNumber() && b.result == nil {
		return p
	}
	return nil
}

// Placed is for the host. It shows the client the way, unless the trip is over.
func (b *Battle) Placed(t *nodev1.Trip, place *musterv1.Assigned) {
	if p := b.traveller(t); p != nil {
		p.trip.battle = place.GetBattleId()
		b.run(func() { b.Send(func(id string, _ int) bool { return id == t.GetPlayerId() }, place, true) })
	}
}

// Bound is for the host. It returns the trip whose way the player has been shown,
// and the battle that it leads to; or nil.
func (b *Battle) Bound(id string) (*nodev1.Trip, string) {
	if p := b.byID[id]; p != nil && p.trip != nil && p.trip.battle != "" {
		return &nodev1.Trip{PlayerId: id, FromBattle: b.id, Number: p.trip.number}, p.trip.battle
	}
	return nil, ""
}

// TripEnded is for the host. Without a failure, the player leaves.
func (b *Battle) TripEnded(t *nodev1.Trip, failure *musterv1.Error) {
	p := b.traveller(t)
	if p == nil {
		return
	}
	to, err := p.trip.battle, error(nil)
	if p.trip = nil; failure != nil {
		to, err = "", failure
	}
	if b.mode.OnTravel != nil {
		b.run(func() { b.mode.OnTravel(b, p.GetPlayerId(), to, err) })
	}
	if failure == nil && p.presence == present {
		b.dismiss(p, musterv1.Errorf(musterv1.Code_CODE_REPLACED, "the player has gone on to battle %s", to))
	}
}

// Invite is for the host. It keeps a place for a traveller in the team with most room.
func (b *Battle) Invite(m *nodev1.Invite) error {
	id := m.GetPlayer().GetPlayerId()
	b.forget(b.guest(id))
	g := &guest{Participant: &musterv1.Participant{PlayerId: id, Name: m.GetPlayer().GetName()}, trip: m.GetTrip()}
	p := b.byID[id]
	switch {
	case b.result != nil:
		return errOver()
	case p != nil && p.presence == present:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the player is in battle %s already", b.id)
	case p != nil && b.holds(p):
		g.Team = p.GetTeam()
	default:
		room := b.room()
		team := slices.Index(room, slices.Max(room))
		if p != nil && room[p.GetTeam()] > 0 {
			team = int(p.GetTeam())
		}
		if room[team] <= 0 || p == nil && len(b.players)+len(b.guests) >= maxRoster {
			return b.errFull()
		}
		g.Team = uint32(team)
	}
	if packed := m.GetState(); packed != nil {
		var err error
		if g.state, err = packed.UnmarshalNew(); err != nil || b.mode.Arrivals[packed.MessageName()] == nil {
			return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "mode %s has no OnArrive for a %s", b.mode.Name, packed.MessageName())
		}
	}
	b.expect(g)
	return nil
}

// Withdraw is for the host. It fails with CODE_CONFLICT if the player has come.
func (b *Battle) Withdraw(t *nodev1.Trip) error {
	p := b.byID[t.GetPlayerId()]
	if p != nil && proto.Equal(p.cameBy, t) {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the player has arrived")
	}
	if g := b.guest(t.GetPlayerId()); g != nil && proto.Equal(g.trip, t) {
		if b.forget(g); p != nil {
			p.presence = gone
		}
	}
	return nil
}

// CameBy is for the host. It returns the trip that last brought the player here, or nil.
func (b *Battle) CameBy(id string) *nodev1.Trip {
	if p := b.byID[id]; p != nil {
		return p.cameBy
	}
	return nil
}
