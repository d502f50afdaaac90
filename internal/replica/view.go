package replica

import (
	"slices"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxDeltaBytes is where a delta is split, so that a large world fits a link's frames.
const maxDeltaBytes = 48 << 10

// View is what one viewer has been told of a world.
type View struct {
	viewer   string
	revision uint64
	// known is in order of id. spare is its previous array, kept for reuse.
	known, spare []*musterv1.Entity
}

// NewView returns the view of a player who has been told nothing.
func NewView(viewer string) *View { return &View{viewer: viewer} }

// Update returns what brings the viewer up to date with w, which must have no
// uncommitted change: nothing if it sees no difference, and several deltas of the
// same tick if one would be too large.
func (v *View) Update(w *World, tick uint32) []*musterv1.Delta {
	if v.revision == w.revision {
		return nil
	}
	v.revision = w.revision

	var (
		out     = deltas{tick: tick}
		eyes    = v.eyes(w)
		old     = v.known
		now     = v.spare[:0]
		removed []uint32
	)
	for _, e := range w.all {
		if !v.sees(e, eyes) {
			continue
		}
		for ; len(old) > 0 && old[0].GetId() < e.ID; old = old[1:] {
			removed = append(removed, old[0].GetId())
		}
		var told *musterv1.Entity
		if len(old) > 0 && old[0].GetId() == e.ID {
			told, old = old[0], old[1:]
		}
		if told != e.wire {
			const framing = 24 // tags, lengths and the id
			d := out.roomFor(framing + len(e.Owner) + len(e.wire.GetState().GetTypeUrl()) + len(e.wire.GetState().GetValue()))
			d.Entities = append(d.Entities, e.wire)
		}
		now = append(now, e.wire)
	}
	for _, gone := range old {
		removed = append(removed, gone.GetId())
	}
	for _, id := range removed {
		const longestVarint = 5
		d := out.roomFor(longestVarint)
		d.Removed = append(d.Removed, id)
	}
	clear(v.known)
	v.known, v.spare = now, v.known
	return out.list
}

// eyes returns where the viewer's own entities are.
func (v *View) eyes(w *World) []point {
	var eyes []point
	for _, e := range w.all {
		if e.Owner != v.viewer {
			continue
		}
		if p, ok := e.State.(Positioned); ok {
			eyes = append(eyes, pointOf(p))
		}
	}
	return eyes
}

func (v *View) sees(e *Entity, eyes []point) bool {
	rule := e.Class.Rule
	if rule.Scope == Everyone || e.Owner == v.viewer {
		return true
	}
	p, ok := e.State.(Positioned)
	if rule.Scope != Near || !ok {
		return false
	}
	at := pointOf(p)
	return slices.ContainsFunc(eyes, func(eye point) bool { return eye.distance(at) <= rule.Radius })
}

// deltas collects one update, in pieces of at most maxDeltaBytes.
type deltas struct {
	tick uint32
	list []*musterv1.Delta
	used int
}

func (d *deltas) roomFor(size int) *musterv1.Delta {
	if len(d.list) == 0 || d.used+size > maxDeltaBytes {
		d.list, d.used = append(d.list, &musterv1.Delta{Tick: d.tick}), 0
	}
	d.used += size
	return d.list[len(d.list)-1]
}
