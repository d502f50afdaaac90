package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/emit"
)

// Targets says where the code for a data folder goes.
type Targets struct {
	// Go is a folder. If it is empty, that is gamedata beside the data folder.
	Go string
	// TypeScript is a file, or empty for none.
	TypeScript string
}

// Output is a file that is missing or out of date.
type Output struct {
	Path string
	Data []byte
}

// Stale returns the outputs that differ from what r, which was built of dir, calls for. It changes
// nothing. It fails if one of them would replace a file that is not an earlier output.
func Stale(r *Result, dir string, to Targets) ([]Output, error) {
	if to.Go == "" {
		to.Go = filepath.Join(dir, "..", "gamedata")
	}
	source, err := fromModule(dir)
	if err != nil {
		return nil, err
	}
	goFolder, err := filepath.Abs(to.Go)
	if err != nil {
		return nil, err
	}
	code, err := emit.Go(&r.Schema, filepath.Base(goFolder), source)
	if err != nil {
		return nil, err
	}
	goFile, bundleFile := filepath.Join(to.Go, "data.gen.go"), filepath.Join(to.Go, emit.BundleFile)
	outputs := []Output{{goFile, code}, {bundleFile, r.Bundle}}
	if to.TypeScript != "" {
		outputs = append(outputs, Output{to.TypeScript, emit.TypeScript(&r.Schema)})
	}
	var stale []Output
	planned, generated := map[string]bool{}, map[string]bool{}
	for _, o := range outputs {
		where := resolved(o.Path)
		if inside, err := filepath.Rel(resolved(dir), where); err == nil && filepath.IsLocal(inside) {
			return nil, fmt.Errorf("%s is inside the data folder, so the next run would read it; choose a place outside", o.Path)
		}
		if planned[where] {
			return nil, fmt.Errorf("%s is named for two outputs", o.Path)
		}
		planned[where] = true
		old, err := os.ReadFile(o.Path)
		if errors.Is(err, fs.ErrNotExist) {
			stale = append(stale, o)
			continue
		} else if err != nil {
			return nil, err
		}
		if o.Path == bundleFile {
			_, err := bundle.Open(old)
			generated[o.Path] = err == nil || generated[goFile] // which embeds it, even if it is damaged
		} else {
			old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")) // as Git may check it out on Windows
			generated[o.Path] = bytes.HasPrefix(old, []byte(emit.Header))
		}
		if !generated[o.Path] {
			return nil, fmt.Errorf("%s was not written by `muster gen`, so it stays; move it, or choose another place", o.Path)
		}
		if !bytes.Equal(old, o.Data) {
			stale = append(stale, o)
		}
	}
	return stale, nil
}

// resolved returns an absolute path with no links, also for a file that does not exist yet.
func resolved(name string) string {
	name, _ = filepath.Abs(name) // Stale has ruled out its one failure
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolved(parent), filepath.Base(name))
	}
	return name
}

// fromModule returns dir as a slash path from the nearest go.mod, or its own name if there is none.
func fromModule(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for root := dir; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			source, err := filepath.Rel(root, dir)
			return filepath.ToSlash(source), err
		}
		if root == filepath.Dir(root) {
			return filepath.Base(dir), nil
		}
	}
}

// Write replaces no file until all of them have been written under temporary names.
func Write(outputs []Output) error {
	var staged []string
	defer func() {
		for _, name := range staged {
			_ = os.Remove(name) // it is gone if it was renamed
		}
	}()
	for _, o := range outputs {
		if err := os.MkdirAll(filepath.Dir(o.Path), 0o755); err != nil {
			return err
		}
		f, err := os.CreateTemp(filepath.Dir(o.Path), "."+filepath.Base(o.Path)+".*.tmp")
		if err != nil {
			return err
		}
		staged = append(staged, f.Name())
		_, err = f.Write(o.Data)
		if err := errors.Join(err, f.Sync(), f.Close(), os.Chmod(f.Name(), 0o644)); err != nil {
			return err
		}
	}
	for i, o := range outputs {
		if err := os.Rename(staged[i], o.Path); err != nil {
			return err
		}
	}
	return nil
}
