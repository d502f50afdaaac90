//go:build real

package actors

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testenv"
)

// The flag that `make test` gives gRPC's logger is not one that a game would know of.
func TestActortestPassesAPlainRaceTestInAGamesOwnModule(t *testing.T) {
	root, dir := testenv.Root(t), t.TempDir()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(root, name))
		check(t, err)
		return string(text)
	}
	const module = "github.com/muster/muster"
	requirements := strings.Replace(read("go.mod"), "module "+module, "module game", 1)
	for name, text := range map[string]string{
		// With Muster's own requirements, so that nothing needs resolving.
		"go.mod":       requirements + fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, root),
		"go.sum":       read("go.sum"),
		"game_test.go": read("actor/actortest/actortest_test.go"),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	test := exec.CommandContext(t.Context(), "go", "test", "-race", "-count=1", "-v", ".")
	test.Dir = dir
	test.Env = append(slices.Clone(os.Environ()), "CGO_ENABLED=1", "GOWORK=off")
	if out, err := test.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestEachFault") {
		t.Fatalf("%v\n%s", err, out)
	}
}
