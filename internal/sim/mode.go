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
)

// Limits of a mode, checked by Validate.
const (
	MaxPlayers  = 256
	MaxTickRate = 120
)

// Limits of a battle. A mode that passes one ends its battle as a fault.
const (
	MaxEntities = 10_000
	MaxTimers   = 10_000
	// MaxEvents counts the events sent since the last tick began.
	MaxEvents     = 4096
	MaxEventBytes = 48 << 10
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
	// State is the type of a battle's private state.
	State protoreflect.MessageType

	// Any hook may be nil.
	OnStart, OnTick func(*Battle)
	OnJoin, OnLeave func(b *Battle, player string)
	OnRank          func(*Battle) Ranking
	Timers          map[protoreflect.FullName]func(*Battle, proto.Message)
	Calls           map[protoreflect.FullName]Call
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
		if c.Rule.Scope != replica.Near {
			continue
		}
		if _, ok := c.Type.Zero().Interface().(replica.Positioned); !ok {
			fail("class %s uses Within, so it needs the float fields x and y", c.Name())
		}
		if r := float64(c.Rule.Radius); r <= 0 || math.IsNaN(r) {
			fail("class %s is seen within %v: give a positive distance", c.Name(), r)
		}
	}
	for name, call := range m.Calls {
		if call.Class != "" && !classes[call.Class] {
			fail("%s is called on a %s: add that class to Config.Classes", name, call.Class)
		}
	}
	return errors.Join(errs...)
}
