//go:build real

package newgame

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("there is no %q in:\n%s", part, text)
		}
	}
}

// shell is a user's terminal.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, dir string) shell {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MUSTER_") })
	return shell{t, dir, append(env, "CGO_ENABLED=0", "GOWORK=off")}
}

func (s shell) with(env ...string) shell { return shell{s.t, s.dir, slices.Concat(s.env, env)} }
func (s shell) in(dir string) shell      { return shell{s.t, filepath.Join(s.dir, dir), s.env} }

// onlyGo has no compiler, git or protoc on its path.
func (s shell) onlyGo() shell {
	return s.with("PATH=" + filepath.Join(strings.TrimSpace(s.run("go", "env", "GOROOT")), "bin"))
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s shell) run(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (s shell) fail(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil {
		s.t.Fatalf("%s did not fail:\n%s", strings.Join(args, " "), out)
	}
	return string(out)
}

func (s shell) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	check(s.t, err)
	return string(text)
}

func (s shell) write(name, text string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s shell) replace(name, from, to string) {
	s.t.Helper()
	text := s.read(name)
	if n := strings.Count(text, from); n != 1 {
		s.t.Fatalf("%s has this %d times:\n%s", name, n, from)
	}
	s.write(name, strings.Replace(text, from, to, 1))
}

// newGame is the first two commands.
func newGame(t *testing.T) shell {
	s := newShell(t, t.TempDir()).onlyGo()
	wantText(t, s.run(testenv.Binary(t), "new", "mygame", "--replace", testenv.Root(t)), "cd mygame\n  go run . dev")
	return s.in("mygame")
}

// browse runs a script that drives headless Chromium at url.
func browse(t *testing.T, script, url string, more ...string) {
	t.Helper()
	args := []string{"node", script, testenv.Chromium(t), url, cmp.Or(os.Getenv("TEST_SCREENSHOTS"), t.TempDir())}
	newShell(t, testenv.Root(t)).run(append(args, more...)...)
}
