package battle

import (
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
)

// Destination is where a player travels. Set one of its fields.
type Destination struct {
	// Mode starts a new battle of that mode, on any worker.
	Mode string
	// Battle is the id of a running battle with a free place.
	Battle string
}

// Travel sends p into another battle with a copy of state, which may be nil. Its
// client follows by itself. Until [OnTravel] tells how that ended, p is still present
// here and its calls are refused. Travel reports false, and does nothing, if p is not
// present or is travelling already.
func (b *Battle) Travel(p PlayerID, to Destination, state proto.Message) bool {
	return b.core().Travel(string(p), to.Mode, to.Battle, state)
}

// Trip is the outcome of [Battle.Travel].
type Trip struct {
	// Battle is the id of the battle that the player has joined, so that others can
	// be sent after it.
	Battle string
	// Err is why the player is still here.
	Err error
}

// OnTravel runs in the battle that a player set out from. After a trip that
// succeeded, [OnLeave] follows. It does not run if the player leaves first.
func OnTravel[S proto.Message](f func(*Battle, S, PlayerID, Trip)) Hook[S] {
	return hook[S]("OnTravel", f != nil, func(m *sim.Mode) {
		m.OnTravel = func(b *sim.Battle, p, to string, err error) {
			f((*Battle)(b), b.State().(S), PlayerID(p), Trip{to, err})
		}
	})
}

// OnArrive runs right after [OnJoin] for a traveller who brings an M. A mode refuses
// a traveller whose state has no such hook.
func OnArrive[S, M proto.Message](f func(*Battle, S, PlayerID, M)) Hook[S] {
	t := spec.TypeOf[M]()
	if f == nil || t == nil {
		return Hook[S]{}
	}
	name := t.Descriptor().FullName()
	return hook[S]("the arrival with "+string(name), true, func(mode *sim.Mode) {
		mode.Arrivals[name] = func(b *sim.Battle, p string, m proto.Message) {
			f((*Battle)(b), b.State().(S), PlayerID(p), m.(M))
		}
	})
}
