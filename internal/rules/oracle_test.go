package rules_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/rules"
)

// oracle reads rules as plainly as possible. It shares no code with the engine.
type oracle struct {
	rules   rules.Rules
	teams   []rules.Team // one each, with no default left
	needed  int          // of the first teams
	regions []string
	battle  *rules.Battle // being filled, if any
}

var now = time.Unix(1_800_000_000, 0)

func newOracle(r rules.Rules, sizes []int, regions []string) oracle {
	o := oracle{rules: r, regions: regions, needed: r.MinTeams}
	described := r.Teams
	if described == nil {
		described = make([]rules.Team, len(sizes))
	}
	for _, d := range described {
		for range max(1, d.Count) {
			t := d
			if t.Max == 0 {
				t.Max = sizes[len(o.teams)]
			}
			if t.Min == 0 {
				t.Min = t.Max
			}
			if t.Roles == nil {
				t.Roles = r.Roles
			}
			allowed := 0
			for _, q := range t.Roles {
				if allowed += q.Max; q.Max == 0 {
					allowed += t.Max
				}
			}
			if t.Roles != nil {
				t.Max = min(t.Max, allowed)
			}
			o.teams = append(o.teams, t)
		}
	}
	if o.needed == 0 {
		o.needed = len(o.teams)
	}
	return o
}

func playersOf(tickets []*rules.Ticket) (players []rules.Player) {
	for _, t := range tickets {
		players = append(players, t.Players...)
	}
	return players
}

func meanRating(players []rules.Player) float64 {
	sum := 0.0
	for _, p := range players {
		sum += p.Rating
	}
	return sum / float64(len(players))
}

func widthOf(w rules.Window, since time.Time) float64 {
	if w.Within == 0 && w.Widen == 0 {
		return math.Inf(1)
	}
	width := w.Within + w.Widen*math.Max(0, now.Sub(since).Seconds())
	if w.UpTo != 0 {
		width = math.Min(width, w.UpTo)
	}
	return width
}

func blocked(these, those []rules.Player) bool {
	for _, a := range these {
		for _, b := range those {
			if slices.Contains(a.Blocks, b.ID) || slices.Contains(b.Blocks, a.ID) {
				return true
			}
		}
	}
	return false
}

// parties returns who came together into the running battle.
func (o oracle) parties() map[string][]rules.Player {
	parties := map[string][]rules.Player{}
	if o.battle != nil {
		for _, p := range o.battle.Present {
			key := p.Ticket
			if key == "" {
				key = "alone " + p.ID
			}
			parties[key] = append(parties[key], p.Player)
		}
	}
	return parties
}

func (o oracle) pairsSuit(tickets []*rules.Ticket) bool {
	for i, a := range tickets {
		for _, b := range tickets[:i] {
			longer := a.Since
			if b.Since.Before(longer) {
				longer = b.Since
			}
			if blocked(a.Players, b.Players) || math.Abs(meanRating(a.Players)-meanRating(b.Players)) > widthOf(o.rules.Skill, longer) {
				return false
			}
		}
		for _, party := range o.parties() {
			if blocked(a.Players, party) || math.Abs(meanRating(a.Players)-meanRating(party)) > widthOf(o.rules.Skill, a.Since) {
				return false
			}
		}
	}
	return true
}

func (o oracle) regionSuits(tickets []*rules.Ticket, region string) bool {
	for _, t := range tickets {
		for _, p := range t.Players {
			ms, measured := p.Latency[region]
			if o.rules.Latency != (rules.Window{}) && len(p.Latency) > 0 && (!measured || float64(ms) > widthOf(o.rules.Latency, t.Since)) {
				return false
			}
		}
	}
	return true
}

// common returns the values left for each attribute that someone cares about.
func (o oracle) common(tickets []*rules.Ticket) map[string][]string {
	left := map[string][]string{}
	if o.battle != nil {
		for name, value := range o.battle.Shared {
			left[name] = []string{value}
		}
	}
	for n, a := range slices.Concat(o.rules.Equal, o.rules.Overlap) {
		for _, t := range tickets {
			var takes []string
			if number, ok := t.Numbers[a.Name]; n < len(o.rules.Equal) && ok {
				takes = []string{fmt.Sprint(number)}
			} else if n < len(o.rules.Equal) {
				takes = []string{t.Strings[a.Name]}
			}
			for _, tag := range t.Tags {
				if kind, value, _ := strings.Cut(tag, ":"); n >= len(o.rules.Equal) && kind == a.Name {
					takes = append(takes, value)
				}
			}
			if takes == nil || a.Until != 0 && now.Sub(t.Since) >= time.Duration(a.Until) {
				continue
			}
			if before, ok := left[a.Name]; ok {
				takes = slices.DeleteFunc(takes, func(v string) bool { return !slices.Contains(before, v) })
			}
			left[a.Name] = takes
		}
	}
	return left
}

// maySit says whether tickets may share a match, whatever their teams.
func (o oracle) maySit(tickets []*rules.Ticket) bool {
	regions := o.regions
	if o.battle != nil {
		regions = strings.Fields(o.battle.Region)
	}
	if !o.pairsSuit(tickets) || len(regions) > 0 && !slices.ContainsFunc(regions, func(r string) bool { return o.regionSuits(tickets, r) }) {
		return false
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(o.common(tickets))), func(left []string) bool { return len(left) == 0 })
}

// teamPlays says whether a team may get newcomers in these roles.
func (o oracle) teamPlays(k int, roles []string) bool {
	team, size, count := o.teams[k], len(roles), map[string]int{}
	if o.battle != nil {
		for _, p := range o.battle.Present {
			if p.Team == k {
				size++
				count[p.Role]++
			}
		}
	}
	toCome := 0
	if running := o.battle != nil && (k < o.needed || size > len(roles)); running {
		toCome = team.Max - size
	} else if size == 0 {
		return k >= o.needed
	} else if size < team.Min {
		return false
	}
	for _, role := range roles {
		if _, known := team.Roles[role]; !known && (team.Roles != nil || role != "") {
			return false
		}
		count[role]++
	}
	for role, q := range team.Roles {
		if toCome -= max(0, q.Min-count[role]); q.Max != 0 && count[role] > q.Max {
			return false
		}
	}
	return size <= team.Max && toCome >= 0
}

func plays(p rules.Player, role string) bool {
	return role == "" || len(p.Roles) == 0 || slices.Contains(p.Roles, role)
}

// canCast tries every role for every player.
func (o oracle) canCast(k int, players []rules.Player, roles []string) bool {
	if len(roles) == len(players) {
		return o.teamPlays(k, roles)
	}
	options := []string{""}
	if o.teams[k].Roles != nil {
		options = slices.Collect(maps.Keys(o.teams[k].Roles))
	}
	return slices.ContainsFunc(options, func(role string) bool {
		return plays(players[len(roles)], role) && o.canCast(k, players, append(roles, role))
	})
}

func (o oracle) fullEnough(tickets []*rules.Ticket) bool {
	places := 0
	for _, t := range o.teams {
		places += t.Max
	}
	return o.battle != nil || len(playersOf(tickets)) == places || slices.ContainsFunc(tickets, func(t *rules.Ticket) bool {
		return o.rules.FillWait == 0 || now.Sub(t.Since) >= time.Duration(o.rules.FillWait)
	})
}

// bruteForce says whether all of chosen and some of the others make a match.
// It tries every set of tickets, and every way to share the set among the teams.
func (o oracle) bruteForce(chosen, others []*rules.Ticket) bool {
	all := slices.Concat(chosen, others)
	ticketsIn := func(set int) (tickets []*rules.Ticket) {
		for i, t := range all {
			if set>>i&1 != 0 {
				tickets = append(tickets, t)
			}
		}
		return tickets
	}
	makesTeam := remembering(func(k, set int) bool {
		players := playersOf(ticketsIn(set))
		return len(players) <= o.teams[k].Max && o.canCast(k, players, nil)
	})
	var fillsTeams, extends func(from, set int) bool
	fillsTeams = remembering(func(k, set int) bool {
		if k == len(o.teams) {
			return set == 0
		}
		for part := set; ; part = (part - 1) & set {
			if found := makesTeam(k, part) && fillsTeams(k+1, set&^part); found || part == 0 {
				return found
			}
		}
	})
	extends = func(from, set int) bool {
		if tickets := ticketsIn(set); !o.maySit(tickets) {
			return false
		} else if set != 0 && o.fullEnough(tickets) && fillsTeams(0, set) {
			return true
		}
		for i := from; i < len(all); i++ {
			if extends(i+1, set|1<<i) {
				return true
			}
		}
		return false
	}
	return extends(len(chosen), 1<<len(chosen)-1)
}

func remembering(f func(k, set int) bool) func(k, set int) bool {
	answers := map[[2]int]bool{}
	return func(k, set int) bool {
		answer, ok := answers[[2]int{k, set}]
		if !ok {
			answer = f(k, set)
			answers[[2]int{k, set}] = answer
		}
		return answer
	}
}

// judge says what is wrong with a match.
func (o oracle) judge(m rules.Match) error {
	if len(m.Tickets) == 0 || len(m.Places) != len(playersOf(m.Tickets)) {
		return errors.New("players and places differ")
	}
	roles := make([][]string, len(o.teams))
	for _, t := range m.Tickets {
		teams := map[int]bool{}
		for _, p := range t.Players {
			i := slices.IndexFunc(m.Places, func(at rules.Place) bool { return at.Player == p.ID && at.Ticket == t.ID })
			if i < 0 || !plays(p, m.Places[i].Role) {
				return fmt.Errorf("%s has no place that it plays", p.ID)
			}
			at := m.Places[i]
			teams[at.Team], roles[at.Team] = true, append(roles[at.Team], at.Role)
		}
		if len(teams) != 1 {
			return fmt.Errorf("%s is split", t.ID)
		}
	}
	for k := range o.teams {
		if !o.teamPlays(k, roles[k]) {
			return fmt.Errorf("team %d cannot play with %q", k, roles[k])
		}
	}
	if !o.fullEnough(m.Tickets) || !o.maySit(m.Tickets) {
		return errors.New("it is short too early, or its tickets do not suit")
	}
	for name, left := range o.common(m.Tickets) {
		if value, ok := m.Shared[name]; ok && !slices.Contains(left, value) {
			return fmt.Errorf("%s is %q, not one of %q", name, value, left)
		}
	}
	regions := o.regions
	if o.battle != nil {
		regions = strings.Fields(o.battle.Region)
	} else if m.Region != "" && len(regions) > 0 {
		regions = []string{m.Region}
	}
	if slices.ContainsFunc(regions, func(r string) bool { return !o.regionSuits(m.Tickets, r) }) {
		return fmt.Errorf("the region %q does not suit", m.Region)
	}
	return nil
}
