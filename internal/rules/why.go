package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Why explains why t, which may be one of the pool's tickets, has no match.
func (e *Engine) Why(t *Ticket, p Pool) Explanation {
	err := e.admit(t, e.newTally())
	if err == nil && len(regionsOf(p)) > 0 {
		err = e.checkReach(t)
	}
	p.Tickets = slices.DeleteFunc(slices.Clone(p.Tickets), func(o *Ticket) bool { return o == nil || t != nil && o.ID == t.ID })
	why := Explanation{Candidates: len(p.Tickets), Excluded: []Exclusion{}}
	if err != nil {
		why.Rule, why.Reason = Refused, "The rules refuse the ticket: "+err.Error()+"."
		return why
	}
	p.Tickets = append(p.Tickets, t)
	s := e.newSearch(p)
	i := int32(slices.IndexFunc(s.entries, func(x entry) bool { return x.Ticket == t }))
	players, suitable := s.survey(i, &why)
	x := &s.entries[i]
	waited := slices.ContainsFunc(s.entries, func(o entry) bool { return o.wait >= e.fillWait })
	needed := e.most
	if waited {
		needed = e.least
	}

	switch region := len(e.attributes); {
	case s.ready(i):
		why.Rule, why.Reason = Ready, "There is a match for the ticket."
	case region < len(s.facets) && !s.facets[region].takes[i].meets(nil):
		why.Rule = "latency"
		why.Reason = fmt.Sprintf("No region with a free worker is within %.0f ms of the ticket.", e.latency.after(x.wait))
	case players < needed:
		why.Rule, why.Reason = TooFew, fmt.Sprintf("The queue has %d of the %d players that a match needs.", players, needed)
		if players >= e.least {
			why.Reason += fmt.Sprintf(" Once a ticket has waited %v, %d will do.", e.fillWait.Round(time.Millisecond), e.least)
		}
	case suitable.players < needed && len(why.Excluded) > 0:
		most := why.Excluded[0]
		why.Rule = most.Rule
		why.Reason = fmt.Sprintf("%d of the %d other tickets %s.", most.Tickets, why.Candidates, describe(most.Rule))
	default:
		why.Rule, why.Reason = NoFit, e.misfit(suitable)
	}
	return why
}

// ready says whether a match holds an entry.
func (s *search) ready(i int32) bool {
	if s.around(i, true, true) {
		return true
	}
	// A match with free places is built around a ticket that has waited for one.
	for _, other := range slices.Clone(s.list[:min(len(s.list), exactTickets)]) {
		if s.entries[i].wait < s.fillWait && s.around(other, false, true) {
			if s.joined.has(i) {
				return true
			}
			s.disband()
		}
	}
	return false
}

// survey counts into why what each rule excludes for an entry. It returns the players of
// the whole field, and those of the entry and of the tickets that no rule excludes.
func (f *field) survey(i int32, why *Explanation) (players int, suitable headcount) {
	x := &f.entries[i]
	blocked, both := f.newBitset(), f.newTally()
	for _, enemy := range f.enemiesOf(i) {
		blocked.set(enemy)
	}
	facetRules := make([]string, len(f.facets))
	for n := range facetRules {
		facetRules[n] = "latency"
		if n < len(f.attributes) {
			facetRules[n] = f.attributes[n].rule()
		}
	}
	counts := map[string]int{}
	for j := range int32(len(f.entries)) {
		other, excluded := &f.entries[j], false
		players += other.tally.players()
		if j == i {
			suitable.add(x.tally)
			continue
		}
		judge := func(rule string, broken bool) {
			if broken {
				counts[rule]++
				excluded = true
			}
		}
		judge("skill", math.Abs(x.skill-other.skill) > max(x.window, other.window))
		judge("blocks", blocked.has(j))
		for n, c := range f.facets {
			judge(facetRules[n], !c.takes[i].meets(c.takes[j]))
		}
		copy(both, x.tally)
		both.merge(other.tally, 1)
		room := f.seatsBoth(x.tally, other.tally, both, func(s *shape, t tally) bool { return t.players() <= s.max })
		judge("teams", !room)
		judge("roles", room && !f.seatsBoth(x.tally, other.tally, both, func(s *shape, t tally) bool { return s.holds(t, s.max) }))
		if !excluded {
			why.Compatible++
			suitable.add(other.tally)
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(counts)) {
		why.Excluded = append(why.Excluded, Exclusion{rule, counts[rule]})
	}
	slices.SortStableFunc(why.Excluded, func(a, b Exclusion) int { return cmp.Compare(b.Tickets, a.Tickets) })
	return players, suitable
}

// seatsBoth says whether two parties, each of which fits some team, fit one team together or two apart.
func (e *Engine) seatsBoth(a, b, both tally, fits func(*shape, tally) bool) bool {
	homes := 0
	for _, s := range e.teams {
		if fits(s, a) || fits(s, b) {
			if homes++; homes == 2 || fits(s, both) {
				return true
			}
		}
	}
	return false
}

func describe(rule string) string {
	switch kind, name, _ := strings.Cut(rule, ":"); kind {
	case "skill":
		return "are outside its skill window"
	case "latency":
		return "share no region with it"
	case "blocks":
		return "block one of its players or are blocked by one"
	case "teams":
		return "are too large to play beside it"
	case "roles":
		return "need a role that it takes"
	case "equal":
		return fmt.Sprintf("differ from it in %q", name)
	default:
		return fmt.Sprintf("share no %q with it", name)
	}
}

// misfit says why enough players make no match.
func (e *Engine) misfit(suitable headcount) string {
	for role, name := range e.roles {
		needed := 0
		for _, s := range e.teams {
			if s.required {
				needed += s.quotas[role].Min
			}
		}
		if suitable.able[role] < needed {
			return fmt.Sprintf("A match needs %d as %s, and the players who suit the ticket have %d.", needed, name, suitable.able[role])
		}
	}
	return "Enough players suit the ticket, but their parties, roles or rules make no match with one another."
}
