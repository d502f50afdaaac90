package rules

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// Verify says which rule a match breaks, if any. It reads p's Regions and Now, not its Tickets.
// An error starts with the rule's name.
func (e *Engine) Verify(m Match, p Pool) error {
	for _, check := range []func(Match, Pool) error{
		e.verifyTickets, e.verifyTeams, e.verifySkill, e.verifyLatency, e.verifyAttributes, verifyBlocks,
	} {
		if err := check(m, p); err != nil {
			return err
		}
	}
	return nil
}

func (m Match) present() []Present {
	if m.Battle == nil {
		return nil
	}
	return m.Battle.Present
}

func (e *Engine) verifyTickets(m Match, _ Pool) error {
	if len(m.Tickets) == 0 || len(m.Tickets) > e.most {
		return fmt.Errorf("teams: a match holds 1 to %d tickets, not %d", e.most, len(m.Tickets))
	}
	tickets, players := map[string]bool{}, map[string]bool{}
	for _, p := range m.present() {
		players[p.ID] = true
	}
	for _, t := range m.Tickets {
		if err := e.admit(t, e.newTally()); err != nil {
			return fmt.Errorf("tickets: %w", err)
		}
		if tickets[t.ID] {
			return fmt.Errorf("tickets: %q is in the match twice", t.ID)
		}
		tickets[t.ID] = true
		for _, p := range t.Players {
			if players[p.ID] {
				return fmt.Errorf("tickets: player %q is in the match twice", p.ID)
			}
			players[p.ID] = true
		}
	}
	return nil
}

// squad counts the players that a match puts into one team.
type squad struct {
	size  int
	roles [MaxRoles]int
}

func (e *Engine) squads(m Match) ([]squad, error) {
	places := map[string]Place{}
	for _, place := range m.Places {
		places[place.Player] = place
	}
	squads, players := make([]squad, len(e.teams)), 0
	for _, t := range m.Tickets {
		for _, p := range t.Players {
			place, ok := places[p.ID]
			switch {
			case !ok || place.Ticket != t.ID:
				return nil, fmt.Errorf("teams: player %q of ticket %q has no place", p.ID, t.ID)
			case place.Team < 0 || place.Team >= len(e.teams):
				return nil, fmt.Errorf("teams: player %q is in team %d, and the teams are 0 to %d", p.ID, place.Team, len(e.teams)-1)
			case place.Team != places[t.Players[0].ID].Team:
				return nil, fmt.Errorf("teams: the party of ticket %q is split", t.ID)
			}
			players++
			squads[place.Team].size++
			switch role := slices.Index(e.roles, place.Role); {
			case !e.teams[place.Team].hasRoles && place.Role == "":
			case !e.teams[place.Team].hasRoles || role < 0:
				return nil, fmt.Errorf("roles: team %d has no role %.40q for player %q", place.Team, place.Role, p.ID)
			case e.rolesOf(&p)>>role&1 == 0:
				return nil, fmt.Errorf("roles: player %q does not play %s", p.ID, place.Role)
			default:
				squads[place.Team].roles[role]++
			}
		}
	}
	if players != len(m.Places) {
		return nil, fmt.Errorf("teams: there are %d places for %d players", len(m.Places), players)
	}
	return squads, nil
}

func (e *Engine) verifyTeams(m Match, p Pool) error {
	squads, err := e.squads(m)
	if err != nil {
		return err
	}
	for k, squad := range squads {
		s := e.teams[k]
		if m.Battle != nil {
			s = e.rest(m.Battle, k)
		}
		running := m.Battle != nil && s.required
		if squad.size == 0 && (running || !s.required) {
			continue
		}
		least, toCome := s.min, 0
		if running {
			least, toCome = 1, s.max-squad.size
		}
		if squad.size > s.max {
			return fmt.Errorf("teams: team %d gets %d players, and has room for %d", k, squad.size, s.max)
		} else if squad.size < least {
			return fmt.Errorf("teams: team %d gets %d players, and needs %d", k, squad.size, least)
		}
		for r, name := range e.roles {
			q, n := s.quotas[r], squad.roles[r]
			if n > q.Max {
				return fmt.Errorf("roles: team %d gets %d as %s, and has room for %d", k, n, name, q.Max)
			}
			if toCome -= max(q.Min-n, 0); toCome < 0 {
				return fmt.Errorf("roles: team %d gets %d as %s, and needs %d", k, n, name, q.Min)
			}
		}
	}
	waited := func(t *Ticket) bool { return t.waited(p.Now) >= e.fillWait }
	if m.Battle == nil && len(m.Places) < e.most && !slices.ContainsFunc(m.Tickets, waited) {
		return fmt.Errorf("fill_wait: the match has free places, and no ticket has waited %v", e.fillWait)
	}
	return nil
}

func (e *Engine) verifySkill(m Match, p Pool) error {
	var others []span
	if m.Battle != nil {
		for _, skill := range m.Battle.skills() {
			others = append(others, span{skill: skill})
		}
	}
	for _, t := range m.Tickets {
		own := span{t.skill(), e.skill.after(t.waited(p.Now))}
		for _, other := range others {
			if apart, window := math.Abs(own.skill-other.skill), max(own.window, other.window); apart > window {
				return fmt.Errorf("skill: ticket %q is %.6g from another, and their window is %.6g", t.ID, apart, window)
			}
		}
		others = append(others, own)
	}
	return nil
}

func (e *Engine) verifyLatency(m Match, p Pool) error {
	regions := regionsOf(p) // with no region named, the match may be sent to any
	switch {
	case e.latency == (Window{}):
		return nil
	case m.Battle != nil:
		regions = regionsOf(Pool{Regions: []string{m.Battle.Region}})
	case m.Region != "" && len(regions) > 0:
		if !slices.Contains(regions, m.Region) {
			return fmt.Errorf("latency: no worker can take a battle in %.40q", m.Region)
		}
		regions = []string{m.Region}
	}
	for _, t := range m.Tickets {
		limit := e.latency.after(t.waited(p.Now))
		for _, region := range regions {
			if !t.reaches(region, limit) {
				return fmt.Errorf("latency: ticket %q is not within %.6g ms of %q", t.ID, limit, region)
			}
		}
	}
	return nil
}

func (e *Engine) verifyAttributes(m Match, p Pool) error {
	for _, a := range e.attributes {
		var lists [][]string
		if value, ok := m.Shared[a.Name]; ok {
			lists = append(lists, []string{value})
		}
		if m.Battle != nil {
			if value, ok := m.Battle.Shared[a.Name]; ok {
				lists = append(lists, []string{value})
			}
		}
		if !agree(append(lists, a.listsOf(m.Tickets, p.Now)...)) {
			return errors.New(a.rule() + ": no value suits the whole match")
		}
	}
	return nil
}

// listsOf returns the values of each ticket that does not take any.
func (a attribute) listsOf(tickets []*Ticket, now time.Time) (lists [][]string) {
	for _, t := range tickets {
		if values := a.values(nil, t, t.waited(now)); len(values) > 0 {
			lists = append(lists, values)
		}
	}
	return lists
}

// agree says whether some value is in all the lists.
func agree(lists [][]string) bool {
	return len(lists) == 0 || slices.ContainsFunc(lists[0], func(value string) bool {
		return !slices.ContainsFunc(lists, func(list []string) bool { return !slices.Contains(list, value) })
	})
}

func verifyBlocks(m Match, _ Pool) error {
	const present = -1 // all in the running battle count as one party
	party, blocks := map[string]int{}, map[string][]string{}
	for _, p := range m.present() {
		party[p.ID], blocks[p.ID] = present, p.Blocks
	}
	for n, t := range m.Tickets {
		for _, p := range t.Players {
			party[p.ID], blocks[p.ID] = n, p.Blocks
		}
	}
	for _, player := range slices.Sorted(maps.Keys(blocks)) {
		for _, blocked := range blocks[player] {
			if n, ok := party[blocked]; ok && n != party[player] {
				return fmt.Errorf("blocks: player %q blocks %q", player, blocked)
			}
		}
	}
	return nil
}
