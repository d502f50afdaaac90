package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/config"
)

type shop struct {
	Till struct {
		Wait  time.Duration `yaml:"wait"`
		Token string        `yaml:"token"`
		hours `yaml:",inline"`
	} `yaml:"till"`
	Shelves map[string]shelf `yaml:"shelves"`
}

type hours struct {
	Days []string `yaml:"days"`
}

type shelf struct {
	Rows []struct {
		Width int `yaml:"width"`
	} `yaml:"rows"`
	Share float64 `yaml:"share"`
}

func (s *shelf) Defaults() { s.Share = 0.5 }

const declarations = `package main

type shop struct {
	// Till is where people pay.
	Till struct {
		// Wait is how long
		// they wait.
		Wait int
		// Token opens it.
		Token string
		hours
	}
	// Shelves are by name.
	Shelves map[string]shelf
}

type hours struct {
	// Days are mo|tu.
	Days []string
}

type shelf struct {
	// Rows are from the top.
	Rows []struct {
		// Width is in centimetres.
		Width int
	}
	// Share is [of the wall](walls.md).
	Share float64
}
`

func shopPage(t *testing.T, code string) (string, error) {
	var s shop
	s.Till.Wait, s.Till.Days = 10*time.Minute, []string{"mo", "tu"}
	keys := config.Describe(&s)
	root := t.TempDir()
	dir := filepath.Join(root, strings.TrimPrefix(keys[0].Holder.PkgPath(), module))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "shop.go"), []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	return page(keys, newSource(root).meaning)
}

func TestThePageHasEveryKeyWithItsTypeDefaultVariableAndMeaning(t *testing.T) {
	const header = "| Key and variable | Type | Default | Meaning |\n|---|---|---|---|\n"
	want := strings.ReplaceAll(`
[till](#till) · [shelves](#shelves)

## till

Where people pay.

`+header+`| 'till.wait'<br><sub>'MUSTER_TILL_WAIT'</sub> | duration | '10m' | How long they wait. |
| 'till.token'<br><sub>'MUSTER_TILL_TOKEN'</sub> | text |  | Opens it. From a file: 'till.token_file'. |
| 'till.days'<br><sub>'MUSTER_TILL_DAYS'</sub> | list | 'mo, tu' | Mo\|tu. |

## shelves

By name.

`+header+`| **'shelves.NAME.rows[]'** |  |  | From the top. |
| 'shelves.NAME.rows[].width' | integer | '0' | In centimetres. |
| 'shelves.NAME.share'<br><sub>'MUSTER_SHELVES_NAME_SHARE'</sub> | number | '0.5' | [Of the wall](walls.md). |
`, "'", "`")
	if got, err := shopPage(t, declarations); err != nil || got != preface+want {
		t.Errorf("got %v and\n%s", err, strings.TrimPrefix(got, preface))
	}
}

func TestEveryKeyWithoutADescriptionIsNamed(t *testing.T) {
	_, err := shopPage(t, strings.NewReplacer("// Width is in centimetres.", "", "// Days are", "// Wait and Days are").Replace(declarations))
	for _, want := range []string{"shop.go:19:2: the key till.days has no description", "shelves.NAME.rows[].width has no description"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
