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
	// MinTeams is how many of the first teams a match needs. Zero is all.
	MinTeams int `yaml:"min_teams" json:"min_teams,omitempty"`
	// FillWait is how long one of its tickets must have waited before a match may have free places.
	FillWait Duration `yaml:"fill_wait" json:"fill_wait,omitempty"`
	// Roles holds the quotas of each team that has none of its own.
	Roles map[string]Quota `yaml:"roles" json:"roles,omitempty"`
	// Skill bounds the difference between every two tickets. A ticket's skill is its
	// players' mean rating, and a pair has the window of the one that has waited longer.
	Skill Window `yaml:"skill" json:"skill,omitzero"`
	// Latency bounds each player's milliseconds to the match's region, by its own ticket's wait.
	Latency Window `yaml:"latency" json:"latency,omitzero"`
	// Equal names strings or numbers that all tickets must have alike, or all lack.
	Equal []Attribute `yaml:"equal" json:"equal,omitempty"`
	// Overlap names kinds of tag. For "map", all tickets must share a tag such as
	// "map:dunes". A ticket with no tag of the kind takes any.
	Overlap []Attribute `yaml:"overlap" json:"overlap,omitempty"`
	// Overdue is the wait after which a ticket chooses before the others, oldest first.
	Overdue Duration `yaml:"overdue" json:"overdue,omitempty"`
}

// Team describes one team, or several alike.
type Team struct {
	Count int              `yaml:"count" json:"count,omitempty"` // zero is one
	Min   int              `yaml:"min" json:"min,omitempty"`     // zero is Max
	Max   int              `yaml:"max" json:"max,omitempty"`     // zero is the team's size in the mode
	Roles map[string]Quota `yaml:"roles" json:"roles,omitempty"`
}

// Quota is how many players of a team have a role. In a team with quotas, each player has one of its roles.
type Quota struct {
	Min int `yaml:"min" json:"min,omitempty"`
	Max int `yaml:"max" json:"max,omitempty"` // zero is no limit
}

// Window is a limit that widens as a ticket waits. The zero Window is no limit.
type Window struct {
	Within float64 `yaml:"within" json:"within,omitempty"` // at first
	Widen  float64 `yaml:"widen" json:"widen,omitempty"`   // more for each second
	UpTo   float64 `yaml:"up_to" json:"up_to,omitempty"`   // zero is without end
}

// Attribute is something that the tickets of a match must agree on.
type Attribute struct {
	Name string `yaml:"name" json:"name"`
	// Until is the wait after which a ticket takes whatever the others want. Zero is never.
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
