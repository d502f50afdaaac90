package rules

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// entry is a ticket as one call sees it.
type entry struct {
	*Ticket
	id, leader    string // copies of its id and its first player's, which spare a match two fetches
	skill, window float64
	wait          time.Duration
	tally         tally
	// lanes has a bit for each pairing of the party's size with a role that it can play.
	lanes uint64
}

func (x *entry) ratings() float64 { return x.skill * float64(x.tally.players()) }

func olderFirst(a, b *Ticket) int {
	if order := a.Since.Compare(b.Since); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}

// bitset has a bit for each entry of a field.
type bitset []uint64

func (b bitset) has(i int32) bool { return b[i>>6]>>(i&63)&1 != 0 }
func (b bitset) set(i int32)      { b[i>>6] |= 1 << (i & 63) }
func (b bitset) unset(i int32)    { b[i>>6] &^= 1 << (i & 63) }

// choices holds the values of a facet that someone takes, in order. Nil is any, and empty is none.
type choices []int32

// meets says whether both take some value.
func (a choices) meets(b choices) bool {
	if a == nil || b == nil {
		return (a == nil || len(a) > 0) && (b == nil || len(b) > 0)
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			return true
		case a[i] < b[j]:
			i++
		default:
			j++
		}
	}
	return false
}

// buckets is how many bitsets a facet keeps. Values share them, so that memory stays
// in proportion to the pool when every ticket brings values of its own.
const buckets = 256

// facet is something on which a match must settle: an attribute, or its region.
type facet struct {
	ids   map[string]int32
	names []string  // by id
	takes []choices // by entry

	takeAny bitset
	takers  [buckets]bitset // nil for nobody
}

func (c *facet) id(name string) int32 {
	id, ok := c.ids[name]
	if !ok {
		id = int32(len(c.names))
		c.ids[name], c.names = id, append(c.names, name)
	}
	return id
}

// field is a pool made ready for searching.
type field struct {
	*Engine
	regions []string
	entries []entry // in order of skill
	widest  float64 // of their windows

	free bitset // not in a match yet
	left int    // how many those are

	facets    []*facet // the attributes, and then the region if latency is judged
	lanes     [64]bitset
	usedLanes uint64

	owners  map[string]int32 // each player's entry; see ownerOf
	enemies [][]int32        // by entry, those that it blocks or is blocked by; nil without blocks
}

func (e *Engine) newField(p Pool) *field {
	f := &field{Engine: e, regions: regionsOf(p), entries: e.rank(p)}
	f.free, f.left = f.newBitset(), len(f.entries)
	for i := range f.entries {
		x := &f.entries[i]
		f.free.set(int32(i))
		f.widest = max(f.widest, x.window)
		f.usedLanes |= x.lanes
		for lanes := x.lanes; lanes != 0; lanes &= lanes - 1 {
			f.enrol(&f.lanes[bits.TrailingZeros64(lanes)], i)
		}
	}
	for _, a := range e.attributes {
		f.addFacet(func(to []string, x *entry) ([]string, bool) {
			to = a.values(to, x.Ticket, x.wait)
			return to, len(to) == 0
		})
	}
	if e.latency != (Window{}) && len(f.regions) > 0 {
		f.addFacet(func(to []string, x *entry) ([]string, bool) {
			limit := e.latency.after(x.wait)
			for _, region := range f.regions {
				if x.reaches(region, limit) {
					to = append(to, region)
				}
			}
			return to, len(to) == len(f.regions)
		})
	}
	if slices.ContainsFunc(p.Tickets, hasBlocks) {
		f.findEnemies()
	}
	return f
}

func hasBlocks(t *Ticket) bool {
	return t != nil && slices.ContainsFunc(t.Players, func(p Player) bool { return len(p.Blocks) > 0 })
}

func regionsOf(p Pool) []string {
	regions := slices.Compact(slices.Sorted(slices.Values(p.Regions)))
	return slices.DeleteFunc(regions, func(name string) bool { return name == "" })
}

// rank returns the tickets that can be matched, in order of skill and then of age.
func (e *Engine) rank(p Pool) []entry {
	type key struct {
		skill float64
		at    int
	}
	tallies := make(tally, len(p.Tickets)<<len(e.roles))
	tallyOf := func(at int) tally { return tallies[at<<len(e.roles) : (at+1)<<len(e.roles)] }
	keys := make([]key, 0, len(p.Tickets))
	for at, t := range p.Tickets {
		if e.admit(t, tallyOf(at)) == nil {
			keys = append(keys, key{t.skill(), at})
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.skill != b.skill {
			return cmp.Compare(a.skill, b.skill)
		}
		return olderFirst(p.Tickets[a.at], p.Tickets[b.at])
	})
	// In this order the tickets lie all over memory. A short loop fetches many at once.
	entries := make([]entry, len(keys))
	for i, k := range keys {
		x, t := &entries[i], p.Tickets[k.at]
		x.Ticket, x.id, x.leader, x.skill, x.tally = t, t.ID, t.Players[0].ID, k.skill, tallyOf(k.at)
	}
	for i := range entries {
		x := &entries[i]
		x.wait = x.waited(p.Now)
		x.window = e.skill.after(x.wait)
		for role := range e.roles {
			if x.tally.able(role) > 0 {
				x.lanes |= 1 << role
			}
		}
		x.lanes = max(x.lanes, 1) << (MaxRoles * min(x.tally.players()-1, 7))
	}
	return entries
}

func (f *field) newBitset() bitset { return make(bitset, (len(f.entries)+63)/64) }

func (f *field) enrol(b *bitset, i int) {
	if *b == nil {
		*b = f.newBitset()
	}
	b.set(int32(i))
}

// addFacet indexes the entries by the values that each takes.
func (f *field) addFacet(values func(to []string, x *entry) (names []string, takesAny bool)) {
	c := &facet{ids: map[string]int32{}, takes: make([]choices, len(f.entries)), takeAny: f.newBitset()}
	var names []string
	for i := range f.entries {
		var takesAny bool
		if names, takesAny = values(names[:0], &f.entries[i]); takesAny {
			c.takeAny.set(int32(i))
			continue
		}
		ids := make(choices, len(names))
		for j, name := range names {
			ids[j] = c.id(name)
			f.enrol(&c.takers[ids[j]%buckets], i)
		}
		slices.Sort(ids)
		c.takes[i] = slices.Compact(ids)
	}
	f.facets = append(f.facets, c)
}

// ownerOf returns the entry that holds a player.
func (f *field) ownerOf(player string) (int32, bool) {
	if f.owners == nil {
		f.owners = make(map[string]int32, len(f.entries))
		for i := range f.entries {
			for _, p := range f.entries[i].Players {
				f.owners[p.ID] = int32(i)
			}
		}
	}
	i, ok := f.owners[player]
	return i, ok
}

func (f *field) findEnemies() {
	f.enemies = make([][]int32, len(f.entries))
	for i := range int32(len(f.entries)) {
		for _, p := range f.entries[i].Players {
			for _, blocked := range p.Blocks {
				j, ok := f.ownerOf(blocked)
				if !ok || j == i {
					continue
				}
				if theirs := f.enemies[j]; len(theirs) == 0 || theirs[len(theirs)-1] != i {
					f.enemies[i], f.enemies[j] = append(f.enemies[i], j), append(theirs, i)
				}
			}
		}
	}
}

func (f *field) enemiesOf(i int32) []int32 {
	if f.enemies == nil {
		return nil
	}
	return f.enemies[i]
}

// overdueEntries returns those that choose first, oldest first.
func (f *field) overdueEntries() []int32 {
	var overdue []int32
	for i := range f.entries {
		if f.entries[i].wait >= f.overdue {
			overdue = append(overdue, int32(i))
		}
	}
	f.sortByAge(overdue)
	return overdue
}

func (f *field) sortByAge(entries []int32) {
	slices.SortFunc(entries, func(a, b int32) int { return olderFirst(f.entries[a].Ticket, f.entries[b].Ticket) })
}
