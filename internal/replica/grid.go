package replica

import "math"

// grid sorts entities into squares on x and y, a little wider than the radius in
// which they are seen, so that a viewer need only look at nine.
type grid struct {
	side    float64
	squares map[square][]*Entity
}

type square struct{ x, y int64 }

func newGrid(radius float32) grid { return grid{1.001 * float64(radius), map[square][]*Entity{}} }

func (g grid) square(p point) square {
	index := func(v float64) int64 {
		const edge = 1 << 53
		if v /= g.side; math.IsNaN(v) {
			return 0
		}
		return int64(math.Floor(min(max(v, -edge), edge)))
	}
	return square{index(p.x), index(p.y)}
}

// move files e where it is now, unless it is removed. If it was filed, that was at from.
func (g grid) move(e *Entity, was bool, from point) {
	old, now := g.square(from), g.square(e.at)
	if was && !e.removed && old == now {
		return
	}
	if was {
		if g.squares[old] = without(g.squares[old], e); len(g.squares[old]) == 0 {
			delete(g.squares, old)
		}
	}
	if !e.removed {
		g.squares[now] = append(g.squares[now], e)
	}
}

// around visits all the entities within the radius of p, and some others.
func (g grid) around(p point, visit func(*Entity)) {
	centre := g.square(p)
	for x := centre.x - 1; x <= centre.x+1; x++ {
		for y := centre.y - 1; y <= centre.y+1; y++ {
			for _, e := range g.squares[square{x, y}] {
				visit(e)
			}
		}
	}
}
