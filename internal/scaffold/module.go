package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

const (
	muster = "github.com/muster/muster"
	// Muster's own go.mod asks for this, as a test checks.
	goVersion = "1.26.0"
)

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// modulePath returns the given path if Go would take it, or else makes one of the folder's name.
func modulePath(given, dir string) (string, error) {
	if given == muster || strings.HasPrefix(given, muster+"/") {
		return "", errors.New("--module: that is Muster's own path; choose another")
	} else if given != "" {
		if err := module.CheckPath(given); err != nil {
			return "", fmt.Errorf("--module: %w; it should look like github.com/studio/mygame", err)
		}
		return given, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// The host keeps a game called "log" apart from the standard library.
	made := "example.com/" + strings.Trim(notInAName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
	if _, major, _ := module.SplitPathVersion(made); major != "" || module.CheckPath(made) != nil {
		return "example.com/game", nil
	}
	return made, nil
}

// programName is what `go build` calls the module's binary.
func programName(modulePath string) string {
	prefix, _, _ := module.SplitPathVersion(modulePath)
	return path.Base(prefix)
}

// source is the Muster that a game builds on: a folder, a version, or with neither the latest.
type source struct {
	folder, version string
	// sums is the folder's go.sum, which spares a look-up for each module.
	sums []byte
}

func (s source) String() string {
	if s.folder != "" {
		return "the Muster in " + s.folder
	}
	return "Muster " + cmp.Or(s.version, "at its latest version")
}

func findMuster(replace string) (source, error) {
	if replace != "" {
		s, err := openCopy(replace)
		if err != nil {
			return s, fmt.Errorf("--replace: %s is no copy of Muster: %w", replace, err)
		}
		return s, nil
	}
	var own debug.Module
	if info, ok := debug.ReadBuildInfo(); ok {
		own = *cmp.Or(info.Main.Replace, &info.Main)
	}
	// A binary that was built in a clone may be of a commit that no proxy has.
	if _, file, _, ok := runtime.Caller(0); ok && own.Sum == "" && filepath.IsAbs(file) {
		if s, err := openCopy(filepath.Join(file, "..", "..", "..")); err == nil {
			return s, nil
		}
	}
	return source{version: semver.Canonical(own.Version)}, nil
}

func openCopy(folder string) (s source, err error) {
	if s.folder, err = filepath.Abs(folder); err != nil {
		return s, err
	}
	goMod, err := os.ReadFile(filepath.Join(folder, "go.mod"))
	if err != nil {
		return s, err
	}
	if found := modfile.ModulePath(goMod); found != muster {
		return s, fmt.Errorf("its go.mod is that of %q", found)
	}
	s.sums, err = os.ReadFile(filepath.Join(folder, "go.sum"))
	return s, err
}

func (s source) goMod(modulePath string) ([]byte, error) {
	f := new(modfile.File)
	err := errors.Join(f.AddModuleStmt(modulePath), f.AddGoStmt(goVersion), f.AddTool(muster+"/cmd/muster"))
	if s.folder != "" {
		err = errors.Join(err, f.AddRequire(muster, "v0.0.0"), f.AddReplace(muster, "", s.folder, ""))
	} else if s.version != "" {
		err = errors.Join(err, f.AddRequire(muster, s.version))
	}
	return modfile.Format(f.Syntax), err
}
