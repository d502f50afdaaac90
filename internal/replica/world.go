// Package replica holds a battle's entities and works out what each viewer must
// be told about them.
//
// A World is changed freely and then committed. Commit encodes each entity that
// was marked, once for all viewers; the others are never looked at. A View then
// yields the difference between the committed world and what it yielded before.
// What came and went between two commits is never seen.
//
// Nothing here does I/O or is safe for concurrent use. Deltas are never changed
// once returned, so they may be read from any goroutine.
package replica

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// MaxEntityBytes limits the encoded state of one entity.
const MaxEntityBytes = 16 << 10

// Entity is one replicated object. Only a World's methods change its fields.
type Entity struct {
	ID    uint32
	Class *Class
	// Owner is a player's id, or empty for the server.
	Owner string
	State proto.Message

	marked, removed bool
	// wire is the entity as last committed. A change replaces it.
	wire *musterv1.Entity
}

// Removed reports whether the entity has left its world.
func (e *Entity) Removed() bool { return e.removed }

// World is a set of entities. The zero value is empty and ready.
type World struct {
	lastID uint32
	byID   map[uint32]*Entity
	// all and byClass are in order of id, and keep removed entities until Commit.
	all     []*Entity
	byClass map[*Class][]*Entity

	marked   []*Entity
	removals bool
	// revision counts the commits that changed something.
	revision uint64
}

// Len is the number of entities.
func (w *World) Len() int { return len(w.byID) }

// Spawn adds an entity, which keeps state. Ids count from 1 and are not reused.
func (w *World) Spawn(class *Class, owner string, state proto.Message) *Entity {
	if w.byID == nil {
		w.byID, w.byClass = map[uint32]*Entity{}, map[*Class][]*Entity{}
	}
	w.lastID++
	e := &Entity{ID: w.lastID, Class: class, Owner: owner, State: state}
	w.byID[e.ID] = e
	w.all = append(w.all, e)
	w.byClass[class] = append(w.byClass[class], e)
	w.Mark(e)
	return e
}

// Get returns the entity with this id, or nil.
func (w *World) Get(id uint32) *Entity { return w.byID[id] }

// All yields a class's entities, oldest first. The loop may spawn entities,
// which it does not visit, and remove them; it must not commit.
func (w *World) All(class *Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for _, e := range w.byClass[class] {
			if !e.removed && !yield(e) {
				return
			}
		}
	}
}

// Mark says that e's state may change before the next Commit.
func (w *World) Mark(e *Entity) {
	if !e.marked {
		e.marked = true
		w.marked = append(w.marked, e)
	}
}

// SetOwner hands e over.
func (w *World) SetOwner(e *Entity, owner string) {
	e.Owner = owner
	w.Mark(e)
}

// Remove takes e out of the world. Doing so twice is harmless.
func (w *World) Remove(e *Entity) {
	e.removed, w.removals = true, true
	delete(w.byID, e.ID)
}

// Commit makes the changes so far visible to views. After an error, from an
// entity that is too large or does not encode, the world must not be viewed.
func (w *World) Commit() error {
	changed := w.removals
	for _, e := range w.marked {
		e.marked = false
		if e.removed {
			continue
		}
		state, err := e.encode()
		if err != nil {
			return err
		}
		if e.wire != nil && e.wire.GetOwner() == e.Owner && bytes.Equal(e.wire.GetState().GetValue(), state) {
			continue
		}
		e.wire = &musterv1.Entity{Id: e.ID, Owner: e.Owner, State: &anypb.Any{TypeUrl: "/" + string(e.Class.Name()), Value: state}}
		changed = true
	}
	clear(w.marked)
	w.marked = w.marked[:0]

	if w.removals {
		w.removals = false
		w.all = slices.DeleteFunc(w.all, (*Entity).Removed)
		for class, list := range w.byClass {
			w.byClass[class] = slices.DeleteFunc(list, (*Entity).Removed)
		}
	}
	if changed {
		w.revision++
	}
	return nil
}

// Audit finds an entity that changed without being marked. It encodes every
// entity, so it is for tests.
func (w *World) Audit() error {
	for _, e := range w.all {
		if e.marked || e.removed {
			continue
		}
		state, err := e.encode()
		if err != nil {
			return err
		}
		if !bytes.Equal(state, e.wire.GetState().GetValue()) {
			return fmt.Errorf("entity %d, a %s, changed without Edit, so no client hears of it", e.ID, e.Class.Name())
		}
	}
	return nil
}

func (e *Entity) encode() ([]byte, error) {
	state, err := proto.MarshalOptions{Deterministic: true}.Marshal(e.State)
	if err != nil {
		return nil, fmt.Errorf("encode entity %d, a %s: %w", e.ID, e.Class.Name(), err)
	}
	if len(state) > MaxEntityBytes {
		return nil, fmt.Errorf("entity %d, a %s, takes %d bytes and the limit is %d: split it", e.ID, e.Class.Name(), len(state), MaxEntityBytes)
	}
	return state, nil
}
