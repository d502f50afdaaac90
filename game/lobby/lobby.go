// Package lobby is how a game adds to its players: data that is saved, requests of its
// own, hooks around the built-in ones, a wallet and rankings.
//
// Each player is a durable actor. Its hooks run one at a time, and what a hook changes in
// the data, the wallet and the rankings is saved as one before the client is answered.
// A hook that fails or panics changes nothing, and sends none of its Tells and pushes.
// docs/lobby.md lists the limits.
package lobby

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Player describes the game's players, to pass to muster.Main. D, the data that is saved
// with each, is inferred from the hooks. It may gain and lose fields as any protobuf message may.
func Player[D proto.Message](hooks ...Hook[D]) actor.Part {
	type handlers = map[protoreflect.FullName]spec.PlayerHandler
	p := &spec.Player{
		Data: spec.TypeOf[D](), Handlers: handlers{}, Receivers: handlers{}, Before: handlers{}, After: map[protoreflect.FullName]spec.AfterHook{},
	}
	var errs []error
	if p.Data == nil {
		errs = append(errs, errors.New("the data must be a pointer to a generated message"))
	}
	binder := spec.Binder[*spec.Player]{Target: p}
	for _, h := range hooks {
		binder.Bind(h.hook)
	}
	errs = append(errs, binder.Faults...)
	if len(errs) > 0 {
		return spec.Provide("lobby.Player", errors.Join(errs...))
	}
	return spec.Provide("lobby.Player", p)
}

// Hook binds a function to something that happens to a player whose data is D.
type Hook[D proto.Message] struct{ hook spec.Hook[*spec.Player] }

func hook[D proto.Message](event string, usable bool, bind func(*spec.Player)) Hook[D] {
	return Hook[D]{spec.NewHook(event, usable, bind)}
}

func messageHook[D, M proto.Message](kind string, usable bool, bind func(*spec.Player, protoreflect.FullName)) Hook[D] {
	t := spec.TypeOf[M]()
	if t == nil {
		return Hook[D]{}
	}
	name := t.Descriptor().FullName()
	return hook[D](fmt.Sprintf("%s for %s", kind, name), usable, func(p *spec.Player) { bind(p, name) })
}

// Handle answers the request M from the player's own client, which is not to be trusted.
// Refuse with [Reject]: any other error is logged, and the client is told only that the
// server failed. Errors of this package and of package actor reach it as they are.
func Handle[D, M, R proto.Message](f func(*Context, D, M) (R, error)) Hook[D] {
	return messageHook[D, M]("Handle", f != nil, func(p *spec.Player, name protoreflect.FullName) { p.Handlers[name] = untyped(f) })
}

// Receive handles an M that another actor sends with [Tell] or [Ask]. No client can send it.
func Receive[D, M, R proto.Message](f func(*Context, D, M) (R, error)) Hook[D] {
	return messageHook[D, M]("Receive", f != nil, func(p *spec.Player, name protoreflect.FullName) { p.Receivers[name] = untyped(f) })
}

func untyped[D, M, R proto.Message](f func(*Context, D, M) (R, error)) spec.PlayerHandler {
	return func(t spec.PlayerTurn, data, m proto.Message) (proto.Message, error) {
		return f(newContext(t), data.(D), m.(M))
	}
}

// Before runs ahead of the built-in request M, such as *musterv1.Say. It may change the
// request, or refuse it with an error. If the request then fails, the hook's changes are undone.
func Before[D, M proto.Message](f func(*Context, D, M) error) Hook[D] {
	return messageHook[D, M]("Before", f != nil, func(p *spec.Player, name protoreflect.FullName) {
		p.Before[name] = func(t spec.PlayerTurn, data, m proto.Message) (proto.Message, error) {
			return nil, f(newContext(t), data.(D), m.(M))
		}
	})
}

// After runs once the built-in request M has succeeded with the answer R, which is
// actor.None if it has none, and before the client's next request. Its error is logged
// and undoes only its own changes. If the Lobby dies in between, it does not run.
func After[D, M, R proto.Message](f func(*Context, D, M, R) error) Hook[D] {
	reply := spec.TypeOf[R]()
	return messageHook[D, M]("After", f != nil && reply != nil, func(p *spec.Player, name protoreflect.FullName) {
		p.After[name] = spec.AfterHook{Reply: reply, Func: func(t spec.PlayerTurn, data, m, r proto.Message) error {
			return f(newContext(t), data.(D), m.(M), r.(R))
		}}
	})
}

// OnCreate runs once for each player, with empty data, ahead of its first other hook.
func OnCreate[D proto.Message](f func(*Context, D) error) Hook[D] {
	return hook[D]("OnCreate", f != nil, func(p *spec.Player) { p.OnCreate = plain(f) })
}

// OnSignIn runs when a client has come through the Lobby's door. An error turns it away.
func OnSignIn[D proto.Message](f func(*Context, D) error) Hook[D] {
	return hook[D]("OnSignIn", f != nil, func(p *spec.Player) { p.OnSignIn = plain(f) })
}

// OnSignOut runs when the session of such a client has ended, unless its Lobby has died.
func OnSignOut[D proto.Message](f func(*Context, D) error) Hook[D] {
	return hook[D]("OnSignOut", f != nil, func(p *spec.Player) { p.OnSignOut = plain(f) })
}

// OnDelete runs before a player is erased, to remove what the game's own actors keep of it. Use Ask:
// after an error the player stays, and the hook runs again.
func OnDelete[D proto.Message](f func(*Context, D) error) Hook[D] {
	return hook[D]("OnDelete", f != nil, func(p *spec.Player) { p.OnDelete = plain(f) })
}

// Loadout makes what the player brings into a battle: its deck, its skin or its guild, in at most
// 2 KiB. Match functions see it, the mode reads it with battle.Loadout, and [OnResult] gets it back.
// No client can set it or see it.
//
// f runs when the player queues or enters a party or a room, and its error refuses that request. In a party
// or a room it also runs after each other hook, so it should only read; an error then leaves the player
// without a loadout. A ticket keeps the loadout that it began with.
func Loadout[D, L proto.Message](f func(*Context, D) (L, error)) Hook[D] {
	return hook[D]("Loadout", f != nil && spec.TypeOf[L]() != nil, func(p *spec.Player) {
		p.Loadout = func(t spec.PlayerTurn, data proto.Message) (proto.Message, error) { return f(newContext(t), data.(D)) }
	})
}

func plain[D proto.Message](f func(*Context, D) error) func(spec.PlayerTurn, proto.Message) error {
	return func(t spec.PlayerTurn, data proto.Message) error { return f(newContext(t), data.(D)) }
}

// Result is a battle's result, with one player's part in it. It is only to be read.
type Result struct {
	*musterv1.Result
	Own *musterv1.Standing
	Won bool
	// Loadout is what the player brought into this battle; see [Loadout]. It is nil after a trip, and
	// in the rare cases that docs/lobby.md lists.
	Loadout proto.Message
}

// OnResult takes effect exactly once for each battle of a player, online or not, and
// returns what the battle pays. A negative amount takes at most what there is. After an
// error the result is kept, and comes again until the hook succeeds.
func OnResult[D proto.Message](f func(*Context, D, Result) (Amounts, error)) Hook[D] {
	return hook[D]("OnResult", f != nil, func(p *spec.Player) {
		p.OnResult = func(t spec.PlayerTurn, data proto.Message, r *musterv1.Result, loadout proto.Message) (map[string]int64, error) {
			c := newContext(t)
			result := Result{Result: r, Loadout: loadout, Won: slices.Contains(r.GetWinners(), c.PlayerID())}
			for _, standing := range r.GetStandings() {
				if standing.GetPlayerId() == c.PlayerID() {
					result.Own = standing
				}
			}
			return f(c, data.(D), result)
		}
	})
}

// Reject is the error with which a hook refuses. The client gets CODE_REJECTED and the
// reason, a short name such as "level_too_low". Two with one reason match under errors.Is.
func Reject(reason string) error { return actor.Reject(reason) }
