package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/shard"
)

func migrateCommand() *cobra.Command {
	var (
		from   sources
		data   string
		shards int
		asJSON bool
	)
	c := &cobra.Command{
		Use:   "migrate",
		Short: "Upgrade the databases, or spread them over more shards",
		Long: "Bring the databases' tables up to this version. Nodes may run meanwhile.\n\n" +
			"To add a shard, stop every node, take a backup, and append an empty database to mysql.shards.\n" +
			"Rows are copied, compared and counted. If it is cut short, run it again.",
		Example: "  muster migrate --config cluster.yaml\n  muster migrate --data .muster --shards 3",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s := defaults()
			if err := from.load(s); err != nil {
				return err
			}
			if data == "" && from.file == "" && len(s.MySQL.Shards) == 0 {
				data = defaultData
			}
			if c.Flag("shards").Changed && (data == "" || shards < 1) {
				return errors.New("--shards is at least 1, and only for the folder of `muster dev`; a cluster's shards are those in mysql.shards")
			}
			report, err := migrate(c.Context(), s, dataDir(data), shards)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(c.OutOrStdout()).Encode(report)
			}
			return writeMigration(c.OutOrStdout(), report)
		},
	}
	from.register(c)
	c.Flags().StringVar(&data, "data", "", "migrate the data `DIR` of muster dev (default "+defaultData+", without a cluster's settings)")
	c.Flags().IntVar(&shards, "shards", 0, "spread that folder over `N` files")
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return c
}

func migrate(ctx context.Context, s *settings, data dataDir, shards int) (shard.Report, error) {
	m := shard.Migration{Log: s.Log.logger(os.Stderr)}
	if data != "" {
		m.Offline = func(ctx context.Context) error {
			if data.inUse(ctx) {
				return fmt.Errorf("%w, and `muster dev` is running in %s; stop it first", shard.ErrInUse, data)
			}
			return nil
		}
		return m.SQLite(ctx, string(data), shards)
	}
	if len(s.ZooKeeper.Servers) > 0 {
		m.Offline = s.noNodes
	}
	return m.MySQL(ctx, s.MySQL)
}

// noNodes fails unless ZooKeeper says that the cluster has none.
func (s *settings) noNodes(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.Node.ConnectTimeout)
	defer cancel()
	nodes, err := cluster.List(ctx, zookeeper.New(s.ZooKeeper, s.Cluster.Name, nil))
	if err != nil {
		return fmt.Errorf("cannot tell whether nodes run: %w", err)
	}
	if len(nodes) > 0 {
		return fmt.Errorf("%w, and %d nodes are running, such as %s; stop them all, until `muster status` lists none", shard.ErrInUse, len(nodes), nodes[0].ID)
	}
	return nil
}

func writeMigration(out io.Writer, r shard.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format, args...) } // Flush reports a failed write
	switch r.SchemaWas {
	case 0:
		say("Made the tables of schema %d.\n", r.Schema)
	case r.Schema:
		say("The schema is current, at %d.\n", r.Schema)
	default:
		say("Upgraded the schema from %d to %d.\n", r.SchemaWas, r.Schema)
	}
	if r.Abandoned {
		say("Gave up the unfinished move; the data is on its %d shards as before. Drop the databases that were to be added.\n", r.Shards)
	}
	if r.Rows != nil {
		say("Spread the data from %d shards over %d, and every table has as many rows as before:\n\nTABLE", r.ShardsWas, r.Shards)
		for i := range r.Shards {
			say("\tSHARD %d", i)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Rows)) {
			say("\n%s", name)
			for _, n := range r.Rows[name] {
				say("\t%d", n)
			}
		}
		say("\n")
	}
	return table.Flush()
}
