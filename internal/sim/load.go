package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/replica"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Load makes the battle that Save described, and keeps parts of s. It runs none of the
// mode's code. Of p it leaves out what s holds: the roster, what is shared, the seed and the time limit.
// It fails if this
// build's mode has another shape, or would lose anything of the state.
func Load(mode *Mode, p Params, s *nodev1.SavedBattle) (*Battle, error) {
	switch teams, classes := mode.shape(); {
	case s.GetFormat() != format:
		return nil, fmt.Errorf("it was saved in format %d, and this build reads %d", s.GetFormat(), format)
	case int(s.GetTickRate()) != mode.TickRate || !slices.Equal(s.GetTeams(), teams) || !slices.Equal(s.GetClasses(), classes):
		return nil, fmt.Errorf("mode %s has other teams, classes or another tick rate in this build", mode.Name)
	case s.GetState().MessageName() != mode.State.Descriptor().FullName():
		return nil, fmt.Errorf("the state of mode %s is no %s in this build", mode.Name, s.GetState().MessageName())
	}
	p.Roster, p.Shared = nil, s.GetShared()
	b := newBattle(mode, p)
	b.tick, b.limit, b.timers.lastID = s.GetTick(), time.Duration(s.GetTimeLimitNs()), s.GetLastTimer()
	b.visited, b.trips, b.restores = s.GetVisited(), s.GetTrips(), s.GetRestores()
	b.backfill = backfill{wanted: s.GetBackfill(), open: s.GetVacant(), version: s.GetVacancyVersion(), changed: true}
	err := errors.Join(b.source.UnmarshalBinary(s.GetRandom()), decode(s.GetState().GetValue(), b.state), b.loadTimers(s), b.loadWorld(s), b.loadGuests(s))
	if err == nil {
		err = b.loadPlayers(s)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Battle) loadTimers(s *nodev1.SavedBattle) error {
	for _, t := range s.GetTimers() {
		m, err := unpack(t.GetMessage(), b.mode.Timers)
		if err != nil {
			return err
		}
		b.timers.queue = append(b.timers.queue, timer{t.GetId(), t.GetDue(), m})
	}
	return nil
}

func (b *Battle) loadWorld(s *nodev1.SavedBattle) error {
	entities := make([]replica.SavedEntity, len(s.GetEntities()))
	for i, e := range s.GetEntities() {
		entities[i] = replica.SavedEntity{ID: e.GetId(), Input: e.GetInput(), Class: int(e.GetClass()), Owner: e.GetOwner()}
		for _, v := range e.GetPast() {
			entities[i].Past = append(entities[i].Past, replica.Version{Tick: v.GetTick(), Data: v.GetState()})
		}
	}
	return b.world.Load(entities, s.GetLastEntity(), decode)
}

func (b *Battle) loadGuests(s *nodev1.SavedBattle) (err error) {
	for _, saved := range s.GetGuests() {
		g := &guest{Participant: saved.GetParticipant(), match: saved.GetMatch(), until: saved.GetUntil()}
		if g.GetPlayerId() == "" || int(g.GetTeam()) >= len(b.mode.Teams) {
			return errors.New("a guest is unnamed or in no team")
		}
		if saved.GetFromTrip() != 0 {
			g.trip = &nodev1.Trip{PlayerId: g.GetPlayerId(), FromBattle: saved.GetFromBattle(), Number: saved.GetFromTrip()}
		}
		if saved.GetState() != nil {
			if g.state, err = unpack(saved.GetState(), b.mode.Arrivals); err != nil {
				return err
			}
		}
		b.guests = append(b.guests, g)
	}
	return nil
}

func (b *Battle) loadPlayers(s *nodev1.SavedBattle) error {
	for _, saved := range s.GetPlayers() {
		p := &player{
			Participant: saved.GetParticipant(), presence: presence(saved.GetPresence()), spectator: saved.GetSpectator(),
			score: saved.GetScore(), input: saved.GetInput(), match: saved.GetMatch(),
		}
		id := p.GetPlayerId()
		if id == "" || b.byID[id] != nil || int(p.GetTeam()) >= len(b.mode.Teams) || saved.GetPresence() > uint32(gone) {
			return fmt.Errorf("player %q is unnamed, repeated or in no team", id)
		}
		if saved.GetTrip() != 0 {
			p.trip = &trip{saved.GetTrip(), saved.GetTripBattle()}
		}
		if saved.GetFromTrip() != 0 {
			p.cameBy = &nodev1.Trip{PlayerId: id, FromBattle: saved.GetFromBattle(), Number: saved.GetFromTrip()}
		}
		if !p.spectator {
			b.byID[id], b.players, b.roster = p, append(b.players, p), append(b.roster, p.Participant)
		}
		if p.presence == present {
			b.viewers = append(b.viewers, p)
		}
		if v := saved.GetView(); v != nil {
			p.calls, p.outbox = int(v.GetCalls()), outbox{view: b.newView(p), events: v.GetEvents(), owesInput: true}
			known := replica.SavedView{Serial: v.GetSerial(), Reliable: v.GetReliable(), Current: v.GetCurrent(), Stale: v.GetStale(), StaleClasses: v.GetStaleClasses()}
			if err := p.outbox.view.Load(known); err != nil {
				return err
			}
		}
	}
	return nil
}

// unpack decodes a message that must have one of the hooks.
func unpack[F any](packed *anypb.Any, hooks map[protoreflect.FullName]F) (proto.Message, error) {
	t, err := protoregistry.GlobalTypes.FindMessageByName(packed.MessageName())
	if _, handled := hooks[packed.MessageName()]; err != nil || !handled {
		return nil, fmt.Errorf("this build has no hook for a %s", packed.MessageName())
	}
	m := t.New().Interface()
	return m, decode(packed.GetValue(), m)
}

func decode(data []byte, m proto.Message) error {
	if err := proto.Unmarshal(data, m); err != nil {
		return fmt.Errorf("decode a %s: %w", proto.MessageName(m), err)
	}
	return adopt(m.ProtoReflect())
}

// adopt refuses a field that this build neither knows nor has reserved. It also makes
// each map, since protobuf gives back one that was empty as nil.
func adopt(m protoreflect.Message) (err error) {
	d := m.Descriptor()
	for rest := m.GetUnknown(); len(rest) > 0; {
		number, _, n := protowire.ConsumeField(rest)
		if n < 0 || !d.ReservedRanges().Has(number) {
			return fmt.Errorf("%s has no field %d of that type in this build", d.FullName(), number)
		}
		rest = rest[n:]
	}
	m.SetUnknown(nil)
	for i := 0; i < d.Fields().Len() && err == nil; i++ {
		switch field := d.Fields().Get(i); {
		case field.IsMap():
			m.Mutable(field).Map().Range(func(_ protoreflect.MapKey, v protoreflect.Value) bool {
				if field.MapValue().Message() != nil {
					err = adopt(v.Message())
				}
				return err == nil
			})
		case field.Message() == nil || !m.Has(field):
		case field.IsList():
			for list, j := m.Get(field).List(), 0; j < list.Len() && err == nil; j++ {
				err = adopt(list.Get(j).Message())
			}
		default:
			err = adopt(m.Get(field).Message())
		}
	}
	return err
}
