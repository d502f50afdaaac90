package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/muster/muster/internal/testenv"
)

// GuessSettings builds the server of examples/dedicated, and returns the settings of its mode.
func GuessSettings(t testenv.T) []string {
	t.Helper()
	dir, err := os.MkdirTemp("", "muster-guess-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	program := filepath.Join(dir, "guess-server")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./examples/dedicated/server")
	build.Dir = testenv.Root(t)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the example's server: %v\n%s", err, out)
	}
	return []string{
		fmt.Sprintf("modes.guess.server.command=%q,-bind={bind},-port={port}", program), "modes.guess.server.teams=1,1", "battle.join_timeout=2m",
	}
}
