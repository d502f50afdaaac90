package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/gen"
)

func genCommand() *cobra.Command {
	var (
		to    gen.Targets
		check bool
	)
	c := &cobra.Command{
		Use:   "gen [DIR]",
		Short: "Turn tables and maps into a data bundle, and the code that reads it",
		Long: "Check the tables (.xlsx, .csv, .tsv), Tiled maps and other files in DIR, which is data by default,\n" +
			"and write them as one bundle with typed code. If anything is wrong, list it all and change nothing.",
		Example: "  muster gen\n  muster gen data --go gamedata --ts web/src/data.gen.ts --check",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			dir := "data"
			if len(args) > 0 {
				dir = args[0]
			}
			result, err := gen.Build(dir)
			if err != nil {
				return fmt.Errorf("the game data in %s cannot be used, and nothing was written:\n%w", dir, err)
			}
			stale, err := gen.Stale(result, dir, to)
			if err != nil {
				return err
			}
			var paths []string
			for _, o := range stale {
				paths = append(paths, o.Path)
			}
			outcome := "up to date"
			if len(stale) > 0 {
				if check {
					return fmt.Errorf("out of date: %s; run this without --check", strings.Join(paths, ", "))
				}
				if err := gen.Write(stale); err != nil {
					return err
				}
				outcome = "wrote " + strings.Join(paths, ", ")
			}
			summary := fmt.Sprintf("%s (tables: %d, maps: %d, files: %d)", outcome, len(result.Schema.Tables), len(result.Schema.Maps), result.Files)
			for _, at := range result.Skipped {
				summary += fmt.Sprintf("; skipped %s, which has no id column", at)
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), summary)
			return err
		},
	}
	c.Flags().StringVar(&to.Go, "go", "", "the `folder` of the Go package (default: gamedata beside DIR)")
	c.Flags().StringVar(&to.TypeScript, "ts", "", "a `file` for TypeScript types")
	c.Flags().BoolVar(&check, "check", false, "change nothing, and exit 1 if an output is out of date")
	return c
}
