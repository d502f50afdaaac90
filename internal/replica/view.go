package replica

import (
	"slices"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxFlights is how many deltas back an acknowledgement still counts.
const maxFlights = 256

// Viewer is someone who is told about a world.
type Viewer struct {
	ID string
	// Spectator sees every entity but those of the scope OwnerOnly.
	Spectator bool
	// Budget is in bytes for each call of View.Tick.
	Budget int
}

// View is what one viewer has been told of a world, and what it has acknowledged.
type View struct {
	viewer Viewer
	world  *World
	begun  bool

	slots map[uint32]*slot
	// spare is where new slots come from, so that they lie together in memory.
	spare []slot
	// due holds every slot about which the viewer may have to be told, and near
	// every slot in view of a class with the scope Near.
	due, near []*slot
	credit    int

	// The serials of the last delta and the last reliable one, sent and acknowledged.
	serial, reliable           uint32
	ackedSerial, ackedReliable uint32

	// recent spares most look-ups in slots. It is indexed by the low bits of an id.
	recent  [64]*slot
	flights [maxFlights]flight
}

// slot is one viewer's knowledge of one entity.
type slot struct {
	entity *Entity
	// The viewer has the state of acked or later, and will have that of queued before
	// any further reliable delta. Zero is no state.
	acked, queued stamp
	// since is the serial of the first delta after hidden last changed.
	since uint32
	// waited grows by the priority with every tick in which the slot is due.
	waited float32
	// hidden is for an entity that has left the view, until the viewer knows that.
	hidden, sent, dropped, due, near bool
}

// flight is what a delta told.
type flight struct {
	serial   uint32
	reliable bool
	told     []told
}

type told struct {
	slot  *slot
	stamp stamp
}

// NewView returns the view of someone who has been told nothing.
func NewView(w *World, viewer Viewer) *View {
	return &View{viewer: viewer, world: w, slots: map[uint32]*slot{}}
}

// Observe must follow every Commit. It runs the rules of the classes.
func (v *View) Observe() {
	w := v.world
	for _, g := range w.groups {
		if !v.begun || g.Rule.Scope == Tested {
			for _, e := range g.all {
				v.check(e)
			}
		}
	}
	v.begun = true
	moved := false
	for _, e := range w.changed {
		v.check(e)
		moved = moved || e.placed && (e.owner == v.viewer.ID || e.formerOwner == v.viewer.ID)
	}
	if moved {
		for _, s := range v.near {
			v.check(s.entity)
		}
		for _, eye := range w.eyes[v.viewer.ID] {
			for _, g := range w.groups {
				if g.Rule.Scope == Near {
					g.grid.around(eye.at, v.check)
				}
			}
		}
	}
	if w.near && len(w.changed) > 0 {
		v.near = slices.DeleteFunc(v.near, func(s *slot) bool {
			s.near = !s.hidden
			return s.hidden
		})
	}
}

func (v *View) sees(e *Entity) bool {
	switch rule := &e.Class.Rule; {
	case e.removed || e.whole == 0:
		return false
	case rule.Scope == Everyone || e.owner == v.viewer.ID:
		return true
	case rule.Scope == Tested:
		return v.viewer.Spectator || rule.Test(v.world.game, v.viewer.ID, e)
	case rule.Scope == Near:
		inSight := func(eye *Entity) bool { return eye.at.distance(e.at) <= rule.Radius }
		return v.viewer.Spectator || slices.ContainsFunc(v.world.eyes[v.viewer.ID], inSight)
	}
	return false
}

// check brings e's slot in line with whether the viewer sees e.
func (v *View) check(e *Entity) {
	recent, seen := &v.recent[e.ID%uint32(len(v.recent))], v.sees(e)
	s := *recent
	if s == nil || s.entity != e || s.dropped {
		if s = v.slots[e.ID]; s == nil && !seen {
			return
		} else if s == nil {
			s = v.newSlot(e)
		}
		*recent = s
	}
	if s.hidden == seen {
		s.hidden, s.acked, s.queued, s.since = !seen, 0, 0, v.serial+1
	}
	if s.hidden && !s.sent {
		v.drop(s)
	}
	if !s.due && v.owes(s) {
		s.due, v.due = true, append(v.due, s)
	}
	if seen && !s.near && e.Class.Rule.Scope == Near {
		s.near, v.near = true, append(v.near, s)
	}
}

func (v *View) newSlot(e *Entity) *slot {
	const together = 8
	if len(v.spare) == 0 {
		v.spare = make([]slot, together)
	}
	s := &v.spare[0]
	*s, v.spare, v.slots[e.ID] = slot{entity: e, hidden: true}, v.spare[1:], s
	return s
}

func (v *View) drop(s *slot) {
	if !s.dropped {
		s.dropped = true
		delete(v.slots, s.entity.ID)
	}
}

func (v *View) owns(s *slot) bool { return s.entity.owner == v.viewer.ID }

// latest is the stamp of the last change that is for this viewer.
func (v *View) latest(s *slot) stamp {
	if v.owns(s) {
		return s.entity.ownChanged
	}
	return s.entity.changed
}

// owes reports whether something is neither acknowledged nor on the reliable channel.
func (v *View) owes(s *slot) bool {
	return !s.dropped && (s.hidden || v.latest(s) > max(s.acked, s.queued))
}

// Acknowledge takes in what the viewer says it has applied. A lie harms only the liar.
func (v *View) Acknowledge(r *musterv1.Report) {
	if last := r.GetDelta(); last > v.ackedSerial && last <= v.serial {
		for back := range min(last-v.ackedSerial, 33) {
			if back == 0 || r.GetEarlier()>>(back-1)&1 != 0 {
				v.land(last-back, false)
			}
		}
		v.ackedSerial = last
	}
	if last := r.GetReliable(); last > v.ackedReliable && last <= v.reliable {
		for back := range min(last-v.ackedReliable, maxFlights) {
			v.land(last-back, true)
		}
		v.ackedReliable = last
	}
}

func (v *View) land(serial uint32, onlyReliable bool) {
	f := &v.flights[serial%maxFlights]
	if f.serial != serial || onlyReliable && !f.reliable {
		return
	}
	for _, t := range f.told {
		switch s := t.slot; {
		case serial < s.since:
		case s.hidden:
			v.drop(s)
		default:
			s.acked = max(s.acked, t.stamp)
		}
	}
	clear(f.told)
	f.told = f.told[:0]
}
