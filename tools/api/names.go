package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/cli/tools"
)

// listNames has a line for each thing that no other tool guards.
func listNames() ([]byte, error) {
	var lines []string
	for _, list := range []func() ([]string, error){aliasNames, commandNames, keyNames, routeNames, typeScriptNames, cSharpNames} {
		more, err := list()
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), "\n") + "\n"), nil
}

func compareLines(record, now []byte) (breaks, additions []string, _ error) {
	only := func(in, notIn []byte, prefix string) (lines []string) {
		others := splitLines(notIn)
		for _, line := range splitLines(in) {
			if !slices.Contains(others, line) {
				lines = append(lines, prefix+line)
			}
		}
		return lines
	}
	return only(record, now, "gone: "), only(now, record, ""), nil
}

func splitLines(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

var listedFlag = regexp.MustCompile(`(?m)^ +(--\w+)`)

func commandNames() (lines []string, err error) {
	var walk func(c *cobra.Command)
	walk = func(c *cobra.Command) {
		lines = append(lines, "command "+c.CommandPath())
		c.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				lines = append(lines, "command "+c.CommandPath()+" --"+f.Name+" "+f.Value.Type())
			}
		})
		if c.DisableFlagParsing { // it reads them itself, and lists them in its help
			for _, flag := range listedFlag.FindAllStringSubmatch(c.Long, -1) {
				lines = append(lines, "command "+c.CommandPath()+" "+flag[1])
			}
		}
		for _, sub := range c.Commands() {
			walk(sub)
		}
	}
	root, err := cli.Program{Name: "muster", Tools: tools.All()}.Root()
	if err == nil {
		walk(root)
	}
	return lines, err
}

func keyNames() (lines []string, _ error) {
	for _, key := range cli.Keys() {
		if key.Type != "" {
			lines = append(lines, "key "+key.Path+" "+key.Type)
		}
		if key.Secret {
			lines = append(lines, "key "+key.Path+"_file text")
		}
	}
	return lines, nil
}

var route = regexp.MustCompile(`"((?:GET|POST|PUT|PATCH|DELETE) /[^" ]*)"|(?:Path|prefix) += "(/[^" ]*)"`)

// routeNames finds the patterns of net/http in the source, and constants that hold a path. Open Match's
// are without their service's prefix.
func routeNames() (lines []string, err error) {
	for owner, dir := range map[string]string{
		"node": "internal/node", "door": "internal/link", "content": "internal/shelf",
		"login": "nodes/login", "lobby": "nodes/lobby", "playermgr": "nodes/playermgr", "battlemgr": "nodes/battlemgr", "battle": "nodes/battle",
	} {
		texts, err := sources(dir, ".go")
		if err != nil {
			return nil, err
		}
		for _, found := range route.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			lines = append(lines, "route "+owner+" "+found[1]+found[2])
		}
	}
	return lines, nil
}

func typeScriptNames() ([]string, error) {
	text, err := output("node", "tools/api/exports.mjs")
	return splitLines(text), err
}

// sources returns the text of each file below dir that is not a test.
func sources(dir, suffix string) (texts []string, err error) {
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		texts = append(texts, string(text))
		return err
	})
	return texts, err
}
