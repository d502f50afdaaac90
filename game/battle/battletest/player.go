package battletest

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Player is a fake client on a network that loses nothing.
type Player struct {
	ID   battle.PlayerID
	Team int
	// Lag is how far in the past its calls say that it is looking.
	Lag time.Duration

	battle   *Battle
	classes  []string
	mirror   *replica.Mirror
	input    uint32
	entities map[uint32]Entity[proto.Message]
	events   []proto.Message
	received []proto.Message
	checked  int // how many of the events CheckRestore has seen
	chunks   []battle.Chunk
	response *musterv1.Response
	closed   error
}

// Join brings the player into the battle, or returns the refusal.
func (p *Player) Join() error {
	p.battle.t.Helper()
	if err := p.battle.sim.Join(string(p.ID)); err != nil {
		return err
	}
	p.battle.hurry()
	return nil
}

// Leave takes the player out for good.
func (p *Player) Leave() {
	p.battle.t.Helper()
	p.battle.sim.Leave(string(p.ID))
	p.battle.hurry()
}

// Closed is why the battle has closed the player's link, or nil.
func (p *Player) Closed() error { return p.closed }

// Call sends m to an entity, or with 0 to the battle, and returns the refusal.
// Every player then sees what the call changed.
func (p *Player) Call(entity uint32, m proto.Message) error {
	p.battle.t.Helper()
	p.battle.sim.Call(string(p.ID), &musterv1.Request{Id: 1, Entity: entity, Message: p.pack(m), SeenTick: p.seenTick()})
	err := p.verdict()
	if p.response == nil && err == nil {
		p.battle.t.Fatalf("%s made a call but is not in the battle", p.ID)
	}
	return err
}

// Input is [Player.Call] for a numbered input.
func (p *Player) Input(entity uint32, m proto.Message) error {
	p.battle.t.Helper()
	report := &musterv1.Report{Calls: []*musterv1.Call{{Input: p.input + 1, Entity: entity, Message: p.pack(m), SeenTick: p.seenTick()}}}
	p.battle.sim.Report(string(p.ID), report)
	err := p.verdict()
	if p.input != report.GetCalls()[0].GetInput() && err == nil {
		p.battle.t.Fatalf("%s made an input but is not in the battle, or has made %d calls in this tick", p.ID, sim.MaxCalls)
	}
	return err
}

// SendChunk sends on a custom channel.
func (p *Player) SendChunk(c battle.Chunk) {
	p.battle.t.Helper()
	p.battle.sim.Chunk(string(p.ID), &musterv1.Chunk{Channel: uint32(c.Channel), Data: c.Data, Unreliable: c.Unreliable})
	p.battle.hurry()
}

// Chunks returns what p has been sent on custom channels so far, in order.
func (p *Player) Chunks() []battle.Chunk { return p.chunks }

// Received returns every event and every state of an entity that p has been sent so far, in order.
// A test of secrets can search them all, and so also covers the fields that are added later.
func (p *Player) Received() []proto.Message { return p.received }

// Arrive completes the trip on which the mode has sent p, into a battle of the
// test's choice, and returns p there. If that battle refuses, p stays. The ids of
// the two battles' players must differ, or p takes its namesake's place.
func (p *Player) Arrive(to *Battle) (*Player, error) {
	p.battle.t.Helper()
	invite := p.departure().Invite
	if err := to.sim.Invite(invite); err != nil {
		p.battle.sim.TripEnded(invite.GetTrip(), musterv1.Public(err))
		p.battle.hurry()
		return nil, err
	}
	p.battle.sim.Placed(invite.GetTrip(), &musterv1.Assigned{BattleId: to.sim.ID()})
	there := to.byID[string(p.ID)]
	if there == nil {
		there = &Player{ID: p.ID, battle: to}
		to.byID[string(p.ID)], to.Players = there, append(to.Players, there)
	}
	if err := there.Join(); err != nil {
		return nil, err
	}
	there.Team = int(to.sim.Participant(string(p.ID)).GetTeam())
	p.battle.sim.TripEnded(invite.GetTrip(), nil)
	p.battle.hurry()
	return there, nil
}

// FailTravel ends p's trip as if its client could not reach the other battle.
func (p *Player) FailTravel() {
	p.battle.t.Helper()
	p.battle.sim.TripEnded(p.departure().Invite.GetTrip(), musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the client did not reach the other battle"))
	p.battle.hurry()
}

func (p *Player) departure() sim.Departure {
	b := p.battle
	b.t.Helper()
	i := slices.IndexFunc(b.leaving, func(d sim.Departure) bool { return d.Invite.GetTrip().GetPlayerId() == string(p.ID) })
	if i < 0 {
		b.t.Fatalf("%s is not travelling", p.ID)
	}
	d := b.leaving[i]
	b.leaving = slices.Delete(b.leaving, i, i+1)
	return d
}

func (b *Battle) hurry() {
	b.t.Helper()
	b.sim.Hurry()
	b.deliver()
}

func (p *Player) pack(m proto.Message) *anypb.Any {
	p.battle.t.Helper()
	packed, err := musterv1.Pack(m)
	if err != nil {
		p.battle.t.Fatal(err)
	}
	return packed
}

func (p *Player) seenTick() uint32 {
	if p.Lag == 0 {
		return 0
	}
	return uint32(max(1, (p.battle.Elapsed()-p.Lag).Seconds()*float64(p.battle.sim.Mode().TickRate)+0.5))
}

func (p *Player) verdict() error {
	p.battle.t.Helper()
	p.response = nil
	p.battle.hurry()
	if refusal := p.response.GetError(); refusal != nil {
		return refusal
	}
	return p.closed
}

func (p *Player) receive(f *musterv1.Frame, reliable bool) {
	switch body := f.GetBody().(type) {
	case *musterv1.Frame_Delta:
		p.apply(proto.CloneOf(body.Delta), reliable)
	case *musterv1.Frame_Event:
		m := p.unpack(body.Event)
		p.events, p.received = append(p.events, m), append(p.received, m)
		if joined, ok := m.(*musterv1.Joined); ok {
			p.classes, p.input, p.closed = joined.GetClasses(), joined.GetInput(), nil
			p.mirror, p.entities = replica.NewMirror(len(p.classes)), map[uint32]Entity[proto.Message]{}
		}
	case *musterv1.Frame_Response:
		p.response = body.Response
	case *musterv1.Frame_Chunk:
		p.chunks = append(p.chunks, battle.Chunk{Channel: int(body.Chunk.GetChannel()), Data: body.Chunk.GetData(), Unreliable: !reliable})
	case *musterv1.Frame_Close:
		p.closed = body.Close
	}
}

func (p *Player) apply(d *musterv1.Delta, reliable bool) {
	changes, err := p.mirror.Apply(d, reliable)
	if err != nil {
		p.battle.t.Fatalf("%s: %v", p.ID, err)
	}
	for _, c := range changes {
		if c.Kind == replica.Removed {
			delete(p.entities, c.ID)
			continue
		}
		p.entities[c.ID] = Entity[proto.Message]{c.ID, battle.PlayerID(c.Owner), p.unpack(&anypb.Any{TypeUrl: p.classes[c.Class], Value: c.State})}
		p.received = append(p.received, p.entities[c.ID].State)
	}
	for _, event := range d.GetEvents() {
		m := p.unpack(event)
		p.events, p.received = append(p.events, m), append(p.received, m)
	}
	p.input = d.GetInput()
}

func (p *Player) unpack(packed *anypb.Any) proto.Message {
	m, err := packed.UnmarshalNew()
	if err != nil {
		p.battle.t.Fatalf("%s cannot decode a frame: %v", p.ID, err)
	}
	return m
}

// Entity is a player's copy of an entity.
type Entity[T proto.Message] struct {
	ID    uint32
	Owner battle.PlayerID
	State T
}

// Entities returns the entities of one class that p sees, oldest first.
func Entities[T proto.Message](p *Player) []Entity[T] {
	var found []Entity[T]
	for _, id := range slices.Sorted(maps.Keys(p.entities)) {
		if state, ok := p.entities[id].State.(T); ok {
			found = append(found, Entity[T]{id, p.entities[id].Owner, state})
		}
	}
	return found
}

// Own returns p's oldest entity of one class. The test fails if p has none.
func Own[T proto.Message](p *Player) Entity[T] {
	p.battle.t.Helper()
	for _, e := range Entities[T](p) {
		if e.Owner == p.ID {
			return e
		}
	}
	var none Entity[T]
	p.battle.t.Fatalf("%s owns no %T", p.ID, none.State)
	return none
}

// Events returns the events of one type that p has been sent so far, in order.
func Events[T proto.Message](p *Player) []T {
	var found []T
	for _, m := range p.events {
		if event, ok := m.(T); ok {
			found = append(found, event)
		}
	}
	return found
}
