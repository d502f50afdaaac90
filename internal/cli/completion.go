package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
)

var completionExamples = map[string]string{
	"bash":       "  source <(muster completion bash)",
	"zsh":        "  source <(muster completion zsh)",
	"fish":       "  muster completion fish | source",
	"powershell": "  muster completion powershell | Out-String | Invoke-Expression",
}

// addCompletion adds cobra's own commands now, so that they can be given examples.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, c := range root.Commands() {
		switch c.Name() {
		case "help":
			c.Example = "  muster help dev"
		case "completion":
			c.Example = completionExamples["bash"] + "\n" + completionExamples["fish"]
			for _, shell := range c.Commands() {
				shell.Example = completionExamples[shell.Name()]
			}
		}
	}
}

// completeKeys leaves out sections, and the keys that have a name of the user's in them.
func completeKeys(_ *cobra.Command, _ []string, typed string) (keys []string, _ cobra.ShellCompDirective) {
	for _, key := range Keys() {
		if key.Variable != "" && strings.HasPrefix(key.Path, typed) && key.Path == strings.ToLower(key.Path) {
			keys = append(keys, key.Path+"=")
		}
	}
	return keys, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}

func completeModes(game *spec.Game) cobra.CompletionFunc {
	var names []string
	for _, m := range spec.All[*sim.Mode](game) {
		names = append(names, m.Name)
	}
	return cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
}

// completeNodes offers nothing if the cluster cannot be reached.
func (t *target) completeNodes(c *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if status, err := t.status(c.Context()); err == nil && len(args) == 0 {
		for _, n := range status.Nodes {
			ids = append(ids, n.ID)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
