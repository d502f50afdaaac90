package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/testenv"
)

func files(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s: no files (%v)", pattern, err)
	}
	return paths
}

func TestTheDocsNameEverySetting(t *testing.T) {
	var docs strings.Builder
	for _, path := range files(t, "docs/*.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		docs.Write(text)
	}
	for _, key := range config.Keys(defaults()) {
		if text := docs.String(); !strings.Contains(text, "`"+key+"`") && !strings.Contains(text, "`"+key+"[]`") {
			t.Errorf("no page of docs/ has `%s`", key)
		}
	}
}

func TestTheShippedConfigurationsLoad(t *testing.T) {
	for _, path := range files(t, "deploy/*.yaml") {
		if err := config.Load(defaults(), config.Sources{File: path}); err != nil {
			t.Errorf("%s: %v", filepath.Base(path), err)
		}
	}
}

func TestDevListensBeyondLoopbackOnlyForAHostBeyondIt(t *testing.T) {
	for host, want := range map[string]string{
		"localhost": "127.0.0.1", "127.0.0.2": "127.0.0.2", "::1": "::1", "192.0.2.7": "0.0.0.0", "desk.example": "0.0.0.0", "2001:db8::7": "::",
	} {
		if got := bindFor(host); got != want {
			t.Errorf("for %s it binds %s, want %s", host, got, want)
		}
	}
}
