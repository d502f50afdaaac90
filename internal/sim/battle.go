// Package sim is the state machine of one battle. Joins, calls and ticks go in;
// frames and at last a result come out. It has no I/O, goroutine or clock, and
// the same seed and inputs give the same battle. A Battle is not safe for
// concurrent use.
//
// The host drives a battle with the methods in this file, Call and Flush. The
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

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Params describes one battle of a mode.
type Params struct {
	ID string
	// Roster is only read. It may leave places, or whole teams, empty.
	Roster []*musterv1.Participant
	Seed   uint64
	// TimeLimit replaces the mode's unless it is zero.
	TimeLimit time.Duration
	// Log may be nil.
	Log *slog.Logger
}

// Battle is a running or ended battle.
type Battle struct {
	mode   *Mode
	id     string
	log    *slog.Logger
	limit  time.Duration
	roster []*musterv1.Participant

	// All that a battle knows between two inputs is in this group.
	tick    uint32
	state   proto.Message
	world   replica.World
	timers  timers
	source  rand.PCG
	players []*player // in roster order
	result  *musterv1.Result

	rand     *rand.Rand // has no state but source
	byID     map[string]*player
	finished *Ranking // set by Finish, until the hook returns
	events   int      // since the last tick began
	due      bool     // Flush has work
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
	calls    int // since the last tick
	outbox   outbox
}

// New starts a battle of a valid mode and runs OnStart.
func New(mode *Mode, p Params) *Battle {
	b := &Battle{
		mode:   mode,
		id:     p.ID,
		log:    cmp.Or(p.Log, slog.Default()),
		limit:  cmp.Or(p.TimeLimit, mode.TimeLimit),
		roster: p.Roster,
		state:  mode.State.New().Interface(),
		byID:   make(map[string]*player, len(p.Roster)),
	}
	// Two odd multiples, so that neighbouring seeds share no half of the state.
	b.source.Seed(p.Seed*0x9e3779b97f4a7c15, ^p.Seed*0xbf58476d1ce4e5b9)
	b.rand = rand.New(&b.source)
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
// for a player who has left, and once the battle has ended.
func (b *Battle) Join(id string) error {
	p := b.byID[id]
	switch {
	case p == nil:
		return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "you are not in this battle")
	case b.result != nil:
		return errOver()
	case p.presence == gone:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you have left this battle; queue for another")
	}
	first := p.presence == expected
	p.presence = present
	p.outbox = outbox{view: replica.NewView(id), greeting: &musterv1.Joined{
		BattleId: b.id, Mode: b.mode.Name, PlayerId: id, Roster: b.roster,
		TickRate: uint32(b.mode.TickRate),
	}}
	b.due = true
	if first && b.mode.OnJoin != nil {
		b.run(func() { b.mode.OnJoin(b, id) })
	}
	return nil
}

// Leave says that the player is gone for good, so it is not for a link that a
// newer one replaced. It does nothing unless the player is present.
func (b *Battle) Leave(id string) {
	p := b.byID[id]
	if p == nil || p.presence != present {
		return
	}
	p.presence, p.outbox = gone, outbox{}
	if b.mode.OnLeave != nil {
		b.run(func() { b.mode.OnLeave(b, id) })
	}
	// Before the first tick, those still expected may yet come.
	if !b.anyone(present) && (b.tick > 0 || !b.anyone(expected)) {
		b.Abort(musterv1.Ending_ENDING_ABANDONED)
	}
}

// Tick advances the battle by one step. With nobody present it ends the battle
// as abandoned.
func (b *Battle) Tick() {
	if !b.anyone(present) {
		b.Abort(musterv1.Ending_ENDING_ABANDONED)
	}
	if b.result != nil {
		return
	}
	b.tick++
	b.events, b.due = 0, true
	for _, p := range b.players {
		p.calls = 0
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
		case !b.anyone(present) && !b.anyone(gone):
			b.end(ending, nil)
		case b.mode.OnRank != nil:
			b.end(ending, b.checked(b.mode.OnRank(b)))
		default:
			b.end(ending, b.RankByScore())
		}
	})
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
	for _, p := range b.players {
		p.outbox.view = nil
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
