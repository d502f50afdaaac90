package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/internal/config"
)

const clean = `# Settings.
cluster:
  name: café
zookeeper:
  servers: ["a:1", "b:2"]
apps:
  room:
    dialect: "5.10"
    slots: 10
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	edit := func(old, with string) string { return strings.ReplaceAll(clean, old, with) }
	texts := []string{
		clean, "\uFEFF" + clean, edit("\n", "\r\n"), edit("\n", "\r"), edit("\n", " \t\n\t\n"), strings.TrimSpace(clean),
		"---\n" + clean + "---\n", clean + "login:\nlevel: ~\n", edit("Settings", "R\xe9glages"), edit(": ", ":\t"),
		edit(`"5.10"`, "5.10"), edit(`"5.10"`, "|\n      5.10"), edit(" 10", ` "10"`), edit(" 10", " 010"), edit(" 10", " 1_0 # ten"),
		edit(`["a:1", "b:2"]`, "a:1,b:2"), edit(`["a:1", "b:2"]`, "\n  - a:1\n  - b:2"),
		`{"cluster": {"name": "caf\u00e9"}, "zookeeper": {"servers": ["a:1", "b:2"]}, "apps": {"room": {"dialect": 5.10, "slots": 10}}}`,
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			text, err := unicode.UTF16(order, mark).NewEncoder().String(edit("\n", "\r\n"))
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		wantSettings(t, text, config.Sources{}, func(s *settings) {
			s.Cluster.Name, s.ZooKeeper.Servers = "café", []string{"a:1", "b:2"}
			s.Apps = map[string]app{"room": {Dialect: "5.10", Slots: 10}}
		})
	}
}

func TestAnEmptyFileChangesNothing(t *testing.T) {
	for _, text := range []string{"", "\n", "\uFEFF", "\xff\xfe", "# nothing\n", "---\n", "{}", "cluster:\napps:\nzookeeper:\n  servers:\n"} {
		wantSettings(t, text, config.Sources{}, func(*settings) {})
	}
}

func TestAnchorsAndMergesAreFollowed(t *testing.T) {
	wantSettings(t, `apps:
  a: &a {dialect: &d "5.5", slots: 2}
  b: &b {slots: 3, <<: *a}
  c: {<<: [*b, *a], command: [*d]}
  d: *a
`, config.Sources{}, func(s *settings) {
		s.Apps = map[string]app{
			"a": {Dialect: "5.5", Slots: 2}, "b": {Dialect: "5.5", Slots: 3},
			"c": {Dialect: "5.5", Slots: 3, Command: []string{"5.5"}}, "d": {Dialect: "5.5", Slots: 2},
		}
	})
}

func TestAFileThatCannotBeReadNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"cluster:\n\tname: a":                 "f:2: the line is indented with a tab",
		"cluster:\n\u00a0\u00a0name: a":       "f:2: the line holds a no-break",
		"cluster:\n  name: caf\xe9":           "f:2: this is not UTF-8",
		"cluster:\n  name: “a”":               "f:2: cluster.name: curly quotes",
		"zookeeper:\n  servers: [‘a’]":        "f:2: zookeeper.servers[0]: curly quotes",
		"apps:\n  “a”:":                       "f:2: apps: curly quotes",
		"cluster:\n  name:a":                  "f:2: cluster: expected a section with keys such as cluster.name, each written as key: value",
		"cluster:\n  name:a\n  secret: b":     "f:2: not valid YAML",
		"cluster:\n  name: \"C:\\Games\"":     "f:2: not valid YAML (found unknown escape character); put a value with backslashes",
		"cluster:\n  name: *a":                "f:2: a value that starts with *",
		"level: warn\n---\nlevel: info":       "f:2: a second YAML document",
		"login:\nlevel: warn\nlogin:":         "f:3: login: the key is already on line 1",
		"```yaml\nlevel: warn\n```":           "f:1: a Markdown code fence",
		"- a":                                 "f:1: expected a section",
		"apps:\n  <<: a":                      "f:2: apps: << takes the alias of a section",
		"apps: &a\n  <<: *a":                  "f:2: with its aliases written out",
		"level: " + strings.Repeat("[", 1e5):  "f:1: not valid YAML",
		"#" + strings.Repeat("-", 1<<20):      "f: a settings file may hold at most 1 MiB",
		"\xff\xfe\x00\x00a\x00\x00\x00":       "f:1: this is not UTF-8",
		"? [a]\n: 1":                          "f:1: expected a key",
		"level: warn\ncluster:\n  name: !a b": "f:3: cluster.name: YAML reads a value that starts with !",
	} {
		wantFaults(t, text, config.Sources{}, want)
	}
	for _, path := range []string{filepath.Join(t.TempDir(), "missing.yaml"), t.TempDir()} {
		if err := config.Load(&settings{}, config.Sources{File: path}); err == nil || !strings.HasPrefix(err.Error(), path+": cannot read") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAliasesCannotMultiplyWithoutLimit(t *testing.T) {
	var text strings.Builder
	text.WriteString("apps:\n  a0: &a0 {slots: 1}\n")
	for i := range 12 {
		fmt.Fprintf(&text, "  a%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	if _, err := load(t, text.String(), config.Sources{}); err == nil || !strings.Contains(err.Error(), "more than 100000 values") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOfAnotherKindGetsAShortReport(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "key%d: 1\n", i)
	}
	if _, err := load(t, text.String(), config.Sources{}); err == nil || strings.Count(err.Error(), "\n") != 30 {
		t.Errorf("got %.500v", err)
	}
}
