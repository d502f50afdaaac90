// Package scaffold writes a new game: the package starter, as a module of its own.
package scaffold

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/gen/protos"
)

//go:embed all:starter
var starter embed.FS

// In the starter's files these stand for the new module's path and for its program's name.
const starterModule, starterName = muster + "/internal/scaffold/starter", "mygame"

// Job is one run of `muster new`.
type Job struct {
	// Dir may exist, and may hold other files.
	Dir string
	// Module is the new module's path, or empty for one that is named after Dir.
	Module string
	// Replace is a copy of Muster to build on, or empty for this binary's own.
	Replace  string
	Progress io.Writer
}

// Run never overwrites a file, and leaves none if it fails.
func (j Job) Run(ctx context.Context) error {
	module, err := modulePath(j.Module, j.Dir)
	if err != nil {
		return err
	}
	from, err := findMuster(j.Replace)
	if err != nil {
		return err
	}
	files, err := starterFiles(module, from)
	if err != nil {
		return err
	}
	if err := files.refuseClashes(j.Dir); err != nil {
		return err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("a game needs Go, and there is no `go` on the PATH; install it from https://go.dev/dl")
	}
	_, _ = fmt.Fprintf(j.Progress, "Building on %v. Go fetches what it lacks, which can take a minute.\n", from)
	if err := files.complete(ctx); err != nil {
		return err
	}
	return files.create(j.Dir)
}

func starterFiles(module string, from source) (tree, error) {
	goMod, err := from.goMod(module)
	if err != nil {
		return nil, err
	}
	files := tree{"go.mod": goMod, "go.sum": from.sums}
	names := strings.NewReplacer(starterModule, module, starterName, programName(module))
	return files, fs.WalkDir(starter, "starter", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := starter.ReadFile(name)
		if text = []byte(names.Replace(string(text))); err == nil && strings.HasSuffix(name, ".go") {
			text, err = format.Source(text) // the imports may sort differently now
		}
		files[strings.TrimPrefix(name, "starter/")] = text
		return err
	})
}

// complete runs the generator and `go mod tidy`. That is done in a folder of its own,
// where they can neither meet nor change a file of the user's.
func (t tree) complete(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "muster-new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := t.create(scratch); err != nil {
		return err
	}
	if err := generate(filepath.Join(scratch, "proto")); err != nil {
		return err
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir, tidy.Env = scratch, append(os.Environ(), "GOWORK=off")
	if out, err := tidy.CombinedOutput(); err != nil {
		return fmt.Errorf("`go mod tidy` failed, and nothing was written. If it cannot find Muster itself, name a copy with --replace FOLDER (%w):\n%s", err, complaints(out))
	}
	for name := range t {
		if t[name], err = os.ReadFile(filepath.Join(scratch, name)); err != nil {
			return err
		}
	}
	return nil
}

func generate(dir string) error {
	set, err := protos.Compile(dir)
	if err != nil {
		return err
	}
	stale, err := gen.StaleMessages(set, gen.Targets{})
	if err != nil {
		return err
	}
	return gen.Write(stale)
}

// complaints leaves out the lines with which Go tells its progress.
func complaints(output []byte) string {
	return strings.Join(slices.DeleteFunc(strings.Split(strings.TrimSpace(string(output)), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "go: downloading ") || strings.HasPrefix(line, "go: finding ")
	}), "\n")
}
