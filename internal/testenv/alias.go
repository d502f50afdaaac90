package testenv

import (
	"os"
	"path/filepath"
)

// Alias returns a path under which the running program has this name. A test binary
// that looks at its name can so be a game's binary too.
func Alias(t T, name string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatalf("%v", err)
	}
	dir, err := os.MkdirTemp("", name)
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = os.Symlink(self, filepath.Join(dir, name))
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return filepath.Join(dir, name)
}
