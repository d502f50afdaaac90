package arena

// grid finds ways round the walls of a field, on cells of one metre.
type grid struct {
	field   *field
	columns int
	solid   []bool
	// next holds each cell's neighbour on the way to the last goal, or -1.
	next, queue []int
}

func newGrid(f *field) *grid {
	cells := int(f.size.x) * int(f.size.y)
	g := &grid{field: f, columns: int(f.size.x), solid: make([]bool, cells), next: make([]int, cells), queue: make([]int, 0, cells)}
	for cell := range g.solid {
		for _, w := range f.walls {
			g.solid[cell] = g.solid[cell] || w.holds(g.centre(cell))
		}
	}
	return g
}

// towards returns the direction in which to walk to get from one point to another.
func (g *grid) towards(from, to vec) vec {
	const (
		margin    = fighterRadius * 0.6 // a fighter slides round what it only grazes
		lookAhead = 6
	)
	if open(g.field, from, to, margin) {
		return to.minus(from).unit()
	}
	g.search(g.cell(from), g.cell(to))
	target := g.next[g.cell(from)]
	if target < 0 {
		return vec{}
	}
	for cell, i := target, 0; i < lookAhead; i++ {
		if cell = g.next[cell]; open(g.field, from, g.centre(cell), margin) {
			target = cell
		}
	}
	return g.centre(target).minus(from).unit()
}

// search fills next, breadth first from the goal, until it reaches start.
func (g *grid) search(start, goal int) {
	for cell := range g.next {
		g.next[cell] = -1
	}
	g.next[goal] = goal
	g.queue = append(g.queue[:0], goal)
	for queue := g.queue; len(queue) > 0 && g.next[start] < 0; queue = queue[1:] {
		cell := queue[0]
		for _, step := range [...]int{-g.columns, g.columns, -1, 1} {
			n := cell + step
			wraps := (step == 1 || step == -1) && n/g.columns != cell/g.columns
			if n >= 0 && n < len(g.next) && !wraps && !g.solid[n] && g.next[n] < 0 {
				g.next[n] = cell
				queue = append(queue, n)
			}
		}
	}
}

func (g *grid) cell(p vec) int { return int(p.y)*g.columns + int(p.x) }

func (g *grid) centre(cell int) vec {
	return vec{float64(cell%g.columns) + 0.5, float64(cell/g.columns) + 0.5}
}
