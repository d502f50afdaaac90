package rules

import "math"

// The work of a call is counted in steps, each about one look at one ticket.
const (
	// exactTickets is the size of pool up to which a search never gives up.
	exactTickets = 12
	// Every search may take baseSteps, and stepsPerPlace for each place of a match.
	baseSteps, stepsPerPlace = 1000, 32
	// reserveSteps is shared by the searches of a call. Each may draw a part of what is left,
	// so a small pool is searched deeply, and hopeless tickets never take another's own steps.
	reserveSteps, reserveParts = 2_000_000, 16
)

// search builds matches one at a time, by backtracking over a shortlist.
type search struct {
	shortlist
	lineups []lineup
	deal    deal
	reserve int
	own     int // the steps of every search

	plan    []*lineup // the teams to fill, in order
	full    bool      // to their maximum, or else only until they can play
	demand  headcount // of the plan, when it was made
	anchor  int32     // the entry that the match is built around, or -1
	history []*lineup // where each who has joined went

	// An exact search remembers its dead ends, which bounds it by the subsets of the pool.
	exact    bool
	picked   uint64 // positions in the shortlist
	deadEnds map[deadEnd]bool
}

type deadEnd struct {
	stage, from int
	picked      uint64
}

func (e *Engine) newSearch(p Pool) *search {
	f := e.newField(p)
	s := &search{
		lineups: make([]lineup, len(e.teams)), deadEnds: map[deadEnd]bool{},
		deal:    deal{entries: f.entries, scratch: e.newTally()},
		reserve: reserveSteps, own: baseSteps + stepsPerPlace*e.most,
	}
	s.group = &group{field: f, joined: f.newBitset(), barred: make([]int32, len(f.entries)), shunned: make([]int32, len(f.entries))}
	for k, shape := range e.teams {
		s.lineups[k] = lineup{shape: shape, places: shape.max, load: e.newTally()}
	}
	return s
}

// begin gives a search its steps, and a shortlist that grows from a skill at a place among the entries.
// It returns those steps, for repay.
func (s *search) begin(centre float64, at int) int {
	s.exact = s.left <= exactTickets
	s.steps = s.own + s.reserve/reserveParts
	breadth := 2
	if s.steps > 4*s.own {
		breadth = 8
	}
	if s.exact {
		s.steps = math.MaxInt / 2
	}
	s.restart(centre, at, s.steps, breadth)
	return s.steps
}

// repay takes from the reserve what a search spent beyond its own steps.
func (s *search) repay(given int) {
	spent := given - s.steps + given - s.looks
	s.reserve = max(s.reserve-max(spent-s.own, 0), 0)
}

// around looks for a match that holds an entry: a full one, or else one with free
// places, as allowed. If it finds one, that stays in the lineups until take.
func (s *search) around(i int32, full, short bool) bool {
	x := &s.entries[i]
	short = short && s.least < s.most && x.wait >= s.fillWait
	if !full && !short {
		return false
	}
	s.reset(len(s.facets))
	s.addSkill(span{x.skill, x.window})
	for f, c := range s.judged {
		if s.settled[f] = c.takes[i]; !c.takes[i].meets(nil) {
			return false
		}
	}
	s.shun(s.enemiesOf(i))
	s.shunned[i], s.anchor = s.number, i
	defer s.repay(s.begin(x.skill, int(i)))

	if full && s.sparing(short, func() bool { return s.seatAnchor(true) }) {
		return true
	}
	if short && s.seatAnchor(false) {
		s.topUp()
		return true
	}
	return false
}

// sparing runs try, and keeps half of the steps from it if another attempt is to follow.
func (s *search) sparing(another bool, try func() bool) bool {
	kept := 0
	if another {
		kept = s.steps / 2
	}
	s.steps -= kept
	found := try()
	s.steps += kept
	return found
}

// seatAnchor tries the anchor in each kind of team.
func (s *search) seatAnchor(full bool) bool {
	x := &s.entries[s.anchor]
	for n, k := range s.kinds {
		home := &s.lineups[k]
		if s.steps <= 0 || !home.fits(x.tally) {
			continue
		}
		home.add(s.anchor, x)
		s.plan = append(s.plan[:0], home)
		for k := range s.lineups {
			if t := &s.lineups[k]; t != home && (full || t.required) {
				s.plan = append(s.plan, t)
			}
		}
		if s.sparing(n < len(s.kinds)-1, func() bool { return s.follow(full, 0) }) {
			return true
		}
		home.empty()
	}
	return false
}

// follow fills the teams of the plan, the first of them from a position in the shortlist on.
func (s *search) follow(full bool, from int) bool {
	s.full, s.picked = full, 0
	s.demand = s.lacking(0)
	if s.exact {
		clear(s.deadEnds)
	}
	return !s.hopeless() && s.fill(0, from)
}

// fill completes the plan from one of its teams on. When it fails, it leaves all as it was.
func (s *search) fill(stage, from int) bool {
	t := s.plan[stage]
	// A team that can play need not grow here: whatever match holds more also works without them.
	if t.size() == t.max || !s.full && t.accepts(t.load) {
		return s.advance(stage + 1)
	}
	counted := false
	for at := from; s.steps > 0 && s.has(at); at++ {
		s.steps--
		i := s.list[at]
		if !t.fits(s.entries[i].tally) || !s.admits(i) {
			continue
		}
		if len(t.members) == 0 {
			t.first = at
		}
		s.join(t, i)
		s.picked ^= 1 << at
		if s.fill(stage, at+1) {
			return true
		}
		s.picked ^= 1 << at
		s.leave()
		// Counting heads costs a pass over the list, so it waits for the first failure.
		if s.steps <= 0 || s.hopeless() || !counted && !s.enough(stage) {
			break
		}
		counted = true
	}
	return false
}

// advance starts on a stage of the plan.
func (s *search) advance(stage int) bool {
	if stage == len(s.plan) {
		return true
	}
	from := 0
	if last := s.plan[stage-1]; stage > 1 && last.shape == s.plan[stage].shape {
		from = last.first + 1 // teams that are alike are tried in one order only
	}
	if !s.exact {
		return s.fill(stage, from)
	}
	here := deadEnd{stage, from, s.picked}
	if s.deadEnds[here] {
		return false
	}
	s.deadEnds[here] = true // after a success nobody asks
	return s.fill(stage, from)
}

// lacking counts the players that the plan still needs, from a stage on.
func (s *search) lacking(stage int) (h headcount) {
	s.steps -= len(s.plan) / 4
	for _, t := range s.plan[stage:] {
		size := t.min
		if s.full {
			size = t.max
		}
		h.players += max(size-t.size(), 0)
		for role := range s.roles {
			h.able[role] += max(t.quotas[role].Min-t.load.able(role), 0)
		}
	}
	return h
}

// hopeless says whether the whole shortlist is too little for the plan.
func (s *search) hopeless() bool { return s.ended && !s.supply.covers(&s.demand) }

// enough says whether those who could still join might be enough for the rest of the plan.
func (s *search) enough(stage int) bool {
	var supply headcount
	demand := s.lacking(stage)
	for at := 0; s.has(at); at++ {
		s.steps--
		if i := s.list[at]; s.admits(i) {
			if supply.add(s.entries[i].tally); supply.covers(&demand) {
				return true
			}
		}
	}
	return false
}

// topUp fills what it can of the open teams, and then opens others.
func (s *search) topUp() {
	s.steps = max(s.steps, s.own)
	s.grow(s.lineups)
	var last *lineup // the latest that it tried to open
	for k := range s.lineups {
		t, from := &s.lineups[k], 0
		if t.open() {
			continue
		}
		if last != nil && last.shape == t.shape {
			if !last.open() {
				continue
			}
			from = last.first + 1
		}
		last, s.plan = t, append(s.plan[:0], t)
		if s.follow(false, from) {
			s.grow(s.lineups[k : k+1])
		}
	}
}

// grow takes whoever fits into one of these teams that is open, into the emptiest.
func (s *search) grow(teams []lineup) {
	room := 0
	for k := range teams {
		if t := &teams[k]; t.open() {
			room += t.max - t.size()
		}
	}
	for at := 0; room > 0 && s.has(at); at++ {
		i := s.list[at]
		if !s.admits(i) {
			continue
		}
		var best *lineup
		for k := range teams {
			t := &teams[k]
			if t.open() && t.fits(s.entries[i].tally) && (best == nil || fuller(best, best.size(), t, t.size()) > 0) {
				best = t
			}
		}
		if best != nil {
			s.join(best, i)
			room -= s.entries[i].tally.players()
		}
	}
}

func (s *search) join(t *lineup, i int32) {
	t.add(i, &s.entries[i])
	s.push(i)
	s.history = append(s.history, t)
}

// leave undoes the latest join.
func (s *search) leave() {
	t := s.history[len(s.history)-1]
	i := t.members[len(t.members)-1]
	s.history, t.members = s.history[:len(s.history)-1], t.members[:len(t.members)-1]
	t.load.merge(s.entries[i].tally, -1)
	s.pop(i)
}
