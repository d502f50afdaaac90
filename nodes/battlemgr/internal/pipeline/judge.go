package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/rules"
)

// LongestWaiting orders tickets.
func LongestWaiting(a, b *rules.Ticket) int {
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
}

// judge checks the proposals of one round.
type judge struct {
	teams []int
	pool  rules.Pool
	byID  map[string]*rules.Ticket
}

func newJudge(teams []int, pool rules.Pool) *judge {
	j := &judge{teams, pool, make(map[string]*rules.Ticket, len(pool.Tickets))}
	for _, t := range pool.Tickets {
		j.byID[t.ID] = t
	}
	return j
}

// check returns the match that p stands for, which shares no memory with it.
func (j *judge) check(p match.Proposal) (rules.Match, error) {
	m := rules.Match{Region: p.Region, Shared: maps.Clone(p.Shared)}
	switch {
	case math.IsNaN(p.Score):
		return m, errors.New("a proposal's score is NaN")
	case len(p.Teams) > len(j.teams):
		return m, fmt.Errorf("a proposal has %d teams, and the mode %d", len(p.Teams), len(j.teams))
	case p.Region != "" && !slices.Contains(j.pool.Regions, p.Region):
		return m, fmt.Errorf("a proposal's region %.64q is not one of the round's", p.Region)
	case len(p.Shared) > rules.MaxAttributes || !allText(p.Shared) || !allText(p.Roles):
		return m, fmt.Errorf("a proposal takes %d shared values; they and its roles are UTF-8 of at most %d bytes", rules.MaxAttributes, rules.MaxText)
	}
	for team, tickets := range p.Teams {
		free := j.teams[team]
		for _, named := range tickets {
			if named == nil || j.byID[named.ID] == nil {
				return m, errors.New("a proposal has a ticket that is not one of the round's")
			}
			t := j.byID[named.ID]
			if slices.Contains(m.Tickets, t) {
				return m, fmt.Errorf("a proposal has ticket %s twice", t.ID)
			}
			if free -= len(t.Players); free < 0 {
				return m, fmt.Errorf("a proposal has more than %d players in team %d", j.teams[team], team)
			}
			m.Tickets = append(m.Tickets, t)
			for _, player := range t.Players {
				m.Places = append(m.Places, rules.Place{Ticket: t.ID, Player: player.ID, Team: team, Role: p.Roles[player.ID]})
			}
		}
	}
	if len(m.Tickets) == 0 {
		return m, errors.New("a proposal has no ticket")
	}
	return m, nil
}

func allText(values map[string]string) bool {
	for key, value := range values {
		if max(len(key), len(value)) > rules.MaxText || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return false
		}
	}
	return true
}

func proposalOf(m rules.Match, teams int) match.Proposal {
	p := match.Proposal{Teams: make([][]*match.Ticket, teams), Roles: map[string]string{}, Region: m.Region, Shared: m.Shared}
	teamOf := map[string]int{}
	for _, place := range m.Places {
		if teamOf[place.Ticket] = place.Team; place.Role != "" {
			p.Roles[place.Player] = place.Role
		}
	}
	for _, t := range m.Tickets {
		p.Teams[teamOf[t.ID]] = append(p.Teams[teamOf[t.ID]], t)
	}
	return p
}
