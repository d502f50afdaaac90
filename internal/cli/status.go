package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/node"
)

func statusCommand() *cobra.Command {
	var (
		cluster target
		asJSON  bool
	)
	c := &cobra.Command{
		Use:     "status",
		Short:   "List the nodes and their load",
		Example: "  muster status\n  muster status --config cluster.yaml --json",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			status, err := cluster.status(c.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(c.OutOrStdout()).Encode(status)
			}
			return writeStatus(c.OutOrStdout(), status)
		},
	}
	cluster.register(c)
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return c
}

func writeStatus(out io.Writer, status node.Status) error {
	if len(status.Nodes) == 0 {
		_, err := fmt.Fprintln(out, "No node is registered. Start one with `muster run ROLE`, or check cluster.name.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Flush reports a failed write.
	_, _ = fmt.Fprintln(table, "ID\tROLE\tZONE\tSTATE\tLOAD\tBAND\tPUBLIC ADDRESS\tOPS ADDRESS\tPID")
	for _, n := range status.Nodes {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d/%d\t%s\t%s\t%s\t%d\n",
			n.ID, n.Role, n.Zone, n.State, n.Ability, n.Capacity, n.Band, cmp.Or(n.PublicAddr, "-"), n.OpsAddr, n.PID)
	}
	return table.Flush()
}
