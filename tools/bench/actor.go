package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/muster/muster/internal/testenv"
)

func init() {
	for _, name := range []string{"messages", "idle"} {
		parts = append(parts, part{"actor", name, func(r *run) { measureActors(r, name) }})
	}
}

// measureActors runs the program in the folder actors, which says why it stands apart.
func measureActors(r *run, part string) {
	r.needStores()
	cmd := exec.Command("go", "run", ".", part)
	cmd.Dir, cmd.Stderr = filepath.Join(testenv.Root(r), "tools", "bench", "actors"), os.Stderr
	cmd.Env = append(os.Environ(), "GOWORK="+filepath.Join(cmd.Dir, "go.work"))
	figures, err := cmd.Output()
	r.check(err)
	r.check(json.Unmarshal(figures, &r.figures))
}
