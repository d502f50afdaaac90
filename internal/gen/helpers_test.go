package gen_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen"
)

// files holds contents by slash path.
type files map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range f {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		check(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return dir
}

func (f files) write(t *testing.T) string { return f.writeTo(t, filepath.Join(t.TempDir(), "data")) }

func (f files) build(t *testing.T) *gen.Result {
	t.Helper()
	result, err := gen.Build(f.write(t))
	check(t, err)
	return result
}

func open(t *testing.T, packed []byte) *bundle.Data {
	t.Helper()
	d, err := bundle.Open(packed)
	check(t, err)
	return d
}

// expect wants the JSON of the table t if want starts with [, or else one problem that holds each line of want.
func (f files) expect(t *testing.T, want string) {
	t.Helper()
	if strings.HasPrefix(want, "[") {
		if got := bundle.Item(open(t, f.build(t).Bundle), bundle.TableKind, "t").GetData(); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		return
	}
	_, err := gen.Build(f.write(t))
	if err == nil {
		t.Fatalf("no problem, want %q", want)
	}
	got, wanted := strings.Split(err.Error(), "\n"), strings.Split(want, "\n")
	for i := range max(len(got), len(wanted)) {
		if len(got) != len(wanted) || !strings.Contains(got[i], wanted[i]) {
			t.Fatalf("got:\n%v\nwant:\n%s", err, want)
		}
	}
}
