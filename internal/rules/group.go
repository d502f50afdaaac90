package rules

import "math"

// group is the tickets of a match in the making, whatever their teams. They leave in the
// reverse order of joining. Its base is whoever the match is built around, and never leaves.
type group struct {
	*field
	judged []*facet
	levels []level // the base, and then one for each who has joined
	skills []span  // of all in the group

	settled []choices // for each level, what is left of each judged facet
	values  []int32   // holds those choices

	joined bitset
	// An entry is barred by so many of those who have joined. It is shunned
	// by the base if its number is that of this group.
	barred, shunned []int32
	number          int32

	steps int // the work that the search may still do
}

// span is a ticket's skill and its window.
type span struct{ skill, window float64 }

// level sums up the group as it stood after someone joined.
type level struct {
	low, high         float64 // skills
	narrowest, widest float64 // windows
	skills, values    int     // lengths
}

// reset empties the group. It judges so many of the field's facets.
func (g *group) reset(facets int) {
	g.judged, g.skills, g.values = g.facets[:facets], g.skills[:0], g.values[:0]
	g.levels = append(g.levels[:0], level{low: math.Inf(1), high: math.Inf(-1), narrowest: math.Inf(1)})
	g.settled = append(g.settled[:0], make([]choices, facets)...)
	g.number++
}

func (g *group) top() *level { return &g.levels[len(g.levels)-1] }

// addSkill counts a ticket into the top level.
func (g *group) addSkill(s span) {
	g.skills = append(g.skills, s)
	l := g.top()
	l.low, l.high = min(l.low, s.skill), max(l.high, s.skill)
	l.narrowest, l.widest = min(l.narrowest, s.window), max(l.widest, s.window)
	l.skills = len(g.skills)
}

func (g *group) shun(entries []int32) {
	for _, i := range entries {
		g.shunned[i] = g.number
	}
}

// suits says whether an entry agrees, blocks aside, with the group as it stood at a level.
// It takes from budget the steps that long lists cost it.
func (g *group) suits(at int, i int32, budget *int) bool {
	x, l := &g.entries[i], &g.levels[at]
	if far := max(l.high-x.skill, x.skill-l.low); far > x.window && far > l.narrowest {
		if far > l.widest {
			return false
		}
		*budget -= l.skills / 16
		for _, other := range g.skills[:l.skills] {
			if apart := math.Abs(x.skill - other.skill); apart > x.window && apart > other.window {
				return false
			}
		}
	}
	for f, c := range g.judged {
		settled := g.settled[at*len(g.judged)+f]
		*budget -= (len(settled) + len(c.takes[i])) / 8
		if !settled.meets(c.takes[i]) {
			return false
		}
	}
	return true
}

// admits says whether an entry that the base does not shun may join now.
func (g *group) admits(i int32) bool {
	return !g.joined.has(i) && g.barred[i] == 0 && g.suits(len(g.levels)-1, i, &g.steps)
}

func (g *group) push(i int32) {
	g.levels = append(g.levels, *g.top())
	g.addSkill(span{g.entries[i].skill, g.entries[i].window})
	for _, c := range g.judged {
		g.settled = append(g.settled, g.common(g.settled[len(g.settled)-len(g.judged)], c.takes[i]))
	}
	g.top().values = len(g.values)
	g.joined.set(i)
	g.bar(i, 1)
}

func (g *group) pop(i int32) {
	g.levels = g.levels[:len(g.levels)-1]
	g.skills, g.values = g.skills[:g.top().skills], g.values[:g.top().values]
	g.settled = g.settled[:len(g.settled)-len(g.judged)]
	g.joined.unset(i)
	g.bar(i, -1)
}

func (g *group) bar(i, by int32) {
	enemies := g.enemiesOf(i)
	g.steps -= len(enemies) / 32
	for _, enemy := range enemies {
		g.barred[enemy] += by
	}
}

// common returns the values in both a and b, which meet.
func (g *group) common(a, b choices) choices {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	start := len(g.values)
	for _, value := range a {
		for len(b) > 0 && b[0] < value {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == value {
			g.values = append(g.values, value)
		}
	}
	return g.values[start:]
}

// choicesOf returns what the whole group takes of a judged facet.
func (g *group) choicesOf(f int) choices { return g.settled[len(g.settled)-len(g.judged)+f] }
