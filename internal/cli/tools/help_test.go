package tools

import (
	"encoding/json"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/internal/cli"
)

func rootOf(t *testing.T, p cli.Program) *cobra.Command {
	t.Helper()
	root, err := p.Root()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func execute(t *testing.T, p cli.Program, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	root := rootOf(t, p)
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(args)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestEveryCommandHasAnExampleWhoseFlagsExist(t *testing.T) {
	for _, p := range []cli.Program{{Name: "muster", Tools: All()}, {Name: "cards"}} {
		root := rootOf(t, p)
		use := regexp.MustCompile(`(?m)[ (]` + p.Name + ` (.*?)(?:  #|\)|\||$)`)
		var walk func(*cobra.Command)
		walk = func(c *cobra.Command) {
			if !c.Hidden && !strings.Contains(c.Example, c.CommandPath()) {
				t.Errorf("%s has the examples %q", c.CommandPath(), c.Example)
			}
			for _, example := range use.FindAllStringSubmatch(c.Example, -1) {
				shown, args, err := root.Find(strings.Fields(example[1]))
				if err == nil {
					err = shown.ParseFlags(args)
				}
				if err != nil {
					t.Errorf("%s: %v", example[0], err)
				}
			}
			for _, sub := range c.Commands() {
				walk(sub)
			}
		}
		walk(root)
	}
}

func TestCompletionKnowsCommandsRolesModesAndKeys(t *testing.T) {
	p := cli.Program{Name: "muster", Game: arena.Game(), Tools: All()}
	for typed, want := range map[string]string{
		"ne": "new\t", "run battle": "battlemgr\n", "bots --mode ": "duel\narena\n", "dev --set battle.cap": "battle.capacity=\n:",
	} {
		if out, err := execute(t, p, strings.Split(cobra.ShellCompRequestCmd+" "+typed, " ")...); err != nil || !strings.Contains(out, want) {
			t.Errorf("%q is completed with %q, %v", typed, out, err)
		}
	}
}

func TestAGamesBinaryHasItsOwnNameAndPointsToTheTools(t *testing.T) {
	p := cli.Program{Name: "cards"}
	if _, err := execute(t, p, "gen", "--check"); err == nil || !strings.Contains(err.Error(), "`go tool muster gen`") {
		t.Errorf("gen: %v", err)
	}
	var v struct{ Version, Muster, Platform string }
	out, err := execute(t, p, "version", "--json")
	if err != nil || json.Unmarshal([]byte(out), &v) != nil || v.Version == "" || v.Muster == "" || v.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("version: %q, %v", out, err)
	}
	if out, err := execute(t, p, "version"); err != nil || !strings.HasPrefix(out, "cards ") {
		t.Errorf("version: %q, %v", out, err)
	}
}
