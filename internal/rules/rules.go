// Package rules makes fair matches from tickets, under one mode's rules.
//
// [Compile] turns [Rules] into an [Engine]. An Engine does no I/O, reads no clock, keeps
// nothing between calls and never changes what it is given, so any number of goroutines
// may share one. Its answers do not depend on the order of a pool's tickets.
//
// Errors are written for the player or the operator. The caller adds the error code.
package rules

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Limits on rules.
const (
	MaxPlayers    = 256 // in a match
	MaxRoles      = 8   // different ones, over all teams
	MaxAttributes = 16  // equal and overlapping together
	MaxJSON       = 64 << 10
)

// DefaultOverdue stands for an Overdue of zero.
const DefaultOverdue = 30 * time.Second

// Rules says who may play together in one mode. The zero Rules fill the mode's
// teams with whoever is there, nearest in skill first.
type Rules struct {
	// Teams describes the mode's teams in order; those past its end stay empty.
	// Without it, every team of the mode is filled.
	Teams []Team `yaml:"teams" json:"teams,omitempty"`
	// MinTeams is how many of the first teams a match needs; 0 is all. Each of the others is empty, or has at least its
	// `min`.
	MinTeams int `yaml:"min_teams" json:"min_teams,omitempty"`
	// FillWait is how long one of a match's tickets must have waited before the match may have free places.
	FillWait Duration `yaml:"fill_wait" json:"fill_wait,omitempty"`
	// Roles are the quotas, by role, of each team that has none of its own. All teams together have at most 8 roles.
	Roles map[string]Quota `yaml:"roles" json:"roles,omitempty"`
	// Skill bounds the difference between every two tickets' skills, which are their players' mean ratings. With all three
	// keys at 0 there is no limit.
	Skill Window `yaml:"skill" json:"skill,omitzero"`
	// Latency bounds each player's milliseconds to the match's region. With all three keys at 0 there is no limit.
	Latency Window `yaml:"latency" json:"latency,omitzero"`
	// Equal names strings or numbers that all tickets must have alike, or all lack. An empty string counts as lacking.
	Equal []Attribute `yaml:"equal" json:"equal,omitempty"`
	// Overlap names kinds of tag. For `map`, all tickets must share a tag such as `map:dunes`; one with no tag of the kind
	// takes any.
	Overlap []Attribute `yaml:"overlap" json:"overlap,omitempty"`
	// Overdue is the wait after which a ticket chooses before the others, oldest first; 0 is 30s.
	Overdue Duration `yaml:"overdue" json:"overdue,omitempty"`
}

// Team describes one team, or several alike.
type Team struct {
	// Count is how many teams in a row the item describes; 0 is one.
	Count int `yaml:"count" json:"count,omitempty"`
	// Min is the fewest players in the team; 0 is the same as `max`.
	Min int `yaml:"min" json:"min,omitempty"`
	// Max is the most players in the team; 0 is its size in the mode.
	Max int `yaml:"max" json:"max,omitempty"`
	// Roles are the team's own quotas, by role, in place of `match.roles`.
	Roles map[string]Quota `yaml:"roles" json:"roles,omitempty"`
}

// Quota is how many players of a team have a role. In a team with quotas, each player has one of its roles.
type Quota struct {
	// Min is the fewest players of a team in the role.
	Min int `yaml:"min" json:"min,omitempty"`
	// Max is the most players of a team in the role; 0 for no limit.
	Max int `yaml:"max" json:"max,omitempty"`
}

// Window is a limit that widens as a ticket waits. The zero Window is no limit.
type Window struct {
	// Within is the limit for a ticket that has just queued.
	Within float64 `yaml:"within" json:"within,omitempty"`
	// Widen is how much the limit grows with each second of waiting.
	Widen float64 `yaml:"widen" json:"widen,omitempty"`
	// UpTo is where the limit stops growing, not below `within`; 0 is never.
	UpTo float64 `yaml:"up_to" json:"up_to,omitempty"`
}

// Attribute is something that the tickets of a match must agree on.
type Attribute struct {
	// Name is the attribute or the kind of tag, without a colon. `equal` and `overlap` have at most 16 together, all
	// different.
	Name string `yaml:"name" json:"name"`
	// Until is the wait after which a ticket takes whatever the others want; 0 is never.
	Until Duration `yaml:"until" json:"until,omitempty"`
}

// Duration is a time.Duration that is written as "10s", in YAML and in JSON.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(bytes.TrimSpace(text)))
	if err != nil {
		return errors.New("expected a duration with its unit, such as 500ms, 30s or 2m")
	}
	*d = Duration(parsed)
	return nil
}

// ParseJSON reads Rules as json.Marshal writes them, and refuses unknown keys. Compile judges them.
func ParseJSON(data []byte) (Rules, error) {
	if len(data) > MaxJSON {
		return Rules{}, fmt.Errorf("rules may take at most %d KiB", MaxJSON>>10)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return Rules{}, errors.New(`rules are a JSON object, such as {"skill":{"within":100}}`)
	}
	var r Rules
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Rules{}, fmt.Errorf(`%s: a JSON %.40s does not belong here; sizes are whole numbers, and durations are strings such as "30s"`, wrong.Field, wrong.Value)
	} else if err != nil {
		return Rules{}, fmt.Errorf("cannot read the rules: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Rules{}, errors.New("something follows the rules; send one JSON object")
	}
	return r, nil
}
