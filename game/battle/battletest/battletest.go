// Package battletest steps a battle tick by tick with fake players, with no
// network or clock. A player sees only what its client would have been sent.
//
// The test fails at once if a hook panics, or writes an entity without Edit.
package battletest

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const defaultRating = 1500

// Options describes a battle. The zero value fills every place.
type Options struct {
	// Seed starts the battle's random source.
	Seed uint64
	// TimeLimit replaces the mode's, as modes.NAME.time_limit does.
	TimeLimit time.Duration
	// Teams replaces the number of players in each team.
	Teams []int
	// ID is the battle's id; "test" by default.
	ID string
	// Shared is what the match agreed on.
	Shared map[string]string
	// Content replaces the game's own data.
	Content *content.Data
	// Roles and Ratings are by player id, also for those whom [Battle.Fill] brings. A rating
	// that is left out is 1500.
	Roles   map[battle.PlayerID]string
	Ratings map[battle.PlayerID]float64
	// Loadouts are what the players bring, by their ids.
	Loadouts map[battle.PlayerID]proto.Message

	afterTick func(*Battle)
}

// Battle is a battle under test.
type Battle struct {
	// Players is the roster, team by team. Their ids are "p1", "p2" and so on.
	Players []*Player

	t       testing.TB
	options Options
	params  sim.Params
	vacancy *nodev1.Vacancy // the last
	sim     *sim.Battle
	byID    map[string]*Player
	log     strings.Builder
	// leaving holds the trips that Arrive and FailTravel have yet to end.
	leaving []sim.Departure
}

// Start is [New], after which every player joins and one tick passes, so that
// calls are accepted.
func Start(t testing.TB, game actor.Part, mode string, o Options) *Battle {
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
func New(t testing.TB, game actor.Part, mode string, o Options) *Battle {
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

	for _, defined := range spec.All[bundle.Definition](assembled) {
		if o.Content == nil {
			o.Content, err = bundle.Open(defined.Packed)
		}
	}
	for _, check := range spec.All[bundle.Check](assembled) {
		err = errors.Join(err, check(o.Content))
	}
	if err != nil {
		t.Fatalf("the game's data: %v", err)
	}

	b := &Battle{t: t, options: o, byID: map[string]*Player{}}
	var roster []*musterv1.Participant
	for team, size := range o.Teams {
		for range size {
			who := b.next(team)
			roster = append(roster, who)
			b.add(who)
		}
	}
	log := slog.New(slog.NewTextHandler(&b.log, nil))
	b.params = sim.Params{ID: cmp.Or(o.ID, "test"), Roster: roster, Shared: o.Shared, Seed: o.Seed, TimeLimit: o.TimeLimit, Data: o.Content, Log: log, Loadout: b.loadout}
	b.sim = sim.New(modes[i], b.params)
	b.deliver()
	return b
}

// next describes one more player.
func (b *Battle) next(team int) *musterv1.Participant {
	id := "p" + strconv.Itoa(len(b.Players)+1)
	mean, rated := b.options.Ratings[battle.PlayerID(id)]
	if !rated {
		mean = defaultRating
	}
	return &musterv1.Participant{PlayerId: id, Name: id, Team: uint32(team), Role: b.options.Roles[battle.PlayerID(id)], Rating: &musterv1.Rating{Mean: mean}}
}

func (b *Battle) add(who *musterv1.Participant) *Player {
	p := &Player{ID: battle.PlayerID(who.GetPlayerId()), Team: int(who.GetTeam()), battle: b}
	b.byID[who.GetPlayerId()], b.Players = p, append(b.Players, p)
	return p
}

// Vacant reports whether the battle is asking its queue for more players.
func (b *Battle) Vacant() bool { return b.vacancy != nil && !b.vacancy.GetClosed() }

// Fill gives a free place in a team to a new player, as the queue does, or returns the
// refusal. The player has yet to [Player.Join].
func (b *Battle) Fill(team int) (*Player, error) {
	b.t.Helper()
	who := b.next(team)
	if err := b.sim.Fill(who.GetPlayerId(), []*musterv1.Participant{who}); err != nil {
		return nil, err
	}
	p := b.add(who)
	b.deliver()
	return p, nil
}

// Tick advances the battle by one tick, unless it has ended.
func (b *Battle) Tick() {
	b.t.Helper()
	b.sim.Tick()
	b.deliver()
	if b.options.afterTick != nil {
		b.options.afterTick(b)
	}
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
	b.leaving = append(b.leaving, b.sim.Departures()...)
	b.sim.Flush(func(id string, f *musterv1.Frame, reliable bool) { b.byID[id].receive(f, reliable) })
	b.vacancy = cmp.Or(b.sim.Vacancy(), b.vacancy)
	for id, p := range b.byID {
		if p.mirror != nil {
			b.sim.Report(id, p.mirror.Report())
		}
	}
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

// Watch adds a spectator, or returns the refusal.
func (b *Battle) Watch() (*Player, error) {
	b.t.Helper()
	p := &Player{ID: battle.PlayerID("spectator" + strconv.Itoa(len(b.byID))), Team: -1, battle: b}
	if err := b.sim.Watch(string(p.ID)); err != nil {
		return nil, err
	}
	b.byID[string(p.ID)] = p
	b.deliver()
	return p, nil
}

func (b *Battle) loadout(id string) *anypb.Any {
	if m := b.options.Loadouts[battle.PlayerID(id)]; m != nil {
		return b.byID[id].pack(m)
	}
	return nil
}
