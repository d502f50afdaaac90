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

const (
	// TripTimeout is how long a client has to follow.
	TripTimeout = 15 * time.Second
	// maxRoster limits how many different players pass through one battle.
	maxRoster = 4 * MaxPlayers
)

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

// guest is a player who has been invited and has not come.
type guest struct {
	*nodev1.Invite
	team  uint32
	state proto.Message // may be nil
	until uint32        // a tick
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
	b.guests = slices.DeleteFunc(b.guests, func(g *guest) bool { return g.until < b.tick || g.GetPlayer().GetPlayerId() == id })
	g := &guest{Invite: m, until: b.tick + 2*b.ticksIn(TripTimeout)}
	p := b.byID[id]
	switch {
	case b.result != nil:
		return errOver()
	case p != nil && p.presence == present:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the player is in battle %s already", b.id)
	case p != nil && p.presence == expected:
		g.team = p.GetTeam()
	default:
		room := b.room()
		team := slices.Index(room, slices.Max(room))
		if p != nil && room[p.GetTeam()] > 0 {
			team = int(p.GetTeam())
		}
		if room[team] <= 0 || p == nil && len(b.players)+len(b.guests) >= maxRoster {
			return musterv1.Errorf(musterv1.Code_CODE_FULL, "battle %s has no free place", b.id)
		}
		g.team = uint32(team)
	}
	if packed := m.GetState(); packed != nil {
		var err error
		if g.state, err = packed.UnmarshalNew(); err != nil || b.mode.Arrivals[packed.MessageName()] == nil {
			return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "mode %s has no OnArrive for a %s", b.mode.Name, packed.MessageName())
		}
	}
	b.guests = append(b.guests, g)
	return nil
}

// room counts each team's free places.
func (b *Battle) room() []int {
	room := slices.Clone(b.mode.Teams)
	for _, p := range b.players {
		if p.presence != gone && b.guest(p.GetPlayerId()) == nil {
			room[p.GetTeam()]--
		}
	}
	for _, g := range b.guests {
		room[g.team]--
	}
	return room
}

func (b *Battle) guest(id string) *guest {
	if i := slices.IndexFunc(b.guests, func(g *guest) bool { return g.GetPlayer().GetPlayerId() == id }); i >= 0 {
		return b.guests[i]
	}
	return nil
}

func (b *Battle) forget(g *guest) {
	b.guests = slices.DeleteFunc(b.guests, func(other *guest) bool { return other == g })
}

// Withdraw is for the host. It fails with CODE_CONFLICT if the player has come.
func (b *Battle) Withdraw(t *nodev1.Trip) error {
	p := b.byID[t.GetPlayerId()]
	if p != nil && proto.Equal(p.cameBy, t) {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the player has arrived")
	}
	if g := b.guest(t.GetPlayerId()); g != nil && proto.Equal(g.GetTrip(), t) {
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

// admitGuest puts an invited player into the roster, and returns its state or nil.
func (b *Battle) admitGuest(id string) proto.Message {
	g := b.guest(id)
	if g == nil {
		return nil
	}
	b.forget(g)
	p := b.byID[id]
	if p == nil {
		p = &player{}
		b.byID[id], b.players = p, append(b.players, p)
	}
	p.Participant = &musterv1.Participant{PlayerId: id, Name: g.GetPlayer().GetName(), Team: g.team}
	p.presence, p.cameBy = expected, g.GetTrip()
	b.roster = make([]*musterv1.Participant, len(b.players)) // frames may hold the old one
	for i, each := range b.players {
		b.roster[i] = each.Participant
	}
	b.run(func() {
		b.Send(func(string, int) bool { return true }, &musterv1.Arrived{Participant: p.Participant}, true)
	})
	return g.state
}
