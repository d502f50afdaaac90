package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// faults collects what is wrong with rules, each fault under its key.
type faults []error

func (f *faults) add(key, format string, args ...any) {
	*f = append(*f, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
}

func (f *faults) count(key string, n int) {
	if n < 0 || n > MaxPlayers {
		f.add(key, "%d is not between 0 and %d", n, MaxPlayers)
	}
}

func (f *faults) bounds(key string, least, most int) {
	f.count(key+".min", least)
	f.count(key+".max", most)
	if most > 0 && least > most {
		f.add(key+".min", "%d is more than max, %d", least, most)
	}
}

func (f *faults) duration(key string, d Duration) {
	if d < 0 {
		f.add(key, "a wait cannot be negative")
	}
}

func (f *faults) quotas(key string, quotas map[string]Quota) {
	for _, role := range slices.Sorted(maps.Keys(quotas)) {
		if role == "" || len(role) > MaxText {
			f.add(key, "a role's name takes 1 to %d bytes", MaxText)
			continue
		}
		f.bounds(key+"."+role, quotas[role].Min, quotas[role].Max)
	}
}

func (f *faults) window(key string, w Window) {
	before := len(*f)
	for i, n := range []float64{w.Within, w.Widen, w.UpTo} {
		if n < 0 || !finite(n) {
			f.add(key+"."+[]string{"within", "widen", "up_to"}[i], "%v is not a number of 0 or more", n)
		}
	}
	switch {
	case len(*f) > before || w.UpTo == 0:
	case w.UpTo < w.Within:
		f.add(key+".up_to", "%v is less than within, %v", w.UpTo, w.Within)
	case w.UpTo > w.Within && w.Widen == 0:
		f.add(key+".up_to", "the window never grows to %v; set widen, or within", w.UpTo)
	}
}

func (f *faults) attributes(key string, list []Attribute, seen map[string]bool) {
	for i, a := range list {
		key := fmt.Sprintf("%s[%d]", key, i)
		switch {
		case a.Name == "" || len(a.Name) > MaxText:
			f.add(key+".name", "a name takes 1 to %d bytes", MaxText)
		case strings.Contains(a.Name, ":"):
			f.add(key+".name", `%q holds a colon; for tags such as "map:dunes" the name is "map"`, a.Name)
		case seen[a.Name]:
			f.add(key+".name", "%q is named twice in equal and overlap", a.Name)
		}
		seen[a.Name] = true
		f.duration(key+".until", a.Until)
	}
}

// Validate refuses rules that are wrong for any mode. The loader of settings calls it.
func (r Rules) Validate() error {
	var f faults
	if len(r.Teams) > MaxPlayers {
		f.add("teams", "a match has at most %d", MaxPlayers)
		return f[0]
	}
	for i, t := range r.Teams {
		key := fmt.Sprintf("teams[%d]", i)
		f.count(key+".count", t.Count)
		f.bounds(key, t.Min, t.Max)
		f.quotas(key+".roles", t.Roles)
	}
	f.count("min_teams", r.MinTeams)
	f.duration("fill_wait", r.FillWait)
	f.quotas("roles", r.Roles)
	if n := len(r.roleNames()); n > MaxRoles {
		f.add("roles", "there are %d over all teams, and the limit is %d", n, MaxRoles)
	}
	f.window("skill", r.Skill)
	f.window("latency", r.Latency)
	if n := len(r.Equal) + len(r.Overlap); n > MaxAttributes {
		f.add("equal", "with overlap it names %d attributes, and the limit is %d", n, MaxAttributes)
	} else {
		seen := map[string]bool{}
		f.attributes("equal", r.Equal, seen)
		f.attributes("overlap", r.Overlap, seen)
	}
	f.duration("overdue", r.Overdue)
	return errors.Join(f...)
}

func (r Rules) roleNames() []string {
	names := slices.Collect(maps.Keys(r.Roles))
	for _, t := range r.Teams {
		names = slices.AppendSeq(names, maps.Keys(t.Roles))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Compile checks rules against the sizes of a mode's teams. It refuses those that
// could never make a match, with each reason on a line that starts with its key.
func Compile(r Rules, teams []int) (*Engine, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	if len(teams) == 0 || slices.Min(teams) < 1 {
		return nil, errors.New("teams: the mode needs teams of at least one player")
	}
	e := &Engine{
		roles:    r.roleNames(),
		skill:    r.Skill,
		latency:  r.Latency,
		fillWait: time.Duration(r.FillWait),
		overdue:  cmp.Or(time.Duration(r.Overdue), DefaultOverdue),
	}
	for _, a := range r.Equal {
		e.attributes = append(e.attributes, attribute{Attribute: a})
	}
	for _, a := range r.Overlap {
		e.attributes = append(e.attributes, attribute{a, a.Name + ":"})
	}
	if f := e.shapeTeams(r, teams); len(f) > 0 {
		return nil, errors.Join(f...)
	}
	return e, nil
}

func (e *Engine) shapeTeams(r Rules, sizes []int) (f faults) {
	described, count := r.Teams, 0
	if len(described) == 0 {
		described = []Team{{Count: len(sizes)}}
	}
	for _, t := range described {
		count += max(t.Count, 1)
	}
	if count > len(sizes) {
		f.add("teams", "%d teams are described, and the mode has %d", count, len(sizes))
	}
	if r.MinTeams > count {
		f.add("min_teams", "%d is more than the %d teams", r.MinTeams, count)
	}
	if len(f) > 0 {
		return f
	}

	for i, t := range described {
		key, before := fmt.Sprintf("teams[%d]", i), len(f)
		for range max(t.Count, 1) {
			s := &shape{}
			if len(f) == before { // one fault is enough for teams that are alike
				s = e.shapeTeam(&f, key, t, r.Roles, sizes[len(e.teams)])
			}
			s.required = len(e.teams) < cmp.Or(r.MinTeams, count)
			if same := slices.IndexFunc(e.kinds, func(k int) bool { return e.teams[k].alike(s) }); same >= 0 {
				s = e.teams[e.kinds[same]]
			} else {
				e.kinds = append(e.kinds, len(e.teams))
			}
			e.teams = append(e.teams, s)
			e.most += s.max
			e.largest = max(e.largest, s.max)
			if s.required {
				e.least += s.min
			}
		}
	}
	if e.most > MaxPlayers {
		f.add("teams", "they hold %d players, and the limit is %d", e.most, MaxPlayers)
	}
	return f
}

// shapeTeam applies t to a team that has size places in the mode.
func (e *Engine) shapeTeam(f *faults, key string, t Team, roles map[string]Quota, size int) *shape {
	s := &shape{max: cmp.Or(t.Max, min(size, MaxPlayers+1))}
	s.min = cmp.Or(t.Min, s.max)
	switch {
	case s.max > size:
		f.add(key+".max", "%d is more than the %d places of that team in the mode", s.max, size)
	case s.min > s.max:
		f.add(key+".min", "%d is more than the %d places of that team in the mode", s.min, size)
	}
	key += ".roles"
	if len(t.Roles) == 0 {
		key, t.Roles = "roles", roles
	}
	if s.hasRoles = len(t.Roles) > 0; s.hasRoles {
		for r, name := range e.roles {
			if q, ok := t.Roles[name]; ok {
				s.quotas[r] = Quota{q.Min, cmp.Or(q.Max, s.max)}
			}
		}
		total := s.quotaOf(everyRole)
		if total.Min > s.max {
			f.add(key, "the quotas need %d players, and the team holds %d", total.Min, s.max)
		} else if total.Max < s.min && s.min <= s.max {
			f.add(key, "the quotas allow %d players, and the team needs %d", total.Max, s.min)
		}
	}
	s.tabulate(len(e.roles))
	return s
}

func finite(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }

// after returns the window of a ticket that has waited so long.
func (w Window) after(wait time.Duration) float64 {
	if w == (Window{}) {
		return math.Inf(1)
	}
	width := w.Within + w.Widen*wait.Seconds()
	if w.UpTo > 0 && width > w.UpTo {
		return w.UpTo
	}
	return width
}
