package rules

import (
	"math/bits"
	"slices"
)

// roleSet has a bit for each of an Engine's roles.
type roleSet uint8

const everyRole = ^roleSet(0)

// tally counts, for each roleSet, the players who can play nothing outside it. By Hall's
// theorem that is all one needs to tell whether players can meet quotas, so nobody is
// given a role until the match is made. Its last number counts all the players.
type tally []int16

// add counts n players who can play these roles.
func (t tally) add(roles roleSet, n int16) {
	for set := range t {
		if roles&^roleSet(set) == 0 {
			t[set] += n
		}
	}
}

// merge adds other, or with a sign of -1 takes it away.
func (t tally) merge(other tally, sign int16) {
	for set, n := range other {
		t[set] += sign * n
	}
}

func (t tally) players() int { return int(t[len(t)-1]) }

// able counts the players who can play a role.
func (t tally) able(role int) int { return t.players() - int(t[(len(t)-1)&^(1<<role)]) }

// shape is what the rules ask of one team. Teams that are alike share one.
type shape struct {
	min, max int
	required bool
	hasRoles bool
	quotas   [MaxRoles]Quota // here a Max of zero is nobody

	limit   tally // the largest tally that the team can take
	outside tally // the places that are kept for roles outside each set
}

func (s *shape) alike(o *shape) bool {
	return s.min == o.min && s.max == o.max && s.required == o.required && s.quotas == o.quotas
}

func (s *shape) quotaOf(set roleSet) (total Quota) {
	for ; set != 0; set &= set - 1 {
		q := s.quotas[bits.TrailingZeros8(uint8(set))]
		total.Min += q.Min
		total.Max += q.Max
	}
	return total
}

// tabulate narrows the team's size to what its quotas allow, and works out its tables.
func (s *shape) tabulate(roles int) {
	total := s.quotaOf(everyRole)
	if s.hasRoles {
		s.min, s.max = max(s.min, total.Min), min(s.max, total.Max)
	}
	s.limit, s.outside = make(tally, 1<<roles), make(tally, 1<<roles)
	for set := range s.limit {
		s.limit[set] = int16(s.max)
		if s.hasRoles {
			inside := s.quotaOf(roleSet(set))
			s.outside[set] = int16(total.Min - inside.Min)
			s.limit[set] = min(int16(inside.Max), int16(s.max)-s.outside[set])
		}
	}
}

// holds says whether these players, joined by the right others, make a team of this size.
func (s *shape) holds(t tally, size int) bool {
	for set, n := range t {
		if n > s.limit[set] || int(n+s.outside[set]) > size {
			return false
		}
	}
	return true
}

// rest returns the shape of the places that a running battle's team has left. If they are
// too few to meet the quotas, as after a change of rules, they go to the roles that it lacks.
func (e *Engine) rest(b *Battle, team int) *shape {
	s := *e.teams[team]
	for _, p := range b.Present {
		if p.Team != team {
			continue
		}
		s.required, s.max = true, max(s.max-1, 0)
		if r := slices.Index(e.roles, p.Role); r >= 0 {
			s.quotas[r] = Quota{max(s.quotas[r].Min-1, 0), max(s.quotas[r].Max-1, 0)}
		}
	}
	if s.max == e.teams[team].max {
		return e.teams[team]
	}
	if s.quotaOf(everyRole).Min > s.max {
		for r, q := range s.quotas {
			s.quotas[r] = Quota{Max: q.Min}
		}
	}
	s.tabulate(len(e.roles))
	return &s
}

// lineup is a team in the making.
type lineup struct {
	*shape
	// running marks a team that a running battle has or needs. It takes players one by one,
	// however far it is from its minimum.
	running bool
	members []int32 // entries
	load    tally   // of members
	first   int     // where its first member stands in the shortlist

	places  int     // when empty
	present int     // players in the running battle
	ratings float64 // their sum
}

func (t *lineup) size() int { return t.load.players() }

func (t *lineup) open() bool { return t.running || len(t.members) > 0 }

func (t *lineup) fits(more tally) bool {
	for set := len(more) - 1; set >= 0; set-- {
		if t.load[set]+more[set] > t.limit[set] {
			return false
		}
	}
	return true
}

// accepts says whether the team could play with exactly these players.
func (t *lineup) accepts(load tally) bool {
	if t.running {
		return t.holds(load, t.max)
	}
	return load.players() >= t.min && t.holds(load, load.players())
}

func (t *lineup) add(i int32, x *entry) {
	t.members = append(t.members, i)
	t.load.merge(x.tally, 1)
}

func (t *lineup) empty() {
	t.members = t.members[:0]
	clear(t.load)
}

// fuller compares how full two teams would be with so many members' players in each.
func fuller(a *lineup, inA int, b *lineup, inB int) int {
	return (a.present+inA)*b.places - (b.present+inB)*a.places
}

// rolesOf returns the roles of the rules that a player will play.
func (e *Engine) rolesOf(p *Player) (set roleSet) {
	if len(p.Roles) == 0 {
		return roleSet(1<<len(e.roles) - 1)
	}
	for _, name := range p.Roles {
		if r := slices.Index(e.roles, name); r >= 0 {
			set |= 1 << r
		}
	}
	return set
}

// cast gives a role to each of a team's players, whose places are in the same order.
// All try for their favourites, earlier players first, then for their second choices, and so on.
func (e *Engine) cast(t *lineup, players []*Player, places []Place) {
	size := t.size()
	if t.running {
		size = t.max
	}
	left := len(players)
	try := func(i, role int) {
		if places[i].Role != "" || role < 0 {
			return
		}
		could := e.rolesOf(players[i])
		t.load.add(could, -1)
		t.load.add(1<<role, 1)
		if t.holds(t.load, size) {
			places[i].Role = e.roles[role]
			left--
			return
		}
		t.load.add(1<<role, -1)
		t.load.add(could, 1)
	}
	for choice := 0; choice < MaxFields && left > 0; choice++ {
		for i, p := range players {
			if choice < len(p.Roles) {
				try(i, slices.Index(e.roles, p.Roles[choice]))
			}
		}
	}
	for role := range e.roles { // only those who play anything are left
		for i := range players {
			try(i, role)
		}
	}
}
