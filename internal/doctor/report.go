package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/muster/muster/internal/trace"
)

// Status is how a finding bears on the cluster.
type Status string

// Only Fail makes `muster doctor` exit with 1.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// namedSubjects is how many of a finding's subjects the text names.
const namedSubjects = 4

// Finding is one thing that a check has to say.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	// Subjects are the nodes, stores or addresses of which it holds.
	Subjects []string `json:"subjects,omitempty"`
	Detail   string   `json:"detail"`
	// Fix says what to change.
	Fix string `json:"fix,omitempty"`
}

// Report is the answer of `muster doctor --json`.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// Failed names the checks that have failed, in their order.
func (r Report) Failed() (checks []string) {
	for _, f := range r.Findings {
		if f.Status == Fail && !slices.Contains(checks, f.Check) {
			checks = append(checks, f.Check)
		}
	}
	return checks
}

// merged says once what holds of several subjects, and puts failures first.
func merged(found []Finding) (distinct []Finding) {
	for _, f := range found {
		i := slices.IndexFunc(distinct, func(d Finding) bool { return d.Status == f.Status && d.Detail == f.Detail && d.Fix == f.Fix })
		if i < 0 {
			distinct = append(distinct, f)
		} else {
			distinct[i].Subjects = slices.Compact(slices.Sorted(slices.Values(append(distinct[i].Subjects, f.Subjects...))))
		}
	}
	order := []Status{Fail, Warn, OK, Skip}
	slices.SortFunc(distinct, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), slices.Compare(a.Subjects, b.Subjects), cmp.Compare(a.Detail, b.Detail))
	})
	return distinct
}

// WriteText prints a line for each finding, and one for its fix.
func WriteText(out io.Writer, findings []Finding) error {
	var text strings.Builder
	for _, f := range findings {
		label, about := string(f.Status), ""
		if f.Status == Fail || f.Status == Warn {
			label = strings.ToUpper(label)
		}
		if len(f.Subjects) > 0 {
			about = some(f.Subjects) + ": "
		}
		fmt.Fprintf(&text, "%-4s  %-12s  %s\n", label, f.Check, trace.Printable(about+f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(&text, "%20sfix: %s\n", "", trace.Printable(f.Fix))
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func some(names []string) string {
	if more := len(names) - namedSubjects; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namedSubjects], ", "), more)
	}
	return strings.Join(names, ", ")
}
