// Package sim is the state machine of one battle. Joins, calls and ticks go in;
// frames and at last a result come out. It has no I/O, goroutine or clock, and
// the same seed and inputs give the same battle. A Battle is not safe for
// concurrent use.
//
// The host drives a battle with the methods in this file, Call, Report, Chunk,
// Flush and those of travel.go, places.go and save.go that say so. The
// mode's hooks use the rest, through package game/battle; those methods panic
// when misused.
//
// A call is handled at once. A tick fires the due timers, runs OnTick and then
// checks the time limit. A panic in a hook ends the battle as ENDING_FAULT and
// never reaches the host. No hook runs after the end. Any method that the host
// calls may end the battle, Flush included, so it asks for Result after Flush.
package sim

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Params describes one battle of a mode.
type Params struct {
	ID string
	// Roster is only read. It may leave places, or whole teams, empty.
	Roster []*musterv1.Participant
	// Shared is what the match agreed on, and is only read.
	Shared map[string]string
	Seed   uint64
	// TimeLimit replaces the mode's unless it is zero.
	TimeLimit time.Duration
	// Data is the game data, and Offer how clients get their part. Both may be nil.
	Data  *bundle.Data
	Offer *musterv1.Content
	// Log may be nil.
	Log *slog.Logger
	// Connection describes a player's link. It may be nil.
	Connection func(player string) link.Stats
	// Loadout returns what a player has brought, which the host keeps. It may be nil.
	Loadout func(player string) *anypb.Any
}

// Battle is a running or ended battle.
type Battle struct {
	mode  *Mode
	id    string
	log   *slog.Logger
	limit time.Duration
	links func(player string) link.Stats
	gear  func(player string) *anypb.Any
	data  *bundle.Data
	offer *musterv1.Content

	// All that a battle knows between two inputs is in this group, which Save encodes.
	tick     uint32
	state    proto.Message
	world    *replica.World
	timers   timers
	source   rand.PCG
	roster   []*musterv1.Participant
	players  []*player // in roster order
	guests   []*guest
	visited  bool
	trips    uint64 // counts those that began here
	result   *musterv1.Result
	shared   map[string]string
	backfill backfill
	restores uint32

	rand     *rand.Rand // has no state but source
	byID     map[string]*player
	viewers  []*player // those present, and the spectators
	finished *Ranking  // set by Finish, until the hook returns
	lag      uint32    // in ticks, of the call being handled
	events   int       // since the last tick began
	due      bool      // Flush has work
	ticked   bool      // since the last Flush
	hurried  bool
	leaving  []Departure
	stats    Stats
	lent     deltaFrame // each unreliable one in turn
}

type presence int

const (
	expected presence = iota
	present
	gone
)

type player struct {
	*musterv1.Participant
	presence presence
	score    int32
	input    uint32 // the number of the last one handled
	// trip is set while the player is on its way out; cameBy if it travelled here.
	trip   *trip
	cameBy *nodev1.Trip
	match  string // the one that brought it into the running battle

	spectator bool
	calls     int // since the last tick
	outbox    outbox
}

func newBattle(mode *Mode, p Params) *Battle {
	b := &Battle{
		mode:   mode,
		id:     p.ID,
		log:    cmp.Or(p.Log, slog.Default()),
		limit:  cmp.Or(p.TimeLimit, mode.TimeLimit),
		links:  p.Connection,
		gear:   p.Loadout,
		data:   p.Data,
		offer:  p.Offer,
		roster: p.Roster,
		shared: p.Shared,
		stats:  Stats{Sent: map[protoreflect.FullName]*replica.Traffic{}, Received: map[protoreflect.FullName]*replica.Traffic{}},
		state:  mode.State.New().Interface(),
		byID:   make(map[string]*player, len(p.Roster)),
	}
	b.world, b.rand = replica.NewWorld(mode.Classes, b.ticksIn(mode.Rewind), b), rand.New(&b.source)
	return b
}

// Content is the version of the game data that the battle began with.
func (b *Battle) Content() *bundle.Data { return b.data }

// New starts a battle of a valid mode and runs OnStart.
func New(mode *Mode, p Params) *Battle {
	b := newBattle(mode, p)
	// Two odd multiples, so that neighbouring seeds share no half of the state.
	b.source.Seed(p.Seed*0x9e3779b97f4a7c15, ^p.Seed*0xbf58476d1ce4e5b9)
	// Only a queue gives ratings. What a room or a trip began is not open to strangers.
	b.SetBackfill(mode.Backfill && slices.ContainsFunc(p.Roster, func(who *musterv1.Participant) bool { return who.GetRating() != nil }))
	b.run(func() {
		for _, who := range p.Roster {
			id := who.GetPlayerId()
			if id == "" || b.byID[id] != nil || int(who.GetTeam()) >= len(mode.Teams) {
				panic(fmt.Sprintf("the roster's player %q in team %d is unnamed, repeated or in no team of the mode", id, who.GetTeam()))
			}
			b.byID[id] = &player{Participant: who}
			b.players = append(b.players, b.byID[id])
		}
		if mode.OnStart != nil {
			mode.OnStart(b)
		}
	})
	return b
}

// Join says that a link of the player has arrived. The next Flush gives it
// Joined and the full state. A second link replaces the first, whose unsent
// frames are dropped; OnJoin runs only for the first. Join fails for a stranger,
// for a player who has left or lost its place, and once the battle has ended.
func (b *Battle) Join(id string) error {
	if b.result != nil && (b.byID[id] != nil || b.guest(id) != nil) {
		return errOver()
	}
	if err := b.refusal(id); err != nil {
		return err
	}
	arrival := b.admitGuest(id)
	p := b.byID[id]
	first := p.presence == expected
	b.backfill.changed = b.backfill.changed || first
	b.greet(p)
	if first && b.mode.OnJoin != nil {
		b.run(func() { b.mode.OnJoin(b, id) })
	}
	if arrival != nil {
		b.run(func() { b.mode.Arrivals[proto.MessageName(arrival)](b, id, arrival) })
	}
	return nil
}

// CanWatch says why this player cannot watch, if that is so.
func (b *Battle) CanWatch(id string) error {
	switch {
	case b.result != nil:
		return errOver()
	case b.mode.Spectators == 0:
		return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "mode %s allows no spectators", b.mode.Name)
	case b.byID[id] != nil && b.byID[id].presence != gone:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you play in this battle, so you cannot watch it")
	case b.Spectators() >= b.mode.Spectators:
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "the battle has its %d spectators; try again later", b.mode.Spectators)
	}
	return nil
}

// Watch is Join for a spectator, whose id is no player's. No hook runs.
func (b *Battle) Watch(id string) error {
	p := b.viewer(id)
	if p == nil || b.result != nil {
		if err := b.CanWatch(id); err != nil {
			return err
		}
		p = &player{Participant: &musterv1.Participant{PlayerId: id}, spectator: true}
	}
	b.greet(p)
	return nil
}

// Spectators counts those who watch.
func (b *Battle) Spectators() (count int) {
	for _, p := range b.viewers {
		if p.spectator {
			count++
		}
	}
	return count
}

// viewer returns the player or spectator of this id if it is present, or nil.
func (b *Battle) viewer(id string) *player {
	if p := b.byID[id]; p != nil && p.presence == present {
		return p
	}
	for _, p := range b.viewers {
		if p.GetPlayerId() == id && p.presence == present {
			return p
		}
	}
	return nil
}

// Leave says that the player or spectator is gone for good, so it is not for a
// link that a newer one replaced. It does nothing unless it is present.
func (b *Battle) Leave(id string) {
	if p := b.viewer(id); p != nil {
		b.dismiss(p, nil)
	}
}

// dismiss takes p out. With a reason, the next Flush closes its link.
func (b *Battle) dismiss(p *player, reason *musterv1.Error) {
	p.presence, p.trip, p.outbox, b.due = gone, nil, outbox{farewell: reason}, true
	if reason == nil {
		b.viewers = slices.DeleteFunc(b.viewers, func(other *player) bool { return other == p })
	}
	if p.spectator {
		return
	}
	b.backfill.changed = true
	if b.mode.OnLeave != nil {
		b.run(func() { b.mode.OnLeave(b, p.GetPlayerId()) })
	}
	// Before the first tick, those still expected may yet come.
	if !b.mode.Remote && !b.anyone(present) && (b.tick > 0 || !b.anyone(expected)) {
		b.Abort(musterv1.Ending_ENDING_ABANDONED)
	}
}

// Awaited reports whether someone of the roster has yet to come.
func (b *Battle) Awaited() bool { return b.anyone(expected) }

// Invited reports whether a place is kept for someone who is not in the roster yet.
func (b *Battle) Invited() bool { return len(b.guests) > 0 }

// Visited reports whether any player has come.
func (b *Battle) Visited() bool { return b.visited }

// Tick advances the battle by one step. With nobody present it ends the battle
// as abandoned.
func (b *Battle) Tick() {
	if !b.mode.Remote && !b.anyone(present) {
		b.Abort(musterv1.Ending_ENDING_ABANDONED)
	}
	if b.result != nil {
		return
	}
	b.tick++
	b.freePlaces()
	b.events, b.due, b.ticked = 0, true, true
	for _, p := range b.viewers {
		p.calls = 0
	}
	if b.tick == 1 && b.mode.OnBegin != nil {
		b.run(func() { b.mode.OnBegin(b) })
	}
	for b.result == nil {
		m, ok := b.timers.pop(uint64(b.tick))
		if !ok {
			break
		}
		b.run(func() { b.mode.Timers[proto.MessageName(m)](b, m) })
	}
	if b.mode.OnTick != nil {
		b.run(func() { b.mode.OnTick(b) })
	}
	if b.limit > 0 && b.Elapsed() >= b.limit {
		b.Abort(musterv1.Ending_ENDING_FINISHED)
	}
}

// Abort ends the battle now, ranked by the mode's OnRank or else by score. A
// battle that nobody joined has no winner.
func (b *Battle) Abort(ending musterv1.Ending) {
	b.run(func() {
		switch {
		case !b.visited:
			b.end(ending, nil)
		case b.mode.OnRank != nil:
			b.end(ending, b.checked(b.mode.OnRank(b)))
		default:
			b.end(ending, b.RankByScore())
		}
	})
}

// Conclude ends the battle now, with this ranking.
func (b *Battle) Conclude(ending musterv1.Ending, r Ranking) {
	b.run(func() { b.end(ending, b.checked(r)) })
}

// Result is nil until the battle has ended. Its ended_unix_ms is unset.
func (b *Battle) Result() *musterv1.Result { return b.result }

// Audit reports an entity that was written without Edit. It is slow.
func (b *Battle) Audit() error { return b.world.Audit() }

// run calls the mode's code, unless the battle has ended.
func (b *Battle) run(hook func()) {
	if b.result != nil {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			b.fault(cause, "stack", string(debug.Stack()))
		}
	}()
	hook()
	if b.finished != nil && b.result == nil {
		b.end(musterv1.Ending_ENDING_FINISHED, *b.finished)
	}
}

// fault ends the battle. Its entities may be half changed, so clients get no
// more of them, nor the events that rest on them.
func (b *Battle) fault(cause any, attrs ...any) {
	b.log.Error("battle failed", append([]any{"battle", b.id, "mode", b.mode.Name, "tick", b.tick, "cause", fmt.Sprint(cause)}, attrs...)...)
	for _, p := range b.viewers {
		p.outbox.view, p.outbox.events = nil, nil
		p.outbox.frames = slices.DeleteFunc(p.outbox.frames, func(f *musterv1.Frame) bool { return f.GetEvent() != nil })
	}
	if b.result == nil {
		b.end(musterv1.Ending_ENDING_FAULT, b.RankByScore())
	}
}

func (b *Battle) anyone(is presence) bool {
	return slices.ContainsFunc(b.players, func(p *player) bool { return p.presence == is })
}

func errOver() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over")
}
