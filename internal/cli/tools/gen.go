package tools

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/gen"
)

func genCommand() *cobra.Command {
	var job gen.Job
	c := &cobra.Command{
		Use:   "gen [DIR]",
		Short: "Turn tables, maps and .proto files into a data bundle and code",
		Long: "Check the tables (.xlsx, .csv, .tsv), Tiled maps and other files in DIR, which is data by default,\n" +
			"and write them as one bundle with typed code. Compile the .proto files in the folder proto beside it,\n" +
			"and write Go next to each. A game may have only one of the two folders.\n" +
			"If anything is wrong, list it all and change nothing.",
		Example: "  muster gen\n  muster gen --cs ../unity/Assets/Generated\n  muster gen data --go gamedata --ts web/src/data.gen.ts --check",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 {
				job.Data = args[0]
			}
			summary, err := job.Run()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), summary)
			return err
		},
	}
	c.Flags().StringVar(&job.Proto, "proto", "", "the `folder` of .proto files, from which imports start (default: proto beside DIR)")
	c.Flags().BoolVar(&job.NoProto, "no-proto", false, "leave the .proto files to another tool")
	c.Flags().StringVar(&job.To.Go, "go", "", "the `folder` of the data's Go package (default: gamedata beside DIR)")
	c.Flags().BoolVar(&job.To.NoGo, "no-go", false, "write no Go, as in a client's own repository")
	c.Flags().StringVar(&job.To.TypeScript, "ts", "", "a `file` for the data's TypeScript types")
	c.Flags().StringVar(&job.To.JavaScript, "js", "", "a `file` for the messages as the TypeScript SDK takes them (default: "+gen.UsualJavaScript+", if that is there)")
	c.Flags().StringVar(&job.To.CSharp, "cs", "", "a `folder` for the C# of the messages and the data")
	c.Flags().BoolVar(&job.Check, "check", false, "change nothing, and exit 1 if an output is out of date")
	c.MarkFlagsMutuallyExclusive("go", "no-go")
	c.MarkFlagsMutuallyExclusive("proto", "no-proto")
	c.MarkFlagsMutuallyExclusive("js", "no-proto")
	return c
}
