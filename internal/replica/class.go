package replica

import (
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Class is a type of entity and the rule for who sees one. It is immutable and
// compared by address.
type Class struct {
	Type protoreflect.MessageType
	Rule Rule
	// Private names the top-level fields that only the owner is sent.
	Private []protoreflect.Name
	// Priority weighs an entity's waiting time when the budget is short. Zero means 1.
	Priority float32
}

// Name is the full name of the class's message.
func (c *Class) Name() protoreflect.FullName { return c.Type.Descriptor().FullName() }

// Rule says who sees an entity besides its owner, who always does.
type Rule struct {
	Scope Scope
	// Radius is for the scope Near.
	Radius float32
	// Test is for the scope Tested. game is the World's.
	Test func(game any, viewer string, e *Entity) bool
	// Of is the class that Test is written for, if it is not for any.
	Of protoreflect.MessageType
}

// Scope is a kind of Rule.
type Scope int

// The scopes. With the zero Scope an entity is seen by its owner alone.
const (
	OwnerOnly Scope = iota + 1
	Everyone
	// Near shows an entity to those who own one within the radius of it.
	Near
	// Tested asks the rule's Test, for every viewer after every commit.
	Tested
)

// Positioned is a message with the float fields x and y, and perhaps z.
type Positioned interface {
	GetX() float32
	GetY() float32
}

// Distance is the straight line between a and b. A missing z counts as 0.
func Distance(a, b Positioned) float32 { return pointOf(a).distance(pointOf(b)) }

type point struct{ x, y, z float64 }

func pointOf(p Positioned) point {
	at := point{x: float64(p.GetX()), y: float64(p.GetY())}
	if solid, ok := p.(interface{ GetZ() float32 }); ok {
		at.z = float64(solid.GetZ())
	}
	return at
}

func (p point) distance(q point) float32 {
	x, y, z := p.x-q.x, p.y-q.y, p.z-q.z
	return float32(math.Sqrt(x*x + y*y + z*z))
}
