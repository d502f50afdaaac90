package arena

import (
	"math"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle"
)

const width, height = 32, 20

// The map looks the same from both sides. Walls lie on whole metres and leave
// gaps of at least two, which the bot's grid relies on. All three are read-only.
var (
	field = &pb.Field{Width: width, Height: height, Walls: mirrored(
		&pb.Wall{X: 5, Y: 8, Width: 1, Height: 4},
		&pb.Wall{X: 8, Y: 3, Width: 4, Height: 1},
		&pb.Wall{X: 8, Y: 4, Width: 1, Height: 2},
		&pb.Wall{X: 8, Y: 16, Width: 4, Height: 1},
		&pb.Wall{X: 8, Y: 14, Width: 1, Height: 2},
		&pb.Wall{X: 11, Y: 9, Width: 1, Height: 2},
		&pb.Wall{X: 15, Y: 4, Width: 2, Height: 2},
	)}
	supplies = []*pb.Pickup{
		{X: 16, Y: 10, Health: maxHealth},
		{X: 10.5, Y: 5.5, Ammo: ammoPerPickup}, {X: 21.5, Y: 14.5, Ammo: ammoPerPickup},
		{X: 10.5, Y: 14.5, Ammo: ammoPerPickup}, {X: 21.5, Y: 5.5, Ammo: ammoPerPickup},
		{X: 16, Y: 1.8, Ammo: ammoPerPickup}, {X: 16, Y: 18.2, Ammo: ammoPerPickup},
	}
	// spawnPoints are those of team 0.
	spawnPoints = []vec{{3, 10}, {2.5, 6}, {2.5, 14}, {3, 2.5}, {3, 17.5}}
)

func mirrored(half ...*pb.Wall) []*pb.Wall {
	walls := half
	for _, w := range half {
		walls = append(walls, &pb.Wall{X: width - w.X - w.Width, Y: height - w.Y - w.Height, Width: w.Width, Height: w.Height})
	}
	return walls
}

func spawnPoint(team uint32, i int) vec {
	if team == 0 {
		return spawnPoints[i]
	}
	return vec{width, height}.minus(spawnPoints[i])
}

// reach is how far a ray from a point goes in a direction of length 1 before it
// meets the edge of the field, or a wall grown by margin.
func reach(f *pb.Field, from, direction vec, margin float64) float64 {
	_, nearest := cross(from, direction, vec{}, vec{float64(f.Width), float64(f.Height)})
	for _, w := range f.Walls {
		low, high := corners(w)
		enter, exit := cross(from, direction, low.minus(vec{margin, margin}), high.plus(vec{margin, margin}))
		if enter <= exit && exit > 0 {
			nearest = min(nearest, max(enter, 0))
		}
	}
	return nearest
}

// open reports whether the line between two points keeps margin away from every wall.
func open(f *pb.Field, from, to vec, margin float64) bool {
	line := to.minus(from)
	return reach(f, from, line.unit(), margin) >= line.length()
}

// settle moves a fighter out of the walls that it overlaps, so that it slides
// along them. Its centre must be outside them.
func settle(f *pb.Field, at vec) vec {
	for _, w := range f.Walls {
		touch := at.clamp(corners(w))
		if gap := at.minus(touch); gap.dot(gap) < fighterRadius*fighterRadius {
			at = touch.plus(gap.unit().times(fighterRadius))
		}
	}
	return at.clamp(vec{fighterRadius, fighterRadius}, vec{float64(f.Width) - fighterRadius, float64(f.Height) - fighterRadius})
}

func corners(w *pb.Wall) (low, high vec) { return at(w), at(w).plus(vecOf(w.Width, w.Height)) }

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
