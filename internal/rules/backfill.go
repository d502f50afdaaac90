package rules

import (
	"cmp"
	"maps"
	"slices"
)

// Backfill chooses tickets for the free places of running battles, which choose in the order
// given. It returns a Match for each battle that gains players; no ticket is in two.
func (e *Engine) Backfill(p Pool, battles []*Battle) []Match {
	if len(battles) == 0 {
		return nil
	}
	p.Regions = nil // a battle's region serves its newcomers even when it can start no other
	for _, b := range battles {
		p.Regions = append(p.Regions, b.Region)
	}
	s := e.newSearch(p)
	s.anchor = -1
	overdue, unwelcome := s.overdueEntries(), s.unwelcome(battles)
	var matches []Match
	for n, b := range battles {
		if s.left == 0 || !s.seatPresent(b) {
			continue
		}
		s.adopt(b)
		s.shun(unwelcome[n])
		centre := s.entries[len(s.entries)/2].skill
		if len(b.Present) > 0 {
			centre = s.top().low + (s.top().high-s.top().low)/2
		}
		at, _ := slices.BinarySearchFunc(s.entries, centre, func(x entry, skill float64) int { return cmp.Compare(x.skill, skill) })
		given := s.begin(centre, at)
		s.offerFirst(overdue)
		s.topUp()
		s.repay(given)
		if len(s.history) == 0 {
			continue
		}
		m := s.take()
		s.disband()
		if m.Shared == nil {
			m.Shared = maps.Clone(b.Shared)
		} else {
			maps.Copy(m.Shared, b.Shared)
		}
		m.Battle, m.Region = b, b.Region
		matches = append(matches, m)
	}
	return matches
}

// offerFirst puts these entries at the head of the shortlist, for up to half of its looks.
func (s *search) offerFirst(entries []int32) {
	kept := s.looks / 2
	for n, i := range entries {
		if s.looks-n/16 <= kept {
			break
		}
		if s.free.has(i) && s.offer(i) {
			s.shunned[i] = s.number // so that it is not listed again
		}
	}
	s.openLanes, s.taken = s.usedLanes, [len(s.taken)]int16{}
}

// seatPresent shapes the lineups as b's free places, and says whether there are any.
func (s *search) seatPresent(b *Battle) bool {
	room := false
	for k := range s.lineups {
		t := &s.lineups[k]
		t.shape = s.rest(b, k)
		t.running, t.present, t.ratings = t.required, 0, 0
		room = room || t.max > 0
	}
	for _, p := range b.Present {
		if p.Team >= 0 && p.Team < len(s.lineups) {
			s.lineups[p.Team].present++
			s.lineups[p.Team].ratings += p.Rating
		}
	}
	return room
}

// adopt makes b the base of the group.
func (s *search) adopt(b *Battle) {
	facets := len(s.facets)
	if b.Region == "" {
		facets = len(s.attributes)
	}
	s.reset(facets)
	for _, skill := range b.skills() {
		s.addSkill(span{skill: skill})
	}
	for f, c := range s.judged {
		value, ok := b.Region, true
		if f < len(s.attributes) {
			value, ok = b.Shared[s.attributes[f].Name]
		}
		if ok {
			s.settled[f] = choices{c.id(value)}
		}
	}
}

// skills returns the skill of each party and lone player in b.
func (b *Battle) skills() []float64 {
	var skills, sizes []float64
	parties := map[string]int{}
	for _, p := range b.Present {
		n, ok := parties[p.Ticket]
		if !ok || p.Ticket == "" {
			n, parties[p.Ticket] = len(skills), len(skills)
			skills, sizes = append(skills, 0), append(sizes, 0)
		}
		skills[n] += p.Rating
		sizes[n]++
	}
	for n := range skills {
		skills[n] /= sizes[n]
	}
	return skills
}

// unwelcome lists, for each battle, the entries with a player who blocks
// someone in it, is blocked by someone in it, or is in it already.
func (f *field) unwelcome(battles []*Battle) [][]int32 {
	lists, playsIn := make([][]int32, len(battles)), map[string][]int{}
	for n, b := range battles {
		for _, p := range b.Present {
			playsIn[p.ID] = append(playsIn[p.ID], n)
			for _, blocked := range p.Blocks {
				if i, ok := f.ownerOf(blocked); ok {
					lists[n] = append(lists[n], i)
				}
			}
		}
	}
	keepFrom := func(i int, player string) {
		for _, n := range playsIn[player] {
			lists[n] = append(lists[n], int32(i))
		}
	}
	for i := range f.entries {
		for _, p := range f.entries[i].Players {
			keepFrom(i, p.ID)
			for _, blocked := range p.Blocks {
				keepFrom(i, blocked)
			}
		}
	}
	return lists
}
