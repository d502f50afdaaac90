package sim

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Limits of a mode, checked by Validate.
const (
	MaxPlayers  = 256
	MaxTickRate = 120
	// MaxSpectators limits Mode.Spectators.
	MaxSpectators = 256
	MaxRewind     = 2 * time.Second
	// MinBandwidth and MaxBandwidth are in bytes a second.
	MinBandwidth = 1 << 10
	MaxBandwidth = 256 << 10
)

// Limits of a battle. A mode that passes one ends its battle as a fault.
const (
	MaxEntities = 10_000
	MaxTimers   = 10_000
	// MaxEvents counts the events sent since the last tick began.
	MaxEvents     = 4096
	MaxEventBytes = 48 << 10
	// MaxTravelBytes limits the state that a player takes into another battle.
	MaxTravelBytes = 64 << 10
)

// Limits of a player's calls. A call past one is refused.
const (
	// MaxCalls counts one player's calls between two ticks.
	MaxCalls     = 64
	MaxCallDepth = 32
)

// Mode is the rules of a battle. It is immutable once it has been validated.
type Mode struct {
	Name string
	// Teams holds the size of each team.
	Teams    []int
	TickRate int
	// TimeLimit is zero for none.
	TimeLimit time.Duration
	Classes   []*replica.Class
	// Spectators is how many may watch at once.
	Spectators int
	// Rewind is how far back a handler can read entities.
	Rewind time.Duration
	// Bandwidth is each client's budget for deltas, in bytes a second.
	Bandwidth int
	// Backfill says that a matched battle wants its free places filled from the start.
	Backfill bool
	// Pinned keeps a battle on its worker, without checkpoints.
	Pinned bool
	// Remote says that a dedicated server plays the battle, and only its places are kept
	// here. It then ends by Conclude, and not for lack of players.
	Remote bool
	// State is the type of a battle's private state.
	State protoreflect.MessageType

	// Any hook may be nil.
	OnStart, OnBegin, OnTick func(*Battle)
	OnJoin, OnLeave          func(b *Battle, player string)
	OnRank                   func(*Battle) Ranking
	Timers                   map[protoreflect.FullName]func(*Battle, proto.Message)
	Calls                    map[protoreflect.FullName]Call
	Validators               map[protoreflect.FullName]func(b *Battle, player string, m proto.Message) error
	OnChunk                  func(b *Battle, player string, c *musterv1.Chunk)
	// Arrivals is keyed by the type of the state that a traveller brings.
	Arrivals map[protoreflect.FullName]func(b *Battle, player string, state proto.Message)
	// OnTravel gets the id of the battle that the player has reached, or an error.
	OnTravel func(b *Battle, player, battle string, err error)
}

// Call handles one type of message from clients.
type Call struct {
	Type protoreflect.MessageType
	// Class names the class of the entity that the call is made on, which the
	// caller must own. It is empty for a call on the battle itself.
	Class protoreflect.FullName
	// Handle gets a nil entity if Class is empty.
	Handle func(b *Battle, player string, e *replica.Entity, m proto.Message) error
}

var modeName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

// Validate reports everything that is wrong with the mode.
func (m *Mode) Validate() error {
	var errs []error
	fail := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }

	if !modeName.MatchString(m.Name) {
		fail("a name is a lower-case letter and up to 31 more letters, digits, - or _")
	}
	players := 0
	for _, size := range m.Teams {
		players += min(size, MaxPlayers+1)
	}
	if len(m.Teams) == 0 || slices.Min(m.Teams) < 1 || players > MaxPlayers {
		fail("Teams is %v: give each team's size, at least 1 and at most %d together", m.Teams, MaxPlayers)
	}
	if m.TickRate < 1 || m.TickRate > MaxTickRate {
		fail("TickRate is %d: give 1 to %d", m.TickRate, MaxTickRate)
	}
	if m.TimeLimit < 0 {
		fail("TimeLimit is %v: give a positive time, or zero for none", m.TimeLimit)
	}
	if m.Spectators < 0 || m.Spectators > MaxSpectators {
		fail("Spectators is %d: give 0 to %d", m.Spectators, MaxSpectators)
	}
	if m.Rewind < 0 || m.Rewind > MaxRewind {
		fail("Rewind is %v: give up to %v", m.Rewind, MaxRewind)
	}
	if m.Bandwidth < MinBandwidth || m.Bandwidth > MaxBandwidth {
		fail("Bandwidth is %d: give %d to %d bytes a second", m.Bandwidth, MinBandwidth, MaxBandwidth)
	}

	classes := map[protoreflect.FullName]bool{}
	for i, c := range m.Classes {
		if c == nil || c.Type == nil || c.Rule.Scope == 0 {
			fail("Classes[%d] is incomplete: make it with NewClass, a generated message type and a relevancy", i)
			continue
		}
		if classes[c.Name()] {
			fail("two classes hold %s: clients tell classes apart by their message", c.Name())
		}
		classes[c.Name()] = true
		validateClass(c, fail)
	}
	for name, call := range m.Calls {
		if call.Class != "" && !classes[call.Class] {
			fail("%s is called on a %s: add that class to Config.Classes", name, call.Class)
		}
	}
	for name := range m.Validators {
		if _, ok := m.Calls[name]; !ok {
			fail("%s has a validator and no handler: add OnCall or OnOwnerCall", name)
		}
	}
	return errors.Join(errs...)
}

func validateClass(c *replica.Class, fail func(string, ...any)) {
	if _, _, err := replica.Describe([]*replica.Class{c}); err != nil {
		fail("%v", err)
	}
	for _, name := range c.Private {
		if c.Type.Descriptor().Fields().ByName(name) == nil {
			fail("class %s has no field %q for OwnerFields: spell it as in the .proto file", c.Name(), name)
		}
	}
	if p := float64(c.Priority); !(p > 0) || math.IsInf(p, 0) {
		fail("class %s has the priority %v: give a positive number", c.Name(), p)
	}
	if of := c.Rule.Of; of != nil && of != c.Type {
		fail("class %s uses When with a function for %s", c.Name(), of.Descriptor().FullName())
	}
	if c.Rule.Scope != replica.Near {
		return
	}
	if _, ok := c.Type.Zero().Interface().(replica.Positioned); !ok {
		fail("class %s uses Within, so it needs the float fields x and y", c.Name())
	}
	if r := float64(c.Rule.Radius); !(r > 0) {
		fail("class %s is seen within %v: give a positive distance", c.Name(), r)
	}
}
