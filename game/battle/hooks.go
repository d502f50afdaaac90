package battle

import (
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Hook binds a function to something that happens in a mode whose state is S.
// Every hook is optional.
type Hook[S proto.Message] struct{ hook spec.Hook[*sim.Mode] }

func hook[S proto.Message](event string, usable bool, bind func(*sim.Mode)) Hook[S] {
	return Hook[S]{spec.NewHook(event, usable, bind)}
}

// OnStart runs once, with an empty state, before anyone has joined.
func OnStart[S proto.Message](f func(*Battle, S)) Hook[S] {
	return hook[S]("OnStart", f != nil, func(m *sim.Mode) {
		m.OnStart = func(b *sim.Battle) { f((*Battle)(b), b.State().(S)) }
	})
}

// OnBegin runs once, as the clock starts: when every player has joined, or the wait for them is
// over. So [Battle.Present] says here who never came. No call is handled before it.
func OnBegin[S proto.Message](f func(*Battle, S)) Hook[S] {
	return hook[S]("OnBegin", f != nil, func(m *sim.Mode) {
		m.OnBegin = func(b *sim.Battle) { f((*Battle)(b), b.State().(S)) }
	})
}

// OnJoin runs once for each player who arrives. The clock starts when all have,
// or after a timeout, so a player may join late or never.
func OnJoin[S proto.Message](f func(*Battle, S, PlayerID)) Hook[S] {
	return hook[S]("OnJoin", f != nil, func(m *sim.Mode) {
		m.OnJoin = func(b *sim.Battle, p string) { f((*Battle)(b), b.State().(S), PlayerID(p)) }
	})
}

// OnLeave runs once for a player who joined and is gone for good. Its entities
// and score stay. When the last player has left, the battle ends as abandoned.
func OnLeave[S proto.Message](f func(*Battle, S, PlayerID)) Hook[S] {
	return hook[S]("OnLeave", f != nil, func(m *sim.Mode) {
		m.OnLeave = func(b *sim.Battle, p string) { f((*Battle)(b), b.State().(S), PlayerID(p)) }
	})
}

// OnTick runs every tick, after the timers that are due.
func OnTick[S proto.Message](f func(*Battle, S)) Hook[S] {
	return hook[S]("OnTick", f != nil, func(m *sim.Mode) {
		m.OnTick = func(b *sim.Battle) { f((*Battle)(b), b.State().(S)) }
	})
}

// OnRank ranks a battle that ends without [Battle.Finish]: at its time limit, or
// when everyone has left, or its worker stops. The default is [Battle.RankByScore].
func OnRank[S proto.Message](f func(*Battle, S) Ranking) Hook[S] {
	return hook[S]("OnRank", f != nil, func(m *sim.Mode) {
		m.OnRank = func(b *sim.Battle) sim.Ranking { return sim.Ranking(f((*Battle)(b), b.State().(S))) }
	})
}

// OnTimer handles the timers that [Battle.After] set with a message of type M.
func OnTimer[S, M proto.Message](f func(*Battle, S, M)) Hook[S] {
	t := spec.TypeOf[M]()
	if f == nil || t == nil {
		return Hook[S]{}
	}
	name := t.Descriptor().FullName()
	return hook[S]("the timer "+string(name), true, func(mode *sim.Mode) {
		mode.Timers[name] = func(b *sim.Battle, m proto.Message) { f((*Battle)(b), b.State().(S), m.(M)) }
	})
}

// OnCall handles the message M, which any player may send to the battle. Its
// floats are finite; check the rest. Refuse with [Reject]: any other error is
// logged, and the caller is told only that the server failed. Neither undoes
// what the handler changed.
func OnCall[S, M proto.Message](f func(*Battle, S, PlayerID, M) error) Hook[S] {
	if f == nil {
		return Hook[S]{}
	}
	return callHook[S](sim.Call{
		Type: spec.TypeOf[M](),
		Handle: func(b *sim.Battle, p string, _ *replica.Entity, m proto.Message) error {
			return f((*Battle)(b), b.State().(S), PlayerID(p), m.(M))
		},
	})
}

// OnOwnerCall is [OnCall] for a message that is sent to an entity of class E.
// It runs only if the caller owns that entity.
func OnOwnerCall[S, E, M proto.Message](f func(*Battle, S, Entity[E], M) error) Hook[S] {
	class := spec.TypeOf[E]()
	if f == nil || class == nil {
		return Hook[S]{}
	}
	return callHook[S](sim.Call{
		Type:  spec.TypeOf[M](),
		Class: class.Descriptor().FullName(),
		Handle: func(b *sim.Battle, _ string, e *replica.Entity, m proto.Message) error {
			return f((*Battle)(b), b.State().(S), Entity[E]{b, e}, m.(M))
		},
	})
}

// OnValidate checks each call of type M after the check of ownership. If it returns
// an error, that is the call's and the handler does not run.
func OnValidate[S, M proto.Message](f func(*Battle, S, PlayerID, M) error) Hook[S] {
	t := spec.TypeOf[M]()
	if f == nil || t == nil {
		return Hook[S]{}
	}
	name := t.Descriptor().FullName()
	return hook[S]("the validator of "+string(name), true, func(mode *sim.Mode) {
		mode.Validators[name] = func(b *sim.Battle, p string, m proto.Message) error {
			return f((*Battle)(b), b.State().(S), PlayerID(p), m.(M))
		}
	})
}

// OnChunk handles what players send on custom channels. Without it, that is dropped.
func OnChunk[S proto.Message](f func(*Battle, S, PlayerID, Chunk)) Hook[S] {
	return hook[S]("OnChunk", f != nil, func(m *sim.Mode) {
		m.OnChunk = func(b *sim.Battle, p string, c *musterv1.Chunk) {
			f((*Battle)(b), b.State().(S), PlayerID(p), Chunk{int(c.GetChannel()), c.GetData(), c.GetUnreliable()})
		}
	})
}

func callHook[S proto.Message](c sim.Call) Hook[S] {
	if c.Type == nil {
		return Hook[S]{}
	}
	name := c.Type.Descriptor().FullName()
	return hook[S]("the call "+string(name), true, func(m *sim.Mode) { m.Calls[name] = c })
}

// Reject is the error with which a handler refuses a call. The client gets the
// present state of its entities, then CODE_REJECTED and the reason, a short name such
// as "too_far". Two rejections with one reason match under errors.Is.
func Reject(reason string) error { return actor.Reject(reason) }

// Disconnect is [Reject] for a call that no honest client makes: the caller leaves
// the battle for good, and its link is closed with the rejection.
func Disconnect(reason string) error {
	return sim.Disconnection{Reason: musterv1.Public(Reject(reason))}
}
