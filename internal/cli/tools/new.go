package tools

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/scaffold"
)

func newCommand() *cobra.Command {
	var job scaffold.Job
	c := &cobra.Command{
		Use:   "new DIR",
		Short: "Start a game",
		Long: "Write a small, whole game into DIR: its messages, its rules, a test, a bot, a web page, settings and a Dockerfile.\n" +
			"It needs Go, with which it fetches this version of Muster. It never overwrites a file.",
		Example: "  muster new mygame\n  muster new mygame --module github.com/studio/mygame\n  muster new mygame --replace ../muster",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder, as in `muster new mygame`")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(c *cobra.Command, args []string) error {
			job.Dir, job.Progress = args[0], c.ErrOrStderr()
			if err := job.Run(c.Context()); err != nil {
				return err
			}
			_, err := fmt.Fprintf(c.OutOrStdout(), "Your game is in %s. To play it:\n\n%s  go run . dev\n\nIts rules are in game.go.\n", job.Dir, enter(job.Dir))
			return err
		},
	}
	c.Flags().StringVar(&job.Module, "module", "", "the Go module's `PATH` (default: example.com/ and the folder's name)")
	c.Flags().StringVar(&job.Replace, "replace", "", "build on the copy of Muster in this `FOLDER`")
	cobra.CheckErr(c.MarkFlagDirname("replace"))
	return c
}

var plainPath = regexp.MustCompile(`^[\w./][\w./-]*$`)

// enter returns the line that leads into dir, where one is known to suit every shell.
func enter(dir string) string {
	switch dir = filepath.ToSlash(filepath.Clean(dir)); {
	case dir == ".":
		return ""
	case plainPath.MatchString(dir):
		return "  cd " + dir + "\n"
	}
	return "  (go into that folder)\n"
}
