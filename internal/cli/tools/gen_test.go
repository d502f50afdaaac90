package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestGenWritesAndCheckChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	run := func(args ...string) (string, error) {
		var out strings.Builder
		c := genCommand()
		c.SetOut(&out)
		c.SetErr(&out)
		c.SetArgs(append([]string{"data"}, args...))
		err := c.Execute()
		return out.String(), err
	}
	outputs := func() (all string) {
		for _, name := range []string{"gamedata/bundle.bin", "gamedata/data.gen.go"} {
			data, err := os.ReadFile(name)
			must(err)
			all += string(data)
		}
		return all
	}
	book := excelize.NewFile()
	_, err := book.NewSheet("Names")
	must(err)
	must(book.SetCellValue("Names", "A1", "Ada"))
	must(book.SetCellValue("Sheet1", "A1", "id"))
	must(os.Mkdir("data", 0o700))
	must(book.SaveAs("data/t.xlsx"))

	const summary = " (tables: 1, maps: 0, files: 0); skipped t.xlsx, sheet Names, which has no id column\n"
	if out, err := run(); err != nil || !strings.HasPrefix(out, "wrote ") || !strings.HasSuffix(out, summary) {
		t.Fatalf("gen: %q, %v", out, err)
	}
	written := outputs()
	if out, err := run("--check"); err != nil || out != "up to date"+summary {
		t.Errorf("a clean check: %q, %v", out, err)
	}
	must(os.WriteFile("data/more.csv", []byte("id\na\n"), 0o600))
	if _, err := run("--check"); err == nil || !strings.Contains(err.Error(), "out of date") {
		t.Errorf("a stale check: %v", err)
	}
	if outputs() != written {
		t.Error("a check has changed the outputs")
	}
}
