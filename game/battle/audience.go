package battle

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
)

// Relevancy says who sees the entities of a class: [Everyone], those [Within] a
// distance, the [OwnersTeam], those for whom a rule holds ([When]) or the [OwnerOnly].
// An owner always sees its own, and a spectator sees all but the last kind. An entity
// that a player may not see is never sent to it.
type Relevancy interface{ rule() replica.Rule }

// Audience says who gets an event: [Everyone], a [Player], some [Players], a [Team],
// those [Near] a point, [AllBut] one, or the [Spectators].
type Audience interface {
	pick(*sim.Battle) sim.Audience
}

// Everyone is every player and spectator in the battle.
func Everyone() interface {
	Relevancy
	Audience
} {
	return struct {
		fixed
		picked
	}{fixed{Scope: replica.Everyone}, func(string, int) bool { return true }}
}

// Within shows an entity to the players who own one within this [Distance] of
// it. Both must be [Positioned].
func Within(distance float32) Relevancy { return fixed{Scope: replica.Near, Radius: distance} }

// OwnerOnly shows an entity to its owner alone, and one that the server owns to nobody.
func OwnerOnly() Relevancy { return fixed{Scope: replica.OwnerOnly} }

// OwnersTeam shows an entity to its owner's team, and one that the server owns to no player.
func OwnersTeam() Relevancy {
	return fixed{Scope: replica.Tested, Test: func(game any, viewer string, e *replica.Entity) bool {
		b := game.(*sim.Battle)
		return e.Owner != "" && b.Participant(e.Owner).GetTeam() == b.Participant(viewer).GetTeam()
	}}
}

// When shows an entity to the players for whom sees is true. That runs for every
// player and entity of the class whenever changes are sent, so it must be quick, and
// it must only read.
func When[T proto.Message](sees func(b *Battle, viewer PlayerID, e Entity[T]) bool) Relevancy {
	if sees == nil {
		return nil
	}
	return fixed{Scope: replica.Tested, Of: spec.TypeOf[T](), Test: func(game any, viewer string, e *replica.Entity) bool {
		b := game.(*sim.Battle)
		return sees((*Battle)(b), PlayerID(viewer), Entity[T]{b, e})
	}}
}

// Player is one player.
func Player(p PlayerID) Audience { return Players(p) }

// Players is those listed.
func Players(list ...PlayerID) Audience {
	return picked(func(id string, _ int) bool { return slices.Contains(list, PlayerID(id)) })
}

// Team is the players of one team.
func Team(team int) Audience {
	return picked(func(_ string, of int) bool { return of == team && of >= 0 })
}

// AllBut is [Everyone] without one player, such as the one whose call is being handled.
func AllBut(p PlayerID) Audience {
	return picked(func(id string, _ int) bool { return id != string(p) })
}

// Spectators is those who watch.
func Spectators() Audience { return picked(func(_ string, team int) bool { return team < 0 }) }

// Near is the players who own a [Positioned] entity within this distance of a point,
// and the spectators.
func Near(point Positioned, distance float32) Audience { return nearby{point, distance} }

// Positioned is a message with the float fields x and y. A float field z counts too.
type Positioned interface {
	GetX() float32
	GetY() float32
}

// Distance is the straight line between a and b.
func Distance(a, b Positioned) float32 { return replica.Distance(a, b) }

type (
	fixed  replica.Rule
	picked sim.Audience
	nearby struct {
		point    Positioned
		distance float32
	}
)

func (f fixed) rule() replica.Rule             { return replica.Rule(f) }
func (p picked) pick(*sim.Battle) sim.Audience { return sim.Audience(p) }

func (n nearby) pick(b *sim.Battle) sim.Audience {
	owners := b.OwnersNear(n.point, n.distance)
	return func(id string, team int) bool { return team < 0 || owners[id] }
}
