package metrics

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// use is a query of the dashboard or of an alert.
type use struct {
	where, expr string
	// shown are the labels that its legend or its annotations print.
	shown []string
}

type alert struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func captures(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func (a alert) use() use {
	return use{a.Alert, a.Expr, captures(`\$labels\.(\w+)`, fmt.Sprint(a.Annotations))}
}

func alerts(t *testing.T) (all []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	check(t, yaml.Unmarshal(read(t, "deploy/monitoring/alerts.yml"), &file))
	for _, g := range file.Groups {
		all = append(all, g.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("no alert was read")
	}
	return all
}

type panel struct {
	Title   string
	Targets []struct{ Expr, LegendFormat string }
	Panels  []panel // of a collapsed row
}

// dashboard returns the queries of the panels and of the variables, as Grafana would
// send them for the cluster of deploy/cluster.yaml.
func dashboard(t *testing.T) (uses []use) {
	var file struct {
		Panels     []panel
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
	}
	text := read(t, "deploy/monitoring/dashboard.json")
	check(t, json.Unmarshal(text, &file))
	fill := strings.NewReplacer("$cluster", "example", "$zone", "eu-1", "$__rate_interval", "15m")
	for i := 0; i < len(file.Panels); i++ {
		p := file.Panels[i]
		file.Panels = append(file.Panels, p.Panels...)
		for _, target := range p.Targets {
			uses = append(uses, use{p.Title, fill.Replace(target.Expr), captures(`\{\{\s*(\w+)\s*\}\}`, target.LegendFormat)})
		}
	}
	if written := strings.Count(string(text), `"expr"`); len(uses) != written || written == 0 {
		t.Fatalf("%d of the dashboard's %d queries were read", len(uses), written)
	}
	for _, v := range file.Templating.List {
		if m := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(v.Query); m != nil {
			uses = append(uses, use{"$" + v.Name, fill.Replace(m[1]), m[2:]})
		} else if v.Type == "query" {
			t.Fatalf("cannot read the variable %s", v.Name)
		}
	}
	return uses
}

type matcher struct{ label, op, value string }

type selector []matcher

func (s selector) matches(labels series) bool {
	return !slices.ContainsFunc(s, func(m matcher) bool {
		value, has := labels[m.label]
		equal := value == m.value
		if strings.HasSuffix(m.op, "~") {
			equal = regexp.MustCompile("^(?:" + m.value + ")$").MatchString(value)
		}
		return !has || equal == (m.op[0] == '!') // unlike in PromQL, a label that is missing is a mistake
	})
}

// spelledOut returns a selector for each alternative of a pattern such as "a|b".
func (s selector) spelledOut() (all []selector) {
	for i, m := range s {
		if m.op == "=~" && strings.Contains(m.value, "|") {
			for value := range strings.SplitSeq(m.value, "|") {
				one := slices.Clone(s)
				one[i].value = value
				all = append(all, one.spelledOut()...)
			}
			return all
		}
	}
	return []selector{s}
}

// query is what a PromQL expression names. Any word that is no function, keyword or
// grouping label counts as a metric, so a misreading fails the test.
type query struct {
	selectors []selector
	grouped   []string
}

var (
	grouping = regexp.MustCompile(`\b(?:by|without|on|ignoring|group_left|group_right)\s*\(([^)]*)\)`)
	operator = regexp.MustCompile(`\b(?:and|or|unless|bool)\b|\[\w+\]`)
	word     = regexp.MustCompile(`\b([A-Za-z_][\w:]*)\s*(\(|\{(?:[^"}]|"[^"]*")*\})?`)
)

func parseQuery(expr string) (q query) {
	for _, m := range grouping.FindAllStringSubmatch(expr, -1) {
		q.grouped = append(q.grouped, strings.Fields(strings.ReplaceAll(m[1], ",", " "))...)
	}
	for _, m := range word.FindAllStringSubmatch(operator.ReplaceAllString(grouping.ReplaceAllString(expr, ""), " "), -1) {
		if m[2] == "(" {
			continue
		}
		s := selector{{"__name__", "=", m[1]}}
		for _, pair := range labelPair.FindAllStringSubmatch(m[2], -1) {
			s = append(s, matcher{pair[1], pair[2], pair[3]})
		}
		q.selectors = append(q.selectors, s)
	}
	return q
}

// lacking lists the metrics, labels and label values that u names and the samples lack.
func (u use) lacking(samples []sample) (problems []string) {
	q, labels := parseQuery(u.expr), map[string]bool{}
	if len(q.selectors) == 0 {
		problems = append(problems, u.where+": names no metric")
	}
	for _, written := range q.selectors {
		for _, s := range written.spelledOut() {
			found := false
			for _, sample := range samples {
				if s.matches(sample.series) {
					found = true
					for label := range sample.series {
						labels[label] = true
					}
				}
			}
			if !found {
				problems = append(problems, fmt.Sprintf("%s: no series is %v", u.where, s))
			}
		}
	}
	for _, label := range slices.Concat(q.grouped, u.shown) {
		if !labels[label] && len(problems) == 0 {
			problems = append(problems, fmt.Sprintf("%s: its series have no label %s", u.where, label))
		}
	}
	return problems
}

func TestAMistakeInAQueryIsFound(t *testing.T) {
	samples := parseSamples("a_total{mode=\"duel\",outcome=\"won\"} 1\nb 2\n")
	const sound = `sum by (mode) (rate(a_total{outcome=~"won", mode!="x"}[5m])) > 0.5 unless on (mode) (b == 1e3)`
	if problems := (use{expr: sound, shown: []string{"outcome"}}).lacking(samples); problems != nil {
		t.Errorf("a sound query has %v", problems)
	}
	for _, edit := range [][2]string{
		{"a_total", "a"}, {"(b ", "(c "}, {"by (mode)", "by (mod)"}, {"on (mode)", "on (mod)"}, {`"won"`, `"won|lost"`}, {"mode!=", "mod!="}, {sound, "1"},
	} {
		if expr := strings.Replace(sound, edit[0], edit[1], 1); (use{expr: expr}).lacking(samples) == nil {
			t.Errorf("nothing is wrong with %s", expr)
		}
	}
	if (use{expr: sound, shown: []string{"app"}}).lacking(samples) == nil {
		t.Error("nothing is wrong with showing a label that no series has")
	}
}

// promtool does not notice an alert that has no case, nor a label that an annotation
// prints and the expression has dropped.
func TestEveryAlertHasAdviceAndACaseWithTheLabelsThatItPrints(t *testing.T) {
	cases := string(read(t, "deploy/monitoring/alerts_test.yml"))
	for _, a := range alerts(t) {
		if a.Annotations["summary"] == "" || a.Annotations["description"] == "" || !slices.Contains([]string{"warning", "critical"}, a.Labels["severity"]) {
			t.Errorf("%s needs a summary, a description and a severity", a.Alert)
		}
		fired := strings.Join(captures(`(alertname="`+a.Alert+`".*)`, cases), "")
		for _, label := range append(a.use().shown, "alertname") {
			if !strings.Contains(fired, label+`="`) {
				t.Errorf("no case of alerts_test.yml fires %s with the label %s", a.Alert, label)
			}
		}
	}
}
