package battle

import (
	"fmt"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
)

// Class is a kind of entity whose state is a T. It is an immutable value that
// any number of modes and battles share.
type Class[T proto.Message] struct{ def *replica.Class }

// Classes lists values of [Class], each with a message type of its own.
type Classes []interface{ definition() *replica.Class }

// ClassOption is [OwnerFields] or [Priority].
type ClassOption struct{ apply func(*replica.Class) }

// OwnerFields names top-level fields, as in the .proto file, that only an entity's
// owner is sent. Everyone else sees their zero values.
func OwnerFields(names ...string) ClassOption {
	return ClassOption{func(c *replica.Class) {
		for _, name := range names {
			c.Private = append(c.Private, protoreflect.Name(name))
		}
	}}
}

// Priority is a class's share when a client's [Config.Bandwidth] is short: an entity
// of priority 3 is sent three times as often as one of the default, 1.
func Priority(weight float32) ClassOption {
	return ClassOption{func(c *replica.Class) { c.Priority = weight }}
}

// NewClass makes a class. List it in the [Config] of each mode that uses it.
func NewClass[T proto.Message](seenBy Relevancy, options ...ClassOption) Class[T] {
	def := &replica.Class{Type: spec.TypeOf[T](), Priority: 1}
	if seenBy != nil {
		def.Rule = seenBy.rule()
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(def)
		}
	}
	return Class[T]{def}
}

func (c Class[T]) definition() *replica.Class { return c.def }

// Spawn adds an entity with a copy of state. Its owner is a player or [Server].
func (c Class[T]) Spawn(b *Battle, owner PlayerID, state T) Entity[T] {
	return Entity[T]{b.core(), b.core().Spawn(c.def, string(owner), state)}
}

// Get finds an entity of this class. The id may come straight from a client.
func (c Class[T]) Get(b *Battle, id uint32) (Entity[T], bool) {
	e := b.core().Entity(c.def, id)
	return Entity[T]{b.core(), e}, e != nil
}

// All yields the entities of this class, oldest first. The loop may remove
// entities, and spawn new ones, which it does not visit.
func (c Class[T]) All(b *Battle) iter.Seq[Entity[T]] {
	return func(yield func(Entity[T]) bool) {
		for e := range b.core().Entities(c.def) {
			if !yield(Entity[T]{b.core(), e}) {
				return
			}
		}
	}
}

// OwnedBy finds the oldest entity of this class that the owner has.
func (c Class[T]) OwnedBy(b *Battle, owner PlayerID) (Entity[T], bool) {
	for e := range c.All(b) {
		if e.Owner() == owner {
			return e, true
		}
	}
	return Entity[T]{}, false
}

// One is [Class.OwnedBy] for an entity that must be there, such as the board of a board game.
func (c Class[T]) One(b *Battle, owner PlayerID) Entity[T] {
	e, ok := c.OwnedBy(b, owner)
	if !ok {
		panic(fmt.Sprintf("there is no %s with the owner %q", spec.TypeOf[T]().Descriptor().FullName(), owner))
	}
	return e
}

// Entity is a handle on an object that clients see. The handle and its state are
// valid until the hook returns; to remember an entity, keep its ID.
type Entity[T proto.Message] struct {
	battle *sim.Battle
	entity *replica.Entity
}

// ID is never zero, and is not used again in this battle.
func (e Entity[T]) ID() uint32 { return e.entity.ID }

// Owner is a player or [Server].
func (e Entity[T]) Owner() PlayerID { return PlayerID(e.entity.Owner) }

// SetOwner hands the entity to a player or to [Server].
func (e Entity[T]) SetOwner(owner PlayerID) { e.battle.SetOwner(e.entity, string(owner)) }

// View returns the state for reading. Clients do not hear of a write through it.
func (e Entity[T]) View() T { return e.entity.State.(T) }

// Seen returns, for reading, the state at the tick that the caller was looking at
// when it made the call being handled. It is [Entity.Ago] with [Battle.Lag].
func (e Entity[T]) Seen() (T, bool) { return e.Ago(e.battle.Lag()) }

// Ago returns, for reading, the state of so long ago, rounded to ticks and at most
// [Config.Rewind]. It returns false if the entity did not exist then.
func (e Entity[T]) Ago(d time.Duration) (T, bool) {
	m, ok := e.battle.Ago(e.entity, d)
	state, _ := m.(T)
	return state, ok
}

// Edit returns the state for writing. If it then differs, clients are sent
// the fields that do.
func (e Entity[T]) Edit() T {
	e.battle.Edit(e.entity)
	return e.View()
}

// Remove takes the entity out of the battle. Its last state can still be read.
func (e Entity[T]) Remove() { e.battle.Remove(e.entity) }
