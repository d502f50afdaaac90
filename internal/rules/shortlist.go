package rules

import (
	"math"
	"math/bits"
)

// shortlist holds the free entries that suit a group's base, nearest in skill first. It grows
// only as far as it is read. It takes a limited number from each lane, so that a lone healer
// or a lone solo player is found behind thousands of others, 64 of whom it passes in a step.
type shortlist struct {
	*group
	list   []int32
	supply headcount // of list
	ended  bool

	centre   float64
	up, down cursor
	looks    int // the steps that the list may still spend on growing

	breadth   int // a lane takes the players for so many matches
	openLanes uint64
	taken     [64]int16 // tickets, by lane
}

// cursor walks one way through a field's entries.
type cursor struct {
	at   int
	word int    // of the field's bitsets
	bits uint64 // those of that word that passed the sieve
}

// headcount counts players: all of them, and those who can play each role.
type headcount struct {
	players int
	able    [MaxRoles]int
}

func (h *headcount) add(t tally) {
	h.players += t.players()
	for role := 0; 1<<role < len(t); role++ {
		h.able[role] += t.able(role)
	}
}

func (h *headcount) covers(demand *headcount) bool {
	for role, n := range demand.able {
		if h.able[role] < n {
			return false
		}
	}
	return h.players >= demand.players
}

// restart empties the list, which will grow from a skill that belongs at this place among the entries.
func (s *shortlist) restart(centre float64, at, looks, breadth int) {
	*s = shortlist{
		group: s.group, list: s.list[:0], centre: centre, looks: looks, breadth: breadth, openLanes: s.usedLanes,
		up: cursor{at: at, word: -1}, down: cursor{at: at - 1, word: -1},
	}
}

// has says whether the list reaches a position, and makes it if it can.
func (s *shortlist) has(position int) bool { return position < len(s.list) || s.extend() }

func (s *shortlist) extend() bool {
	reach := s.widest
	if s.levels[0].skills == 0 {
		reach = math.Inf(1)
	}
	for !s.ended && s.looks > 0 && s.openLanes != 0 {
		c := s.nearer(reach)
		if c == nil {
			break
		}
		if c.word != c.at>>6 {
			c.word, c.bits = c.at>>6, s.sieve(c.at>>6)
		}
		i, bit := int32(c.at), c.at&63
		if c == &s.up {
			c.at += 1 + min(bits.TrailingZeros64(c.bits>>bit>>1), 63-bit)
		} else {
			c.at -= 1 + min(bits.LeadingZeros64(c.bits<<(63-bit)<<1), bit)
		}
		if c.bits>>bit&1 != 0 && s.offer(i) {
			return true
		}
	}
	s.ended = true
	return false
}

// nearer returns the cursor that is nearer the centre, or nil if neither is in reach.
func (s *shortlist) nearer(reach float64) *cursor {
	var nearer *cursor
	if s.down.at >= 0 {
		if apart := s.centre - s.entries[s.down.at].skill; apart <= reach {
			nearer, reach = &s.down, apart
		}
	}
	if s.up.at < len(s.entries) && s.entries[s.up.at].skill-s.centre <= reach {
		nearer = &s.up
	}
	return nearer
}

// sieve returns those of 64 entries that are free, stand in an open lane, and may share the base's values.
func (s *shortlist) sieve(word int) uint64 {
	passed, reads := s.free[word], 0
	if passed != 0 && s.openLanes != s.usedLanes {
		wanted := uint64(0)
		for lanes := s.openLanes; lanes != 0; lanes &= lanes - 1 {
			wanted |= s.lanes[bits.TrailingZeros64(lanes)][word]
			reads++
		}
		passed &= wanted
	}
	for f, c := range s.judged {
		if passed == 0 || s.settled[f] == nil {
			continue
		}
		wanted := c.takeAny[word]
		for _, id := range s.settled[f] {
			if takers := c.takers[id%buckets]; takers != nil {
				wanted |= takers[word]
			}
			reads++
		}
		passed &= wanted
	}
	s.looks -= 1 + reads/8
	return passed
}

// offer puts a free entry on the list if it belongs there.
func (s *shortlist) offer(i int32) bool {
	if s.shunned[i] == s.number { // costs nothing, or a long block list could hide the whole pool
		return false
	}
	s.looks--
	x := &s.entries[i]
	if x.lanes&s.openLanes == 0 || !s.suits(0, i, &s.looks) {
		return false
	}
	s.list = append(s.list, i)
	s.supply.add(x.tally)
	quota := exactTickets + s.breadth*s.most/x.tally.players()
	for lanes := x.lanes & s.openLanes; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros64(lanes)
		if s.taken[lane]++; int(s.taken[lane]) >= quota {
			s.openLanes &^= 1 << lane
		}
	}
	return true
}
