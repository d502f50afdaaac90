package sim

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// PlaceKept is how much game time a place waits for its player.
	PlaceKept = 2 * TripTimeout
	// vacancyEvery is the game time between two Vacancies that say the same.
	vacancyEvery = time.Second
	// maxRoster limits how many different players pass through one battle.
	maxRoster = 4 * MaxPlayers
)

// guest is a player for whom a place is kept, and who enters the roster when it comes.
type guest struct {
	*musterv1.Participant
	// A trip brings it, perhaps with a state, or else a match.
	trip  *nodev1.Trip
	state proto.Message
	match string
	until uint32 // a tick
}

// backfill is what the battle's queue is told.
type backfill struct {
	wanted  bool
	changed bool // since the last Vacancy
	// These three are of the last Vacancy.
	open    bool
	version uint64
	tick    uint32
}

// SetBackfill says whether the battle wants its free places filled.
func (b *Battle) SetBackfill(wanted bool) {
	if b.backfill.wanted != wanted {
		b.backfill.wanted, b.backfill.changed = wanted, true
	}
}

// Vacancy is for the host. It returns what the queue must be told now, or nil. The
// region and the origins are the host's to add.
func (b *Battle) Vacancy() *nodev1.Vacancy {
	f := &b.backfill
	if due := f.changed || f.open && b.tick-f.tick >= b.ticksIn(vacancyEvery); !due || b.tick == 0 {
		return nil
	}
	was := f.open
	f.open = f.wanted && b.result == nil && slices.Max(b.room()) > 0 && len(b.players)+len(b.guests) < maxRoster
	if f.changed, f.tick = false, b.tick; !was && !f.open {
		return nil
	}
	f.version++
	v := &nodev1.Vacancy{BattleId: b.id, Version: f.version, Closed: !f.open}
	if f.open {
		v.Shared, v.Holders = b.shared, b.holders()
		for _, p := range b.players {
			if p.presence == gone && b.guest(p.GetPlayerId()) == nil {
				v.Former = append(v.Former, p.GetPlayerId())
			}
		}
	}
	return proto.CloneOf(v)
}

// Fill is for the host. It keeps places for all of a match's players, or for none.
// For a match that it has taken before, it does nothing.
func (b *Battle) Fill(match string, roster []*musterv1.Participant) error {
	switch {
	case match == "" || len(roster) == 0:
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "a fill needs a match id and players")
	case b.result != nil:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "battle %s is over", b.id)
	case slices.ContainsFunc(b.guests, func(g *guest) bool { return g.match == match }),
		slices.ContainsFunc(b.players, func(p *player) bool { return p.match == match }):
		return nil
	case !b.backfill.wanted:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "battle %s wants no more players", b.id)
	case len(b.players)+len(b.guests)+len(roster) > maxRoster:
		return b.errFull()
	}
	room, seen := b.room(), map[string]bool{}
	for _, who := range roster {
		id, team := who.GetPlayerId(), who.GetTeam()
		switch {
		case id == "" || seen[id] || int(team) >= len(room):
			return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the player %q in team %d is unnamed, repeated or in no team of the mode", id, team)
		case b.Holds(id):
			return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "player %s is in battle %s already", id, b.id)
		case room[team] <= 0:
			return b.errFull()
		}
		seen[id] = true
		room[team]--
	}
	for _, who := range roster {
		b.expect(&guest{Participant: who, match: match})
	}
	return nil
}

// Expel is for the host. It puts the player or spectator out for good, if it is there.
func (b *Battle) Expel(id string, reason *musterv1.Error) {
	b.forget(b.guest(id))
	if p := b.viewer(id); p != nil {
		b.dismiss(p, reason)
	} else if p := b.byID[id]; p != nil {
		p.presence = gone
	}
}

// Holds reports whether the player is present, or has a place kept for it.
func (b *Battle) Holds(id string) bool {
	p := b.byID[id]
	return p != nil && b.holds(p) || b.guest(id) != nil
}

// Expected reports whether the player has yet to come, and would be let in.
func (b *Battle) Expected(id string) bool { return b.viewer(id) == nil && b.refusal(id) == nil }

// Guests lists those for whom a place is kept, who may not be in the roster yet.
func (b *Battle) Guests() (list []*musterv1.Participant) {
	for _, g := range b.guests {
		list = append(list, g.Participant)
	}
	return list
}

// Watches reports whether the spectator is present.
func (b *Battle) Watches(id string) bool { return b.result == nil && b.viewer(id) != nil }

// MayJoin reports whether Join would take the player now.
func (b *Battle) MayJoin(id string) bool { return b.result == nil && b.refusal(id) == nil }

// MayYetPlay is also true of a latecomer whose team is full for now.
func (b *Battle) MayYetPlay(id string) bool {
	p := b.byID[id]
	return p != nil && p.presence != gone || b.guest(id) != nil
}

// refusal is why the player cannot join a battle that has not ended, or nil.
func (b *Battle) refusal(id string) error {
	switch p := b.byID[id]; {
	case b.Holds(id):
		return nil
	case p == nil:
		return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "you are not in this battle")
	case p.presence == gone:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you have left this battle; queue for another")
	case b.room()[p.GetTeam()] <= 0:
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "you are late, and your place has gone to another; queue again")
	}
	return nil
}

func (b *Battle) holds(p *player) bool {
	return p.presence == present || p.presence == expected && b.tick < b.ticksIn(PlaceKept)
}

func (b *Battle) holders() (list []*musterv1.Participant) {
	for _, p := range b.players {
		if b.holds(p) && b.guest(p.GetPlayerId()) == nil {
			list = append(list, p.Participant)
		}
	}
	return append(list, b.Guests()...)
}

// room counts each team's free places.
func (b *Battle) room() []int {
	room := slices.Clone(b.mode.Teams)
	for _, who := range b.holders() {
		room[who.GetTeam()]--
	}
	return room
}

func (b *Battle) errFull() error {
	return musterv1.Errorf(musterv1.Code_CODE_FULL, "battle %s has too few free places", b.id)
}

func (b *Battle) guest(id string) *guest {
	if i := slices.IndexFunc(b.guests, func(g *guest) bool { return g.GetPlayerId() == id }); i >= 0 {
		return b.guests[i]
	}
	return nil
}

func (b *Battle) expect(g *guest) {
	g.until = b.tick + b.ticksIn(PlaceKept)
	b.guests, b.backfill.changed = append(b.guests, g), true
}

// forget takes nil too.
func (b *Battle) forget(g *guest) {
	b.guests = slices.DeleteFunc(b.guests, func(other *guest) bool { return other == g })
	b.backfill.changed = true
}

// freePlaces gives up, at each tick, on those who have not come in time.
func (b *Battle) freePlaces() {
	before := len(b.guests)
	b.guests = slices.DeleteFunc(b.guests, func(g *guest) bool { return g.until <= b.tick })
	if len(b.guests) != before || b.tick == b.ticksIn(PlaceKept) {
		b.backfill.changed = true
	}
}

// admitGuest puts the player into the roster if it is a guest, and returns its state or nil.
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
	p.Participant, p.presence, p.cameBy, p.match = g.Participant, expected, g.trip, g.match
	b.roster = make([]*musterv1.Participant, len(b.players)) // frames may hold the old one
	for i, each := range b.players {
		b.roster[i] = each.Participant
	}
	b.run(func() {
		b.Send(func(string, int) bool { return true }, &musterv1.Arrived{Participant: p.Participant}, true)
	})
	return g.state
}
