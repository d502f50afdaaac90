package sim

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// format is SavedBattle.format.
const format = 1

// Save is for the host, after a Flush. It returns what Load needs to go on with a battle
// that has not ended; nothing in it is written again. With links, those who are present
// can keep theirs and the battle goes on exactly as it would have. Without, there are no
// spectators and no past for Rewind, and two saves differ only in their tick if
// nothing has happened between them.
func (b *Battle) Save(links bool) (*nodev1.SavedBattle, error) {
	s := &nodev1.SavedBattle{
		Format: format, TickRate: uint32(b.mode.TickRate), Tick: b.tick, TimeLimitNs: int64(b.limit), LastTimer: b.timers.lastID,
		Visited: b.visited, Trips: b.trips, Shared: b.shared, Restores: b.restores,
		Backfill: b.backfill.wanted, Vacant: b.backfill.open, VacancyVersion: b.backfill.version,
	}
	s.Teams, s.Classes = b.mode.shape()
	s.Random, _ = b.source.MarshalBinary() // it never fails
	var errs []error
	pack := func(m proto.Message) *anypb.Any {
		if m == nil {
			return nil
		}
		value, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
		if err != nil {
			errs = append(errs, fmt.Errorf("encode a %s: %w", proto.MessageName(m), err))
		}
		return &anypb.Any{TypeUrl: string(proto.MessageName(m)), Value: value}
	}
	s.State = pack(b.state)
	for _, t := range b.timers.queue {
		s.Timers = append(s.Timers, &nodev1.SavedTimer{Id: t.id, Due: t.due, Message: pack(t.message)})
	}
	for _, g := range b.guests {
		s.Guests = append(s.Guests, &nodev1.SavedGuest{
			Participant: g.Participant, Until: g.until, Match: g.match, FromBattle: g.trip.GetFromBattle(), FromTrip: g.trip.GetNumber(), State: pack(g.state),
		})
	}
	for _, p := range b.players {
		s.Players = append(s.Players, p.save(links))
	}
	for _, p := range b.viewers {
		if p.spectator && links {
			s.Players = append(s.Players, p.save(links))
		}
	}

	entities, lastID, err := b.world.Save(b.tick+1, links)
	s.LastEntity = lastID
	for _, e := range entities {
		saved := &nodev1.SavedEntity{Id: e.ID, Class: uint32(e.Class), Owner: e.Owner, Input: e.Input}
		for _, v := range e.Past {
			saved.Past = append(saved.Past, &nodev1.SavedVersion{Tick: v.Tick, State: v.Data})
		}
		s.Entities = append(s.Entities, saved)
	}
	return s, errors.Join(append(errs, err)...)
}

func (m *Mode) shape() (teams []uint32, classes []string) {
	for _, size := range m.Teams {
		teams = append(teams, uint32(size))
	}
	for _, class := range m.Classes {
		classes = append(classes, string(class.Name()))
	}
	return teams, classes
}

func (p *player) save(links bool) *nodev1.SavedPlayer {
	s := &nodev1.SavedPlayer{
		Participant: p.Participant, Presence: uint32(p.presence), Spectator: p.spectator, Score: p.score, Input: p.input, Match: p.match,
		FromBattle: p.cameBy.GetFromBattle(), FromTrip: p.cameBy.GetNumber(),
	}
	if p.trip != nil {
		s.Trip, s.TripBattle = p.trip.number, p.trip.battle
	}
	if links && p.outbox.view != nil {
		v := p.outbox.view.Save()
		s.View = &nodev1.SavedView{
			Serial: v.Serial, Reliable: v.Reliable, Current: v.Current, Stale: v.Stale, StaleClasses: v.StaleClasses,
			Events: slices.Clone(p.outbox.events), Calls: uint32(p.calls),
		}
	}
	return s
}

// Ticks is for the host. It counts those so far.
func (b *Battle) Ticks() uint32 { return b.tick }

// Rewound is for the host to say that a loaded battle may have been further than this.
// It returns the trips whose way was shown, for the host to settle, and fails the others.
func (b *Battle) Rewound() (open []*nodev1.Trip) {
	// More than the lost time can have used, so that no number comes twice.
	const skipped = 1 << 20
	b.restores, b.trips, b.backfill.version = b.restores+1, b.trips+skipped, b.backfill.version+skipped
	for _, p := range b.players {
		if p.trip == nil {
			continue
		}
		t := &nodev1.Trip{PlayerId: p.GetPlayerId(), FromBattle: b.id, Number: p.trip.number}
		if p.trip.battle != "" {
			open = append(open, t)
		} else {
			b.TripEnded(t, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the battle's worker died during the trip"))
		}
	}
	return open
}
