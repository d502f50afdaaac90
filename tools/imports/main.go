// Command imports checks the direction of the module's imports against the rules
// in rules.go. Run it at the root. It reads every Go file, whatever its build tags.
package main

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

func main() {
	problems, err := check(os.DirFS("."))
	if err != nil {
		problems = append(problems, err.Error())
	}
	if len(problems) > 0 {
		fmt.Fprintln(os.Stderr, strings.Join(problems, "\n"))
		os.Exit(1)
	}
}

// check returns a line for each broken rule in a tree.
func check(tree fs.FS) (problems []string, err error) {
	unranked := map[string]bool{}
	err = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() && name != "." && (d.Name()[0] == '.' || d.Name() == "node_modules" || d.Name() == "testdata") {
			return fs.SkipDir
		}
		if d.IsDir() || path.Ext(name) != ".go" {
			return nil
		}
		pkg := path.Dir(name)
		if _, ok := rankOf(pkg); !ok && !unranked[pkg] {
			unranked[pkg] = true
			problems = append(problems, pkg+" has no rank: give it one in tools/imports/rules.go")
		}
		found, err := checkFile(tree, name)
		problems = append(problems, found...)
		return err
	})
	return problems, err
}

func checkFile(tree fs.FS, name string) (problems []string, err error) {
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if why := objection(path.Dir(name), imported, strings.HasSuffix(name, "_test.go")); why != "" {
			problems = append(problems, fmt.Sprintf("%s: imports %s: %s", positions.Position(spec.Pos()), imported, why))
		}
	}
	return problems, nil
}
