package rules_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/rules"
)

// load reads the rules of the one mode in a file of settings.
func load(t *testing.T, text string, set ...string) (rules.Rules, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var settings struct {
		Modes map[string]struct {
			Match rules.Rules `yaml:"match"`
		} `yaml:"modes"`
	}
	err := config.Load(&settings, config.Sources{File: file, Set: set})
	for _, mode := range settings.Modes {
		return mode.Match, err
	}
	return rules.Rules{}, err
}

func TestRulesLoadFromYAMLAndSurviveJSON(t *testing.T) {
	got, err := load(t, `
modes:
  hunt:
    match:
      teams:
        - max: 1
        - {count: 2, min: 2, roles: {medic: {min: 1}, scout: }}
      min_teams: 2
      fill_wait: 1m30s
      roles:
        monster: {}
      skill:
        within: 1_000
        widen: 2.5
      latency: {within: "60"}
      equal: [{name: language, until: 20s}]
      overlap:
        - name: map
      overdue: # as it was
`, "modes.hunt.match.skill.up_to=2000")
	want := rules.Rules{
		Teams:    []rules.Team{{Max: 1}, {Count: 2, Min: 2, Roles: map[string]rules.Quota{"medic": {Min: 1}, "scout": {}}}},
		MinTeams: 2, FillWait: rules.Duration(90 * time.Second), Roles: map[string]rules.Quota{"monster": {}},
		Skill: rules.Window{Within: 1000, Widen: 2.5, UpTo: 2000}, Latency: rules.Window{Within: 60},
		Equal: []rules.Attribute{{Name: "language", Until: rules.Duration(20 * time.Second)}}, Overlap: []rules.Attribute{{Name: "map"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	text, _ := json.Marshal(got)
	if got, err := rules.ParseJSON(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gave %+v, %v", text, got, err)
	}
}

func TestTheManualsExamplesCompile(t *testing.T) {
	page, err := os.ReadFile("../../docs/match-rules.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) < 2 {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		var teams []int
		if err := json.Unmarshal([]byte(regexp.MustCompile(`\[[\d, ]+\]`).FindString(example[1])), &teams); err != nil {
			t.Fatalf("%s names no sizes of teams: %v", example[1], err)
		}
		r, err := load(t, example[1])
		if err != nil {
			t.Fatal(err)
		}
		compile(t, r, teams...)
	}
}

func TestRulesThatCannotMatchAreRefusedWithTheReason(t *testing.T) {
	for text, want := range map[string]string{
		`teams: [{count: 3}]`:                        "teams: 3 teams are described, and the mode has 2",
		`teams: [{count: 9999999999}]`:               "teams[0].count: 9999999999 is not between 0 and 256",
		`teams: [{count: 2, max: 6}]`:                "teams[0].max: 6 is more than the 5 places of that team in the mode",
		`teams: [{}, {min: 6}]`:                      "teams[1].min: 6 is more than the 5 places of that team in the mode",
		`teams: [{min: 3, max: 2}]`:                  "teams[0].min: 3 is more than max, 2",
		`teams: [{roles: {a: {min: 6}}}]`:            "teams[0].roles: the quotas need 6 players, and the team holds 5",
		`teams: [5, 5]`:                              "teams[1]: expected a section",
		`min_teams: 3`:                               "min_teams: 3 is more than the 2 teams",
		`roles: {a: {max: 2}, b: {max: 2}}`:          "roles: the quotas allow 4 players, and the team needs 5",
		`roles: {a: {min: -1}}`:                      "roles.a.min: -1 is not between 0 and 256",
		`roles: {a, b, c, d, e, f, g, h, i}`:         "roles: there are 9 over all teams, and the limit is 8",
		`roles: {tank: 1}`:                           "roles.tank: expected a section",
		`skill: 100`:                                 "modes.m.match.skill.within",
		`skill: {within: -1}`:                        "skill.within: -1 is not a number of 0 or more",
		`skill: {within: .nan}`:                      "skill.within: expected a number",
		`skill: {within: 100, widen: 1, up_to: 50}`:  "skill.up_to: 50 is less than within, 100",
		`latency: {up_to: 50}`:                       "latency.up_to: the window never grows to 50; set widen, or within",
		`equal: [language]`:                          "equal[0]: expected a section",
		`equal: [{until: 5s}]`:                       "equal[0].name: a name takes 1 to 128 bytes",
		`equal: [{name: map}], overlap: [name: map]`: `overlap[0].name: "map" is named twice`,
		`overlap: [name: "map:dunes"]`:               "holds a colon",
		`fill_wait: 30`:                              "fill_wait: expected a duration with its unit",
		`overdue: -1s`:                               "overdue: a wait cannot be negative",
	} {
		r, err := load(t, "modes: {m: {match: {"+text+"}}}")
		if err == nil {
			_, err = rules.Compile(r, []int{5, 5})
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for _, teams := range [][]int{nil, {1, 0}, {200, 57}, {math.MaxInt, math.MaxInt}} {
		if _, err := rules.Compile(rules.Rules{}, teams); err == nil {
			t.Errorf("teams of %v were taken", teams)
		}
	}
	if _, err := rules.Compile(rules.Rules{Skill: rules.Window{Widen: math.NaN()}}, []int{1}); err == nil {
		t.Error("NaN was taken")
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`null`:                               "a JSON object",
		`{"skil":{}}`:                        `unknown field "skil"`,
		`{"overdue":30}`:                     "durations are strings",
		`{} {}`:                              "one JSON object",
		strings.Repeat(" ", rules.MaxJSON+1): "at most 64 KiB",
	} {
		if _, err := rules.ParseJSON([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
}

func TestBadTicketsAreRefusedWithTheReasonAndPassedOver(t *testing.T) {
	e := compile(t, rules.Rules{Roles: classic, Latency: rules.Window{Within: 50, Widen: 1, UpTo: 90}}, 5)
	long := strings.Repeat("x", rules.MaxText+1)
	many := map[string]string{}
	for i := range rules.MaxFields + 1 {
		many[fmt.Sprint(i)] = ""
	}
	type T = rules.Ticket
	for want, damage := range map[string]func(t *T){
		"needs a player":           func(t *T) { t.Players = nil },
		"ticket's id takes":        func(t *T) { t.ID = long },
		"an id takes":              func(t *T) { t.Players[1].ID = "" },
		"in the ticket twice":      func(t *T) { t.Players[1].ID = "a" },
		"the rating NaN":           func(t *T) { t.Players[0].Rating = math.NaN() },
		"the rating -2e+06":        func(t *T) { t.Players[0].Rating = -2e6 },
		`"level" is NaN`:           func(t *T) { t.Numbers = map[string]float64{"level": math.NaN()} },
		`"level" is +Inf`:          func(t *T) { t.Numbers = map[string]float64{"level": math.Inf(1)} },
		"32 strings":               func(t *T) { t.Strings = many },
		`"motto" is too long`:      func(t *T) { t.Strings = map[string]string{"motto": long} },
		"at most 64 tags":          func(t *T) { t.Tags = make([]string, rules.MaxTags+1) },
		"a tag takes":              func(t *T) { t.Tags = []string{long} },
		"blocks at most 1000":      func(t *T) { t.Players[0].Blocks = make([]string, rules.MaxBlocks+1) },
		"lists at most 32 roles":   func(t *T) { t.Players[0].Roles = slices.Repeat([]string{"tank"}, 33) },
		"-1 ms":                    func(t *T) { measuring(t, map[string]int{"eu": -1}) },
		"within 90 ms of every":    func(t *T) { measuring(t, map[string]int{"eu": 91}) },
		"are damage, healer, tank": func(t *T) { playing(t, "wizard") },
		"the largest takes 3 as damage, 1 as healer, 1 as tank": func(t *T) { playing(t, "tank", "healer", "tank healer") },
	} {
		bad := party("a", 5)
		if err := e.Check(bad); err != nil {
			t.Fatal(err)
		}
		damage(bad)
		if err := e.Check(bad); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		wantRound(t, e, rules.Pool{Tickets: []*T{bad, nil, party("b", 5)}, Regions: []string{"eu"}, Now: now}, "b")
	}
}
