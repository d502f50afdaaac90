package battle

import (
	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Relevancy says who sees the entities of a class: [Everyone], those [Within] a
// distance, or the [OwnerOnly]. An owner always sees its own. An entity that a
// player may not see is never sent to it.
type Relevancy interface{ rule() replica.Rule }

// Audience says who gets an event: [Everyone], a [Player] or a [Team].
type Audience interface {
	includes(*musterv1.Participant) bool
}

// Everyone is every player in the battle.
func Everyone() interface {
	Relevancy
	Audience
} {
	return everyone{}
}

// Within shows an entity to the players who own one within this [Distance] of
// it. Both must be [Positioned].
func Within(distance float32) Relevancy { return fixed{Scope: replica.Near, Radius: distance} }

// OwnerOnly shows an entity to its owner alone, and one that the server owns to nobody.
func OwnerOnly() Relevancy { return fixed{Scope: replica.OwnerOnly} }

// Player is one player.
func Player(p PlayerID) Audience { return onePlayer(p) }

// Team is the players of one team.
func Team(team int) Audience { return oneTeam(team) }

// Positioned is a message with the float fields x and y. A float field z counts too.
type Positioned interface {
	GetX() float32
	GetY() float32
}

// Distance is the straight line between a and b.
func Distance(a, b Positioned) float32 { return replica.Distance(a, b) }

type (
	everyone  struct{}
	fixed     replica.Rule
	onePlayer PlayerID
	oneTeam   int
)

func (everyone) rule() replica.Rule { return replica.Rule{Scope: replica.Everyone} }
func (f fixed) rule() replica.Rule  { return replica.Rule(f) }

func (everyone) includes(*musterv1.Participant) bool      { return true }
func (o onePlayer) includes(p *musterv1.Participant) bool { return p.GetPlayerId() == string(o) }
func (o oneTeam) includes(p *musterv1.Participant) bool   { return int(p.GetTeam()) == int(o) }
