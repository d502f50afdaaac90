package replica

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// SavedEntity is an entity as another World can take it up.
type SavedEntity struct {
	ID, Input uint32
	Class     int
	Owner     string
	// Past ends with the present state.
	Past []Version
}

// Save returns the entities, and the highest id so far. What is not committed counts as of
// the tick next. Without history, each entity has always been as it is now. Nothing
// that Save returns is written again.
func (w *World) Save(next uint32, history bool) (saved []SavedEntity, lastID uint32, err error) {
	saved = make([]SavedEntity, 0, w.Len())
	for _, g := range w.groups {
		for e := range w.All(g.Class) {
			past := []Version{{Data: e.encoding()}}
			if history {
				past = slices.Clone(e.past)
			}
			if e.marked {
				now := Version{Tick: next}
				if now.Data, err = e.encode(nil); err != nil {
					return nil, 0, err
				}
				if history {
					past = append(slices.DeleteFunc(past, func(v Version) bool { return v.Tick == next }), now)
				} else {
					past[0].Data = now.Data
				}
			}
			saved = append(saved, SavedEntity{e.ID, e.Input, g.index, e.Owner, past})
		}
	}
	return saved, w.lastID, nil
}

// Load fills an empty world with what Save returned, and keeps that. decode reads a state.
func (w *World) Load(saved []SavedEntity, lastID uint32, decode func([]byte, proto.Message) error) error {
	for _, s := range saved {
		if s.ID == 0 || s.ID > lastID || w.byID[s.ID] != nil || s.Class < 0 || s.Class >= len(w.groups) || len(s.Past) == 0 {
			return fmt.Errorf("entity %d is repeated, or has no class or state", s.ID)
		}
		class := w.groups[s.Class].Class
		state := class.Type.New().Interface()
		if err := decode(s.Past[len(s.Past)-1].Data, state); err != nil {
			return fmt.Errorf("entity %d: %w", s.ID, err)
		}
		w.lastID = s.ID - 1
		w.Spawn(class, s.Owner, state).Input = s.Input
	}
	w.lastID = lastID
	if err := w.Commit(0); err != nil {
		return err
	}
	for _, s := range saved {
		e := w.byID[s.ID]
		s.Past[len(s.Past)-1].Data = e.encoding() // which its cells point into
		e.past = s.Past
	}
	return nil
}

// SavedView is what a viewer may know, for a view of a loaded world to go on from.
type SavedView struct {
	Serial, Reliable uint32
	// Current lists the entities that the viewer has acknowledged as they are. Stale lists
	// the others that it may hold, and StaleClasses has their classes.
	Current, Stale, StaleClasses []uint32
}

// Save goes with a Save of the world.
func (v *View) Save() SavedView {
	saved := SavedView{Serial: v.serial, Reliable: v.reliable}
	for _, id := range slices.Sorted(maps.Keys(v.slots)) {
		switch s := v.slots[id]; {
		case !s.sent:
		case !s.hidden && !s.entity.marked && s.acked >= v.latest(s):
			saved.Current = append(saved.Current, id)
		default:
			saved.Stale, saved.StaleClasses = append(saved.Stale, id), append(saved.StaleClasses, uint32(s.entity.group.index))
		}
	}
	return saved
}

// Load makes a new view of a world that has just been loaded go on from saved.
func (v *View) Load(saved SavedView) error {
	w := v.world
	v.serial, v.ackedSerial, v.reliable, v.ackedReliable = saved.Serial, saved.Serial, saved.Reliable, saved.Reliable
	known := func(e *Entity, acked stamp) {
		s := v.newSlot(e)
		s.hidden, s.sent, s.acked, s.since = false, true, acked, v.serial+1
	}
	for _, id := range saved.Current {
		if w.byID[id] == nil {
			return fmt.Errorf("a view holds entity %d, and the world does not", id)
		}
		known(w.byID[id], w.differ.now)
	}
	for i, id := range saved.Stale {
		if e := w.byID[id]; e != nil {
			known(e, 0)
			continue
		}
		if i >= len(saved.StaleClasses) || int(saved.StaleClasses[i]) >= len(w.groups) {
			return fmt.Errorf("entity %d of a view has no class", id)
		}
		g := w.groups[saved.StaleClasses[i]]
		gone := &Entity{ID: id, Class: g.Class, group: g, removed: true}
		known(gone, 0)
		v.check(gone)
	}
	return nil
}
