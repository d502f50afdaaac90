package rules

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Check refuses a ticket that is past a limit or could never be matched, and says why.
func (e *Engine) Check(t *Ticket) error {
	if err := e.admit(t, e.newTally()); err != nil {
		return err
	}
	return e.checkReach(t)
}

func (e *Engine) newTally() tally { return make(tally, 1<<len(e.roles)) }

// admit is Check but for latency, which a pool judges by its own regions. It counts t's players into an empty tally.
func (e *Engine) admit(t *Ticket, players tally) error {
	switch {
	case t == nil || len(t.Players) == 0:
		return errors.New("a ticket needs a player")
	case len(t.Players) > e.largest:
		return fmt.Errorf("a party of %d is larger than any team; the largest holds %d", len(t.Players), e.largest)
	}
	if err := checkFields(t); err != nil {
		return err
	}
	for i := range t.Players {
		p := &t.Players[i]
		if err := checkPlayer(p); err != nil {
			return fmt.Errorf("player %.40q: %w", p.ID, err)
		}
		for j := range i {
			if t.Players[j].ID == p.ID {
				return fmt.Errorf("player %q is in the ticket twice", p.ID)
			}
		}
		players.add(e.rolesOf(p), 1)
	}
	for _, k := range e.kinds {
		if s := e.teams[k]; s.holds(players, s.max) {
			return nil
		}
	}
	for i := range t.Players {
		if p := &t.Players[i]; e.rolesOf(p) == 0 {
			return fmt.Errorf("player %q plays none of this mode's roles, which are %s", p.ID, strings.Join(e.roles, ", "))
		}
	}
	return fmt.Errorf("the party's roles fit no team; the largest takes %s", e.describeQuotas())
}

func (e *Engine) describeQuotas() string {
	s := e.teams[slices.IndexFunc(e.teams, func(s *shape) bool { return s.max == e.largest })]
	var parts []string
	for r, name := range e.roles {
		q := s.quotas[r]
		if most := int(s.limit[1<<r]); most > q.Min {
			parts = append(parts, fmt.Sprintf("%d to %d as %s", q.Min, most, name))
		} else if most > 0 {
			parts = append(parts, fmt.Sprintf("%d as %s", most, name))
		}
	}
	return strings.Join(parts, ", ")
}

func tooLong(text string) bool { return len(text) > MaxText }

func checkFields(t *Ticket) error {
	switch {
	case t.ID == "" || tooLong(t.ID):
		return fmt.Errorf("a ticket's id takes 1 to %d bytes", MaxText)
	case len(t.Numbers) > MaxFields || len(t.Strings) > MaxFields:
		return fmt.Errorf("a ticket holds at most %d numbers and %[1]d strings", MaxFields)
	case len(t.Tags) > MaxTags:
		return fmt.Errorf("a ticket holds at most %d tags", MaxTags)
	case slices.ContainsFunc(t.Tags, tooLong):
		return fmt.Errorf("a tag takes at most %d bytes", MaxText)
	}
	for name, n := range t.Numbers {
		if tooLong(name) {
			return fmt.Errorf("a number's name takes at most %d bytes", MaxText)
		} else if !finite(n) {
			return fmt.Errorf("the number %q is %v; it must be finite", name, n)
		}
	}
	for name, text := range t.Strings {
		if tooLong(name) || tooLong(text) {
			return fmt.Errorf("the string %.40q is too long; its name and its value take at most %d bytes each", name, MaxText)
		}
	}
	return nil
}

func checkPlayer(p *Player) error {
	switch {
	case p.ID == "" || tooLong(p.ID):
		return fmt.Errorf("an id takes 1 to %d bytes", MaxText)
	case !finite(p.Rating) || math.Abs(p.Rating) > MaxRating:
		return fmt.Errorf("the rating %v is not between -%d and %[2]d", p.Rating, MaxRating)
	case len(p.Roles) > MaxFields || slices.ContainsFunc(p.Roles, tooLong):
		return fmt.Errorf("a player lists at most %d roles, of at most %d bytes each", MaxFields, MaxText)
	case len(p.Blocks) > MaxBlocks || slices.ContainsFunc(p.Blocks, tooLong):
		return fmt.Errorf("a player blocks at most %d ids, of at most %d bytes each", MaxBlocks, MaxText)
	case len(p.Latency) > MaxRegions:
		return fmt.Errorf("a player reports its latency to at most %d regions", MaxRegions)
	}
	for region, ms := range p.Latency {
		if tooLong(region) {
			return fmt.Errorf("a region's name takes at most %d bytes", MaxText)
		} else if ms < 0 || ms > MaxLatency {
			return fmt.Errorf("the latency to %q, %d ms, is not between 0 and %d", region, ms, MaxLatency)
		}
	}
	return nil
}

// checkReach refuses a ticket that no wait brings within reach of a region.
func (e *Engine) checkReach(t *Ticket) error {
	first := slices.IndexFunc(t.Players, hasMeasured)
	if first < 0 || e.latency == (Window{}) {
		return nil
	}
	limit := e.latency.after(math.MaxInt64)
	for region := range t.Players[first].Latency {
		if t.reaches(region, limit) {
			return nil
		}
	}
	limit = min(limit, MaxLatency)
	if len(t.Players) > 1 {
		return fmt.Errorf("no region is within %v ms of every player of the party", limit)
	}
	return fmt.Errorf("no region is within %v ms of the player", limit)
}

func hasMeasured(p Player) bool { return len(p.Latency) > 0 }

// reaches says whether all of t's players may play in a region.
func (t *Ticket) reaches(region string, limit float64) bool {
	for i := range t.Players {
		latency := t.Players[i].Latency
		if ms, ok := latency[region]; len(latency) > 0 && (!ok || float64(ms) > limit) {
			return false
		}
	}
	return true
}

func (t *Ticket) skill() float64 {
	sum := 0.0
	for i := range t.Players {
		sum += t.Players[i].Rating
	}
	return sum / float64(len(t.Players))
}

// waited is never negative, since the clock that stamped t may be ahead.
func (t *Ticket) waited(now time.Time) time.Duration { return max(now.Sub(t.Since), 0) }

// attribute is one of Equal, or with a prefix one of Overlap.
type attribute struct {
	Attribute
	prefix string
}

func (a attribute) rule() string {
	if a.prefix == "" {
		return "equal:" + a.Name
	}
	return "overlap:" + a.Name
}

// values appends those that a ticket takes, favourite first. None is any.
func (a attribute) values(to []string, t *Ticket, wait time.Duration) []string {
	if a.Until > 0 && wait >= time.Duration(a.Until) {
		return to
	}
	if a.prefix != "" {
		for _, tag := range t.Tags {
			if value, ok := strings.CutPrefix(tag, a.prefix); ok {
				to = append(to, value)
			}
		}
		return to
	}
	text := t.Strings[a.Name]
	if n, ok := t.Numbers[a.Name]; ok && text == "" {
		switch {
		case n == 0: // of either sign
			text = "0"
		case n == math.Trunc(n) && math.Abs(n) < 1e21:
			text = strconv.FormatFloat(n, 'f', -1, 64)
		default:
			text = strconv.FormatFloat(n, 'g', -1, 64)
		}
	}
	return append(to, text)
}
