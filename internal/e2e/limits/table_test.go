package limits

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
)

// In the table, a figure is a link whose title names its constant or its setting, and a test
// is one whose title names its function.
var titled = regexp.MustCompile(`\[([^\]]+)\]\(([^ )]+) "([^"]+)"\)`)

var units = map[string]int{
	"KiB": 1 << 10, "MiB": 1 << 20, "s": int(time.Second), "min": int(time.Minute),
	"Millisecond": int(time.Millisecond), "Second": int(time.Second), "Minute": int(time.Minute), "Hour": int(time.Hour),
}

// docs is the folder that the table's links start from.
type docs string

func readTable(t *testing.T) (docs, string) {
	dir := filepath.Join(testenv.Root(t), "docs")
	return docs(dir), string(must(os.ReadFile(filepath.Join(dir, "limits.md")))(t))
}

// limit returns the table's figure for a setting, or a constant such as "link.MaxHello", so that
// what a test tries is what the docs promise.
func limit(t *testing.T, name string) int {
	t.Helper()
	_, page := readTable(t)
	for _, m := range titled.FindAllStringSubmatch(page, -1) {
		if m[3] == name || filepath.Base(filepath.Dir(m[2]))+"."+m[3] == name {
			return must(figure(m[1]))(t)
		}
	}
	t.Fatalf("docs/limits.md has no figure for %s", name)
	return 0
}

func figure(text string) (int, error) {
	number, unit, _ := strings.Cut(text, " ")
	n, err := strconv.Atoi(strings.ReplaceAll(number, ",", ""))
	return n * max(1, units[unit]), err
}

// declared returns a constant's expression, or nil.
func declared(file, name string) ast.Expr {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	for _, d := range parsed.Decls {
		if d, ok := d.(*ast.GenDecl); ok && d.Tok == token.CONST {
			for _, s := range d.Specs {
				s := s.(*ast.ValueSpec)
				if i := slices.IndexFunc(s.Names, func(n *ast.Ident) bool { return n.Name == name }); i >= 0 && i < len(s.Values) {
					return s.Values[i]
				}
			}
		}
	}
	return nil
}

// evaluate follows names within a package, and into those right under internal/.
func (d docs) evaluate(dir string, e ast.Expr) constant.Value {
	switch e := e.(type) {
	case *ast.BasicLit:
		return constant.MakeFromLiteral(e.Value, e.Kind, 0)
	case *ast.ParenExpr:
		return d.evaluate(dir, e.X)
	case *ast.BinaryExpr:
		x, y := d.evaluate(dir, e.X), d.evaluate(dir, e.Y)
		if by, _ := constant.Uint64Val(y); e.Op == token.SHL {
			return constant.Shift(x, e.Op, uint(by))
		}
		return constant.BinaryOp(x, e.Op, y)
	case *ast.SelectorExpr:
		if pkg := fmt.Sprint(e.X); pkg != "time" {
			return d.evaluate(filepath.Join(string(d), "../internal", pkg), e.Sel)
		}
		return constant.MakeInt64(int64(units[e.Sel.Name]))
	case *ast.Ident:
		files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
		for _, file := range files {
			if found := declared(file, e.Name); found != nil {
				return d.evaluate(dir, found)
			}
		}
	}
	return constant.MakeUnknown()
}

// source returns the value of a constant in a file, or a setting's default in configuration.md.
func (d docs) source(target, name string) string {
	file, _, _ := strings.Cut(filepath.Join(string(d), target), "#")
	if filepath.Ext(file) == ".go" {
		return d.evaluate(filepath.Dir(file), declared(file, name)).ExactString()
	}
	text, _ := os.ReadFile(file)
	if m := regexp.MustCompile("(?m)^\\| `" + regexp.QuoteMeta(name) + "`[^|]*\\|[^|]*\\| `([^`]*)`").FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return "unknown"
}

func (d docs) faults(row string) (faults []string) {
	cells := strings.Split(row, "|")
	if len(cells) != 6 {
		return []string{"a row has four cells"}
	}
	figures, tests := titled.FindAllStringSubmatch(cells[2], -1), titled.FindAllStringSubmatch(cells[4], -1)
	if len(figures) == 0 || strings.ContainsAny(titled.ReplaceAllString(cells[2], ""), "0123456789") {
		faults = append(faults, "each figure must link to its constant or setting")
	}
	for _, m := range figures {
		if n, err := figure(m[1]); err != nil || fmt.Sprint(n) != d.source(m[2], m[3]) {
			faults = append(faults, fmt.Sprintf("it says %s, and %s in %s is %s", m[1], m[3], m[2], d.source(m[2], m[3])))
		}
	}
	if len(tests) == 0 {
		faults = append(faults, "it names no test")
	}
	for _, m := range tests {
		text, _ := os.ReadFile(filepath.Join(string(d), m[2]))
		if !strings.HasSuffix(m[2], "_test.go") || !regexp.MustCompile(`(?m)^func (\(.*\) )?`+regexp.QuoteMeta(m[3])+`\(t \*testing\.T\)`).Match(text) {
			faults = append(faults, fmt.Sprintf("%s has no test %s", m[2], m[3]))
		}
	}
	return faults
}

func TestTheTableAgreesWithTheCodeAndNamesATestInEachRow(t *testing.T) {
	d, page := readTable(t)
	_, table, _ := strings.Cut(page, "|---|---|---|---|\n")
	rows := 0
	for row := range strings.Lines(table) {
		if strings.HasPrefix(row, "|") && !strings.HasPrefix(row, "| **") {
			for _, fault := range d.faults(row) {
				t.Errorf("docs/limits.md, %.50s: %s", row, fault)
			}
			rows++
		}
	}
	if rows == 0 {
		t.Error("docs/limits.md has no table")
	}
}

func TestAWrongRowIsCaught(t *testing.T) {
	d, _ := readTable(t)
	const row = `| x | [4 KiB](../internal/link/limits.go "MaxHello"), [10](configuration.md#lobby "lobby.party_size") | x | [t](../internal/e2e/limits/table_test.go "TestAWrongRowIsCaught") |`
	if faults := d.faults(row); len(faults) > 0 {
		t.Fatal(faults)
	}
	for old, wrong := range map[string]string{
		"4 KiB": "5 KiB", "KiB": "MiB", "MaxHello": "MaxHullo", "[10]": "[11]", "party_size": "none", "), ": "), 7, ", "IsCaught": "IsGone", "[t](": "(",
	} {
		if len(d.faults(strings.Replace(row, old, wrong, 1))) != 1 {
			t.Errorf("%s for %s is not the row's one fault", wrong, old)
		}
	}
}
