package rules

import (
	"math"
	"slices"
	"time"
)

// Engine applies one mode's rules.
type Engine struct {
	teams []*shape
	kinds []int // the first of teams with each shape
	// Players: the fewest and the most in a match, and the most in a team.
	least, most, largest int

	roles             []string // in order of name
	attributes        []attribute
	skill, latency    Window
	fillWait, overdue time.Duration
}

// Size returns the fewest and the most players that a match holds.
func (e *Engine) Size() (least, most int) { return e.least, e.most }

// Round makes matches that share no ticket. Its work is bounded by the size of the pool.
func (e *Engine) Round(p Pool) []Match {
	s := e.newSearch(p)
	matches := make([]Match, 0, len(s.entries)/e.most)
	try := func(i int32, full, short bool) {
		if s.free.has(i) && s.around(i, full, short) {
			m := s.take()
			m.Region = s.bestRegion(m.Tickets)
			s.disband()
			matches = append(matches, m)
		}
	}
	for _, i := range s.overdueEntries() {
		try(i, true, true)
	}
	for _, full := range []bool{true, false} { // no match has free places while a full one can be made
		for i := range s.entries {
			if s.entries[i].wait < e.overdue {
				try(int32(i), full, !full)
			}
		}
	}
	if len(matches) == 0 {
		return nil
	}
	return matches
}

// take balances the lineups, and makes them a match whose tickets are no longer free.
func (s *search) take() Match {
	s.deal.balance(s.lineups)
	players, tickets := 0, 0
	for k := range s.lineups {
		players += s.lineups[k].size()
		tickets += len(s.lineups[k].members)
	}
	m := Match{
		Tickets: make([]*Ticket, 0, tickets), Places: make([]Place, 0, players),
		Spread: s.top().high - s.top().low, Shared: s.shared(),
	}
	weakest, strongest := math.Inf(1), math.Inf(-1)
	for k := range s.lineups {
		t := &s.lineups[k]
		if t.size()+t.present > 0 {
			mean := t.mean(s.entries)
			weakest, strongest = min(weakest, mean), max(strongest, mean)
		}
		s.place(&m, k)
	}
	m.Gap = strongest - weakest
	return m
}

// place puts one team into m.
func (s *search) place(m *Match, team int) {
	t := &s.lineups[team]
	if t.hasRoles {
		s.sortByAge(t.members) // for the first pick of roles
	}
	start := len(m.Places)
	var players []*Player
	for _, i := range t.members {
		x := &s.entries[i]
		s.free.unset(i)
		s.left--
		m.Tickets = append(m.Tickets, x.Ticket)
		m.Places = append(m.Places, Place{Ticket: x.id, Player: x.leader, Team: team})
		for j := 1; j < x.tally.players(); j++ {
			m.Places = append(m.Places, Place{Ticket: x.id, Player: x.Players[j].ID, Team: team})
		}
		for j := 0; t.hasRoles && j < len(x.Players); j++ {
			players = append(players, &x.Players[j])
		}
	}
	if t.hasRoles {
		s.cast(t, players, m.Places[start:])
	}
}

// disband clears the lineups for the next search.
func (s *search) disband() {
	for k := range s.lineups {
		t := &s.lineups[k]
		for _, i := range t.members {
			if i != s.anchor {
				s.pop(i) // the order is of no account when all leave
			}
		}
		t.empty()
	}
	s.history = s.history[:0]
}

// shared settles each attribute. Among several values, the oldest ticket that cares gets its favourite.
func (s *search) shared() map[string]string {
	var shared map[string]string
	for f, a := range s.attributes {
		c, left := s.facets[f], s.choicesOf(f)
		if left == nil {
			continue
		}
		if shared == nil {
			shared = map[string]string{}
		}
		shared[a.Name] = c.names[left[0]]
		if len(left) == 1 {
			continue
		}
		var oldest *entry
		for k := range s.lineups {
			for _, i := range s.lineups[k].members {
				if c.takes[i] != nil && (oldest == nil || olderFirst(s.entries[i].Ticket, oldest.Ticket) < 0) {
					oldest = &s.entries[i]
				}
			}
		}
		values := a.values(nil, oldest.Ticket, oldest.wait)
		shared[a.Name] = values[slices.IndexFunc(values, func(v string) bool { return slices.Contains(left, c.ids[v]) })]
	}
	return shared
}

// bestRegion returns the group's allowed region with the lowest worst latency, and then
// the lowest total. It returns none if no player has measured any of them.
func (s *search) bestRegion(tickets []*Ticket) string {
	best, bestWorst, bestTotal, measured := "", math.MaxInt, 0, false
	for _, region := range s.regions {
		if f := len(s.attributes); f < len(s.facets) && s.choicesOf(f) != nil {
			if id, ok := s.facets[f].ids[region]; !ok || !slices.Contains(s.choicesOf(f), id) {
				continue
			}
		}
		worst, total := 0, 0
		for _, t := range tickets {
			for i := range t.Players {
				ms, ok := t.Players[i].Latency[region]
				if !ok && len(t.Players[i].Latency) > 0 {
					ms = MaxLatency + 1
				}
				worst, total, measured = max(worst, ms), total+ms, measured || ok
			}
		}
		if worst < bestWorst || worst == bestWorst && total < bestTotal {
			best, bestWorst, bestTotal = region, worst, total
		}
	}
	if !measured {
		return ""
	}
	return best
}
