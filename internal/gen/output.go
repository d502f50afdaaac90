package gen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/emit"
	"github.com/muster/muster/internal/gen/emit/csharp"
	"github.com/muster/muster/internal/gen/protos"
)

// Targets says where code goes.
type Targets struct {
	// Go is the folder for the data's package. If it is empty, that is gamedata beside the data folder.
	Go string
	// NoGo leaves out the Go of both data and messages.
	NoGo bool
	// TypeScript is a file, or empty for none.
	TypeScript string
	// JavaScript is a file for the messages, or empty for none.
	JavaScript string
	// CSharp is a folder, or empty for none.
	CSharp string
}

// Output is a file that is missing, out of date, or left over.
type Output struct {
	Path string
	Data []byte
	// Remove says that the file was generated of a source that is gone.
	Remove bool
}

// Stale returns the outputs that differ from what r, which was built of dir, calls for. It changes
// nothing. It fails if one of them would replace a file that is not an earlier output.
func Stale(r *Result, dir string, to Targets) ([]Output, error) {
	var outputs []Output
	if !to.NoGo {
		folder := cmp.Or(to.Go, filepath.Join(dir, "..", "gamedata"))
		_, source, err := fromModule(dir)
		if err != nil {
			return nil, err
		}
		absolute, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		code, err := emit.Go(&r.Schema, filepath.Base(absolute), source)
		if err != nil {
			return nil, err
		}
		outputs = []Output{{Path: filepath.Join(folder, goDataFile), Data: code}, {Path: filepath.Join(folder, emit.BundleFile), Data: r.Bundle}}
	}
	if to.TypeScript != "" {
		outputs = append(outputs, Output{Path: to.TypeScript, Data: emit.TypeScript(&r.Schema)})
	}
	if to.CSharp != "" {
		outputs = append(outputs, Output{Path: filepath.Join(to.CSharp, csharp.DataFile), Data: csharp.Data(&r.Schema, emit.Header)})
	}
	for _, o := range outputs {
		if err := outside(dir, o.Path); err != nil {
			return nil, err
		}
	}
	return differing(outputs)
}

const goDataFile = "data.gen.go"

func outside(dir, output string) error {
	if inside, err := filepath.Rel(resolved(dir), resolved(output)); err == nil && filepath.IsLocal(inside) {
		return fmt.Errorf("%s is inside the data folder, so the next run would read it; choose a place outside", output)
	}
	return nil
}

// differing leaves out the outputs that are on disk already.
func differing(outputs []Output) (stale []Output, err error) {
	planned := map[string]bool{}
	for _, o := range outputs {
		where := strings.ToLower(resolved(o.Path)) // as Windows and macOS see it
		if planned[where] {
			return nil, fmt.Errorf("%s is named for two outputs", o.Path)
		}
		planned[where] = true
		old, generated, err := earlier(o.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			stale = append(stale, o)
		case err != nil:
			return nil, err
		case !generated:
			return nil, fmt.Errorf("%s was not written by `muster gen`, so it stays; move it, or choose another place", o.Path)
		case !bytes.Equal(old, o.Data):
			stale = append(stale, o)
		}
	}
	return stale, nil
}

// earlier reads a file, and says whether it is an earlier output.
func earlier(name string) (data []byte, generated bool, err error) {
	if data, err = os.ReadFile(name); err != nil {
		return nil, false, err
	}
	if filepath.Base(name) == emit.BundleFile {
		_, damage := bundle.Open(data)
		_, embedded, _ := earlier(filepath.Join(filepath.Dir(name), goDataFile))
		return data, damage == nil || embedded, nil
	}
	// Git may check it out with CRLF on Windows, and Visual Studio adds a BOM.
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if strings.HasSuffix(name, goSuffix) {
		head, _, _ := bytes.Cut(data, []byte("\npackage "))
		return data, bytes.Contains(head, []byte(protos.GoHeader)), nil
	}
	return data, bytes.HasPrefix(data, []byte(emit.Header)), nil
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

var moduleLine = regexp.MustCompile(`(?m)^[\s\x{feff}]*module[\s("]+([^\s"]+)`)

// fromModule returns the module of the nearest go.mod, and dir as a slash path from there.
// If there is none, they are empty and dir's own name.
func fromModule(dir string) (module, source string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	for root := dir; ; root = filepath.Dir(root) {
		if text, err := os.ReadFile(filepath.Join(root, "go.mod")); err == nil {
			if match := moduleLine.FindSubmatch(text); match != nil {
				module = string(match[1])
			}
			source, err := filepath.Rel(root, dir)
			return module, filepath.ToSlash(source), err
		}
		if root == filepath.Dir(root) {
			return "", filepath.Base(dir), nil
		}
	}
}

// Write replaces or removes no file until all of them have been written under temporary names.
func Write(outputs []Output) error {
	staged := map[string]string{}
	defer func() {
		for _, name := range staged {
			_ = os.Remove(name) // it is gone if it was renamed
		}
	}()
	for _, o := range outputs {
		if o.Remove {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(o.Path), 0o755); err != nil {
			return err
		}
		f, err := os.CreateTemp(filepath.Dir(o.Path), "."+filepath.Base(o.Path)+".*.tmp")
		if err != nil {
			return err
		}
		staged[o.Path] = f.Name()
		_, err = f.Write(o.Data)
		if err := errors.Join(err, f.Sync(), f.Close(), os.Chmod(f.Name(), 0o644)); err != nil {
			return err
		}
	}
	for _, o := range outputs {
		var err error
		if o.Remove {
			err = os.Remove(o.Path)
		} else {
			err = os.Rename(staged[o.Path], o.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
