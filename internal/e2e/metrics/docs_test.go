package metrics

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/muster/muster/internal/testenv"
)

// entry is a row of docs/metrics.md.
type entry struct {
	kind   string
	labels []string
}

func documented(t *testing.T) map[string]entry {
	row := regexp.MustCompile("(?m)^\\| `(muster_\\w+)(?:\\{([\\w,]+)\\})?` \\| (\\w+) \\|")
	entries := map[string]entry{}
	for _, m := range row.FindAllStringSubmatch(string(read(t, "docs/metrics.md")), -1) {
		entries[m[1]] = entry{m[3], slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(m[2], ",", " ")))}
	}
	return entries
}

func TestTheDocsListTheMetricsOfTheSourceAndNoOthers(t *testing.T) {
	listed, defined := documented(t), map[string]bool{}
	check(t, fs.WalkDir(os.DirFS(testenv.Root(t)), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != "." && (d.Name()[0] == '.' || d.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		if source := string(read(t, path)); strings.Contains(source, "client_golang/prometheus") {
			for _, name := range captures(`"(muster_\w*[a-z])"`, source) {
				if defined[name] = true; listed[name].kind == "" {
					t.Errorf("docs/metrics.md lacks %s, of %s", name, path)
				}
			}
		}
		return nil
	}))
	for name := range listed {
		if !defined[name] {
			t.Errorf("docs/metrics.md lists %s, which no source file names", name)
		}
	}
}

// checkPages holds what each node exports against the docs and Prometheus's conventions.
func (w world) checkPages() {
	t, listed := w.t, documented(w.t)
	for _, g := range w.discover() {
		page := w.page(g)
		for _, problem := range must(promlint.New(strings.NewReader(page)).Lint())(t) {
			t.Errorf("%s: %s", problem.Metric, problem.Text)
		}
		samples := parseSamples(page)
		for _, family := range captures(`(?m)^# TYPE (.*)$`, page) {
			name, kind, _ := strings.Cut(family, " ")
			if strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") {
				continue
			}
			first := samples[slices.IndexFunc(samples, func(s sample) bool { return s.series["__name__"] == name || s.series["__name__"] == name+"_sum" })]
			labels := slices.Sorted(maps.Keys(first.series))[1:] // __name__ sorts first
			if e := listed[name]; e.kind != kind || !slices.Equal(e.labels, labels) {
				t.Errorf("%s is a %s with %v, but docs/metrics.md has %v", name, kind, labels, e)
			}
		}
	}
}
