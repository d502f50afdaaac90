// Package manual checks that what the docs point to exists.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testenv"
)

var (
	fenced   = regexp.MustCompile("(?ms)^```.*?^```")
	quoted   = regexp.MustCompile("`[^`\n]*`")
	linked   = regexp.MustCompile(`\]\(([^)\s:]+)(?: "[^"]*")?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.+)$`)
	dropped  = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
	named    = regexp.MustCompile("`(Test[A-Z]\\w+)`")
	declared = regexp.MustCompile(`(?m)^func (Test\w+)\(`)
)

// read returns the text of each file in the tree whose name ends so, by path.
func read(t *testing.T, suffix string) map[string]string {
	t.Helper()
	root, files := testenv.Root(t), map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != root && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case strings.HasSuffix(path, suffix):
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("%d files end in %s: %v", len(files), suffix, err)
	}
	return files
}

func captures(r *regexp.Regexp, text string) (found []string) {
	for _, m := range r.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	pages := read(t, ".md")
	for page, text := range pages {
		for _, link := range captures(linked, quoted.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			isIt := func(title string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == anchor
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if anchor != "" && !slices.ContainsFunc(captures(heading, fenced.ReplaceAllString(pages[target], "")), isIt) {
				t.Errorf("%s links to %s, which is no heading", page, link)
			}
		}
	}
}

func TestEveryGuaranteeNamesATestThatExists(t *testing.T) {
	var tests []string
	for _, source := range read(t, "_test.go") {
		tests = append(tests, captures(declared, source)...)
	}
	for _, page := range read(t, "guarantees.md") {
		for row := range strings.Lines(page) {
			names := captures(named, row)
			if strings.HasPrefix(row, "| ") && !strings.HasPrefix(row, "| Promise") && len(names) == 0 {
				t.Errorf("no test guards %s", row)
			}
			for _, name := range names {
				if !slices.Contains(tests, name) {
					t.Errorf("there is no %s", name)
				}
			}
		}
	}
}
