package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// tree holds files by their paths, with slashes.
type tree map[string][]byte

// refuseClashes names all that is in the way in dir, so that the user learns it before any wait.
func (t tree) refuseClashes(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name a folder", dir)
	}
	var taken []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		// A link counts even if it leads nowhere.
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			taken = append(taken, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("%s already has %s, and nothing was written; name another folder, or move that away", dir, strings.Join(taken, ", "))
	}
	return nil
}

// create writes every file as a new one. If it fails, it takes away what it has made.
func (t tree) create(dir string) error {
	var made trail
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if err := made.file(filepath.Join(dir, name), t[name]); err != nil {
			for _, path := range slices.Backward(made) {
				_ = os.Remove(path) // a folder that has gained a file of the user's stays
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

// trail is the files and folders that it has made, in order.
type trail []string

func (t *trail) file(path string, text []byte) error {
	if err := t.folder(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	*t = append(*t, path)
	_, err = f.Write(text)
	return errors.Join(err, f.Close())
}

func (t *trail) folder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	err := t.folder(filepath.Dir(path))
	if err == nil {
		err = os.Mkdir(path, 0o777)
	}
	if err == nil {
		*t = append(*t, path)
	}
	return err
}
