package replica

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Traffic counts messages, or records of entities, and their bytes.
type Traffic struct{ Count, Bytes uint64 }

// Add counts one.
func (t *Traffic) Add(size int) { t.Count, t.Bytes = t.Count+1, t.Bytes+uint64(size) }

// World is a set of entities.
type World struct {
	game   any
	memory uint32
	groups []*group
	near   bool // some class has the scope Near

	lastID uint32
	byID   map[uint32]*Entity
	marked []*Entity
	// changed lists what the last commit changed or removed.
	changed []*Entity
	// eyes holds each player's Positioned entities, if near is set.
	eyes map[string][]*Entity

	differ  differ
	scratch []byte
	picks   []pick         // of the view that is ticking
	lent    musterv1.Delta // each unreliable one in turn
}

// group is the entities of one class.
type group struct {
	*Class
	index   int
	private []protowire.Number
	// all is in order of id, and keeps removed entities until Commit.
	all      []*Entity
	removals bool
	grid     grid
	sent     Traffic
}

// NewWorld returns an empty world of these classes. Entity.At reaches back by
// memory ticks. game is passed to the classes' rules.
func NewWorld(classes []*Class, memory uint32, game any) *World {
	w := &World{game: game, memory: memory, byID: map[uint32]*Entity{}, eyes: map[string][]*Entity{}}
	for i, class := range classes {
		g := &group{Class: class, index: i}
		for _, name := range class.Private {
			g.private = append(g.private, class.Type.Descriptor().Fields().ByName(name).Number())
		}
		if class.Rule.Scope == Near {
			w.near, g.grid = true, newGrid(class.Rule.Radius)
		}
		w.groups = append(w.groups, g)
	}
	return w
}

func (w *World) group(class *Class) *group {
	return w.groups[slices.IndexFunc(w.groups, func(g *group) bool { return g.Class == class })]
}

// Len is the number of entities.
func (w *World) Len() int { return len(w.byID) }

// Sent counts the records of a class that have gone to all viewers together.
func (w *World) Sent(class *Class) Traffic { return w.group(class).sent }

// Spawn adds an entity, which keeps state. Ids count from 1 and are not reused.
func (w *World) Spawn(class *Class, owner string, state proto.Message) *Entity {
	w.lastID++
	e := &Entity{ID: w.lastID, Class: class, Owner: owner, State: state, group: w.group(class)}
	w.byID[e.ID] = e
	e.group.all = append(e.group.all, e)
	w.Mark(e)
	return e
}

// Get returns the entity with this id, or nil.
func (w *World) Get(id uint32) *Entity { return w.byID[id] }

// All yields a class's entities, oldest first. The loop may spawn entities,
// which it does not visit, and remove them; it must not commit.
func (w *World) All(class *Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for _, e := range w.group(class).all {
			if !e.removed && !yield(e) {
				return
			}
		}
	}
}

// Mark says that e's state may change before the next Commit.
func (w *World) Mark(e *Entity) {
	if !e.marked && !e.removed {
		e.marked = true
		w.marked = append(w.marked, e)
	}
}

// SetOwner hands e over.
func (w *World) SetOwner(e *Entity, owner string) {
	if e.Owner != owner {
		e.Owner, e.Input = owner, 0
		w.Mark(e)
	}
}

// SetInput says that e's state now includes its owner's input of this number.
func (w *World) SetInput(e *Entity, input uint32) {
	e.Input = input
	w.Mark(e)
}

// Remove takes e out of the world. Doing so twice is harmless.
func (w *World) Remove(e *Entity) {
	w.Mark(e)
	e.removed, e.group.removals = true, true
	delete(w.byID, e.ID)
}

// Commit makes the changes so far those of a tick, and visible to views, each of
// which must then Observe. After an error, from an entity that is past a limit or
// does not encode, the world must not be viewed.
func (w *World) Commit(tick uint32) error {
	w.differ.now++
	clear(w.changed)
	w.changed = w.changed[:0]
	for _, e := range w.marked {
		e.marked = false
		changed := e.whole != 0
		if e.removed {
			e.formerOwner = e.owner
		} else {
			var err error
			if changed, err = e.commit(w, tick); err != nil {
				return err
			}
		}
		if changed {
			w.changed = append(w.changed, e)
			w.place(e)
		}
	}
	clear(w.marked)
	w.marked = w.marked[:0]
	for _, g := range w.groups {
		if g.removals {
			g.all, g.removals = slices.DeleteFunc(g.all, (*Entity).Removed), false
		}
	}
	return nil
}

// place keeps the grids and the eyes up to date with an entity that has changed.
func (w *World) place(e *Entity) {
	p, ok := e.State.(Positioned)
	if !ok || !w.near {
		return
	}
	was, from := e.placed, e.at
	e.placed, e.at = true, pointOf(p)
	if e.Class.Rule.Scope == Near {
		e.group.grid.move(e, was, from)
	}
	handedOver := e.formerOwner != e.owner
	if was && (e.removed || handedOver) && e.formerOwner != "" {
		w.eyes[e.formerOwner] = without(w.eyes[e.formerOwner], e)
	}
	if !e.removed && (!was || handedOver) && e.owner != "" {
		w.eyes[e.owner] = append(w.eyes[e.owner], e)
	}
}

func without(list []*Entity, e *Entity) []*Entity {
	return slices.DeleteFunc(list, func(other *Entity) bool { return other == e })
}

// Audit finds an entity that changed without being marked. It encodes every
// entity, so it is for tests.
func (w *World) Audit() error {
	for _, g := range w.groups {
		for _, e := range g.all {
			if e.marked || e.removed {
				continue
			}
			data, err := e.encode(nil)
			if err != nil {
				return err
			}
			if !bytes.Equal(data, e.encoding()) {
				return fmt.Errorf("entity %d, a %s, changed without Edit, so no client hears of it", e.ID, e.Class.Name())
			}
		}
	}
	return nil
}

// OwnersNear returns the players who now own an entity within radius of p.
func (w *World) OwnersNear(p Positioned, radius float32) map[string]bool {
	owners, centre := map[string]bool{}, pointOf(p)
	for _, g := range w.groups {
		for _, e := range g.all {
			if e.removed || e.Owner == "" {
				continue
			}
			if at, ok := e.State.(Positioned); ok && pointOf(at).distance(centre) <= radius {
				owners[e.Owner] = true
			}
		}
	}
	return owners
}
