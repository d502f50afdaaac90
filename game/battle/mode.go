// Package battle is how a game writes the rules of a battle: a mode, the classes
// of its entities, and hooks that react to players, calls, timers and ticks.
//
// All that a battle knows lives in protobuf messages that the runtime holds: the
// mode's private state, which every hook is given, its entities and its timers.
// Keep nothing elsewhere, and take time and chance only from the [Battle]: a battle
// may go on in another process at any moment between two hooks.
//
// The hooks of one battle run one at a time and must not block. A reliable call is
// handled when it arrives; inputs, unreliable calls and chunks just before the next
// tick. A tick fires the due timers, runs [OnTick] and then checks the
// time limit. A client sees the state that was set before a reliable event, or newer
// state, ahead of that event.
//
// A panic ends that battle alone, as ENDING_FAULT, and is logged with its stack.
// Misuse, such as naming a player who is not in the roster or passing a limit,
// is such a panic. docs/battles.md lists the limits.
package battle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
)

const (
	defaultTickRate  = 20
	defaultRewind    = 300 * time.Millisecond
	defaultBandwidth = 64 << 10
)

// Config is the shape of a mode.
type Config struct {
	// Teams holds the size of each team: {1, 1} is a duel, and {1, 1, 1, 1} is
	// four players each for themselves.
	Teams []int
	// Classes lists every class that the mode uses.
	Classes Classes
	// TickRate is in ticks a second. Zero means 20.
	TickRate int
	// TimeLimit finishes the battle, ranked as [OnRank] says. Zero means none.
	// The setting modes.NAME.time_limit replaces it.
	TimeLimit time.Duration
	// Spectators is how many may watch a battle at once. Zero means none.
	Spectators int
	// Rewind limits how far back [Entity.Seen] and [Entity.Ago] read. Zero means 300 ms.
	Rewind time.Duration
	// Bandwidth is each client's budget for deltas, in bytes a second. Zero means 64 KiB.
	Bandwidth int
	// Backfill has the queue fill the free places of a battle that it began.
	// [Battle.SetBackfill] changes that as the battle runs.
	Backfill bool
	// Pinned keeps a battle on the worker where it began, for a mode that holds something
	// outside its messages. It neither moves nor keeps checkpoints.
	Pinned bool
}

// Define makes a mode to pass to muster.Main. S, its private state, is inferred
// from the hooks. An invalid mode stops the program at start, with the reason.
func Define[S proto.Message](name string, c Config, hooks ...Hook[S]) actor.Part {
	mode := &sim.Mode{
		Name:       name,
		Teams:      slices.Clone(c.Teams),
		TickRate:   cmp.Or(c.TickRate, defaultTickRate),
		TimeLimit:  c.TimeLimit,
		Spectators: c.Spectators,
		Rewind:     cmp.Or(c.Rewind, defaultRewind),
		Bandwidth:  cmp.Or(c.Bandwidth, defaultBandwidth),
		Backfill:   c.Backfill,
		Pinned:     c.Pinned,
		State:      spec.TypeOf[S](),
		Timers:     map[protoreflect.FullName]func(*sim.Battle, proto.Message){},
		Calls:      map[protoreflect.FullName]sim.Call{},
		Validators: map[protoreflect.FullName]func(*sim.Battle, string, proto.Message) error{},
		Arrivals:   map[protoreflect.FullName]func(*sim.Battle, string, proto.Message){},
	}
	for _, class := range c.Classes {
		var def *replica.Class
		if class != nil {
			def = class.definition()
		}
		mode.Classes = append(mode.Classes, def)
	}

	var errs []error
	if mode.State == nil {
		errs = append(errs, errors.New("the state must be a pointer to a generated message"))
	}
	binder := spec.Binder[*sim.Mode]{Target: mode}
	for _, h := range hooks {
		binder.Bind(h.hook)
	}
	errs = append(errs, binder.Faults...)

	label := fmt.Sprintf("mode %q", name)
	if err := errors.Join(append(errs, mode.Validate())...); err != nil {
		return spec.Provide(label, err)
	}
	return spec.Provide(label, mode)
}
