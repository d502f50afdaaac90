package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/muster/muster").Output()
	dir := strings.TrimSpace(string(out))
	if err != nil || dir == "" {
		return "", errors.Join(errors.New("cannot find the checkout: run this inside it, with go on the PATH"), err)
	}
	return dir, nil
})

// Root returns the root folder of the checkout.
func Root(t T) string {
	t.Helper()
	dir, err := root()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return dir
}

var binary = sync.OnceValues(func() (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, ".cache", "testenv", "muster")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Another test process may be running the file, so replace it whole.
	fresh := fmt.Sprintf("%s.%d", path, os.Getpid())
	build := exec.Command("go", "build", "-o", fresh, "./cmd/muster")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build cmd/muster: %w\n%s", err, out)
	}
	return path, os.Rename(fresh, path)
})

// Binary returns the path of the muster command: TEST_MUSTER_BIN, which make
// builds once per run, or else one built once per test process.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("TEST_MUSTER_BIN"); path != "" {
		return path
	}
	path, err := binary()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return path
}

// Chromium returns the path of the browser: TEST_CHROMIUM, or else the first
// Chromium or Chrome on the PATH.
func Chromium(t T) string {
	t.Helper()
	if path := os.Getenv("TEST_CHROMIUM"); path != "" {
		return path
	}
	// Last, because Ubuntu's chromium-browser may be a stub for a snap that is not there.
	return program(t, "chromium", "chromium", "google-chrome", "chromium-browser")
}

// program returns the path of the first of names that is installed.
func program(t T, debianPackage string, names ...string) string {
	t.Helper()
	for _, name := range names {
		// An ordinary user's PATH lacks /usr/sbin on Debian.
		for _, candidate := range []string{name, "/usr/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	missing(t, names[0], debianPackage)
	return ""
}

func missing(t T, what, debianPackage string) {
	t.Helper()
	t.Fatalf("%s is not installed: run `make deps`, or `sudo apt-get install %s`", what, debianPackage)
}
