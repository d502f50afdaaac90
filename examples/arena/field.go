package arena

import (
	"math"

	"github.com/muster/muster/game/battle"
)

// field is the map, in metres. It is shared, and only read.
type field struct {
	size  vec
	walls []wall
}

// wall is a rectangle by two corners.
type wall struct{ low, high vec }

func (w wall) holds(p vec) bool { return p.clamp(w.low, w.high) == p }

// reach is how far a ray from a point goes in a direction of length 1 before it
// meets the edge of the field, or a wall grown by margin.
func reach(f *field, from, direction vec, margin float64) float64 {
	_, nearest := cross(from, direction, vec{}, f.size)
	for _, w := range f.walls {
		enter, exit := cross(from, direction, w.low.minus(vec{margin, margin}), w.high.plus(vec{margin, margin}))
		if enter <= exit && exit > 0 {
			nearest = min(nearest, max(enter, 0))
		}
	}
	return nearest
}

// open reports whether the line between two points keeps margin away from every wall.
func open(f *field, from, to vec, margin float64) bool {
	line := to.minus(from)
	return reach(f, from, line.unit(), margin) >= line.length()
}

// settle moves a fighter out of the walls that it overlaps, so that it slides
// along them. Its centre must be outside them.
func settle(f *field, at vec) vec {
	for _, w := range f.walls {
		touch := at.clamp(w.low, w.high)
		if gap := at.minus(touch); gap.dot(gap) < fighterRadius*fighterRadius {
			at = touch.plus(gap.unit().times(fighterRadius))
		}
	}
	return at.clamp(vec{fighterRadius, fighterRadius}, f.size.minus(vec{fighterRadius, fighterRadius}))
}

// cross returns how far along a line it enters and leaves a box. If it misses
// the box, enter is past exit.
func cross(from, direction, low, high vec) (enter, exit float64) {
	axis := func(from, direction, low, high float64) (float64, float64) {
		switch {
		case direction != 0:
			a, b := (low-from)/direction, (high-from)/direction
			return min(a, b), max(a, b)
		case from < low || from > high:
			return math.Inf(1), math.Inf(-1)
		}
		return math.Inf(-1), math.Inf(1)
	}
	enterX, exitX := axis(from.x, direction.x, low.x, high.x)
	enterY, exitY := axis(from.y, direction.y, low.y, high.y)
	return max(enterX, enterY), min(exitX, exitY)
}

// vec is in float64, so that no float32 from a client can overflow it.
type vec struct{ x, y float64 }

func vecOf(x, y float32) vec     { return vec{float64(x), float64(y)} }
func at(p battle.Positioned) vec { return vecOf(p.GetX(), p.GetY()) }
func heading(angle float64) vec  { return vec{math.Cos(angle), math.Sin(angle)} }

func (v vec) plus(w vec) vec         { return vec{v.x + w.x, v.y + w.y} }
func (v vec) minus(w vec) vec        { return vec{v.x - w.x, v.y - w.y} }
func (v vec) times(k float64) vec    { return vec{v.x * k, v.y * k} }
func (v vec) dot(w vec) float64      { return v.x*w.x + v.y*w.y }
func (v vec) length() float64        { return math.Sqrt(v.dot(v)) }
func (v vec) distance(w vec) float64 { return v.minus(w).length() }
func (v vec) angle() float64         { return math.Atan2(v.y, v.x) }
func (v vec) floats() (x, y float32) { return float32(v.x), float32(v.y) }

func (v vec) clamp(low, high vec) vec {
	return vec{min(max(v.x, low.x), high.x), min(max(v.y, low.y), high.y)}
}

// unit leaves the zero vector as it is.
func (v vec) unit() vec {
	if v == (vec{}) {
		return v
	}
	return v.times(1 / v.length())
}
