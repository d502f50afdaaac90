// Package battletest steps a battle tick by tick with fake players, with no
// network or clock. A player sees only what its client would have been sent.
//
// The test fails at once if a hook panics, or writes an entity without Edit.
package battletest

import (
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Options describes a battle. The zero value fills every place.
type Options struct {
	// Seed starts the battle's random source.
	Seed uint64
	// TimeLimit replaces the mode's, as modes.NAME.time_limit does.
	TimeLimit time.Duration
	// Teams replaces the number of players in each team.
	Teams []int
}

// Battle is a battle under test.
type Battle struct {
	// Players is the roster, team by team. Their ids are "p1", "p2" and so on.
	Players []*Player

	t    testing.TB
	sim  *sim.Battle
	byID map[string]*Player
	log  strings.Builder
}

// Start is [New], after which every player joins and one tick passes, so that
// calls are accepted.
func Start(t testing.TB, game spec.Part, mode string, o Options) *Battle {
	t.Helper()
	b := New(t, game, mode, o)
	for _, p := range b.Players {
		if err := p.Join(); err != nil {
			t.Fatalf("%s cannot join: %v", p.ID, err)
		}
	}
	b.Tick()
	return b
}

// New makes a battle of the game's mode with this name. Nobody has joined it.
func New(t testing.TB, game spec.Part, mode string, o Options) *Battle {
	t.Helper()
	assembled, err := spec.Assemble(game)
	if err != nil {
		t.Fatal(err)
	}
	modes := spec.All[*sim.Mode](assembled)
	i := slices.IndexFunc(modes, func(m *sim.Mode) bool { return m.Name == mode })
	if i < 0 {
		t.Fatalf("the game has no mode %q", mode)
	}
	if o.Teams == nil {
		o.Teams = modes[i].Teams
	}

	b := &Battle{t: t, byID: map[string]*Player{}}
	var roster []*musterv1.Participant
	for team, size := range o.Teams {
		for range size {
			id := "p" + strconv.Itoa(len(roster)+1)
			roster = append(roster, &musterv1.Participant{PlayerId: id, Name: id, Team: uint32(team)})
			b.byID[id] = &Player{ID: battle.PlayerID(id), Team: team, battle: b}
			b.Players = append(b.Players, b.byID[id])
		}
	}
	log := slog.New(slog.NewTextHandler(&b.log, nil))
	b.sim = sim.New(modes[i], sim.Params{ID: "test", Roster: roster, Seed: o.Seed, TimeLimit: o.TimeLimit, Log: log})
	b.deliver()
	return b
}

// Tick advances the battle by one tick, unless it has ended.
func (b *Battle) Tick() {
	b.t.Helper()
	b.sim.Tick()
	b.deliver()
}

// Run ticks until d of game time has passed or the battle has ended.
func (b *Battle) Run(d time.Duration) {
	b.t.Helper()
	for end := b.Elapsed() + d; b.Elapsed() < end && b.Result() == nil; {
		b.Tick()
	}
}

// Elapsed is the game time so far.
func (b *Battle) Elapsed() time.Duration { return b.sim.Elapsed() }

// Result is nil until the battle has ended.
func (b *Battle) Result() *musterv1.Result { return b.sim.Result() }

// deliver hands the players what is queued, and checks the mode's conduct.
func (b *Battle) deliver() {
	b.t.Helper()
	b.sim.Flush(func(id string, f *musterv1.Frame) { b.byID[id].receive(f) })
	if b.log.Len() > 0 {
		b.t.Log(strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(b.log.String()))
		b.log.Reset()
	}
	if b.Result().GetEnding() == musterv1.Ending_ENDING_FAULT {
		b.t.Fatal("the battle failed; its log says why")
	}
	if err := b.sim.Audit(); err != nil {
		b.t.Fatal(err)
	}
}

// Player is a fake client.
type Player struct {
	ID   battle.PlayerID
	Team int

	battle   *Battle
	entities map[uint32]Entity[proto.Message]
	events   []proto.Message
	response *musterv1.Response
}

// Join brings the player into the battle, or returns the refusal.
func (p *Player) Join() error {
	p.battle.t.Helper()
	if err := p.battle.sim.Join(string(p.ID)); err != nil {
		return err
	}
	p.entities = map[uint32]Entity[proto.Message]{}
	p.battle.deliver()
	return nil
}

// Leave takes the player out for good.
func (p *Player) Leave() {
	p.battle.t.Helper()
	p.battle.sim.Leave(string(p.ID))
	p.battle.deliver()
}

// Call sends m to an entity, or with 0 to the battle, and returns the refusal.
// Every player then sees what the call changed.
func (p *Player) Call(entity uint32, m proto.Message) error {
	t := p.battle.t
	t.Helper()
	packed, err := musterv1.Pack(m)
	if err != nil {
		t.Fatal(err)
	}
	p.response = nil
	p.battle.sim.Call(string(p.ID), &musterv1.Request{Id: 1, Entity: entity, Message: packed})
	p.battle.deliver()
	if p.response == nil {
		t.Fatalf("%s made a call but is not in the battle", p.ID)
	}
	if refusal := p.response.GetError(); refusal != nil {
		return refusal
	}
	return nil
}

func (p *Player) receive(f *musterv1.Frame) {
	must := func(m proto.Message, err error) proto.Message {
		if err != nil {
			p.battle.t.Fatalf("%s cannot decode a frame: %v", p.ID, err)
		}
		return m
	}
	for _, e := range f.GetDelta().GetEntities() {
		p.entities[e.GetId()] = Entity[proto.Message]{e.GetId(), battle.PlayerID(e.GetOwner()), must(e.GetState().UnmarshalNew())}
	}
	for _, id := range f.GetDelta().GetRemoved() {
		delete(p.entities, id)
	}
	if f.GetEvent() != nil {
		p.events = append(p.events, must(f.GetEvent().UnmarshalNew()))
	}
	if f.GetResponse() != nil {
		p.response = f.GetResponse()
	}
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
