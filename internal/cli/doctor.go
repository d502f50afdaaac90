package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/doctor"
	"github.com/muster/muster/internal/shard"
)

const minDoctorTimeout, maxDoctorTimeout = 100 * time.Millisecond, time.Minute

func doctorCommand() *cobra.Command {
	var (
		from   target
		o      doctor.Options
		asJSON bool
	)
	c := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster in the order of a player's journey, and say what to change",
		Long: "Check the stores, the roles, a free worker, clocks, versions, every public address as seen from here,\n" +
			"private addresses behind a public Login, certificates and TURN, and then sign in and play one battle.\n" +
			"Exits 1 if any check fails. It works when BattleMgr is down.",
		Example: "  muster doctor\n  muster doctor --config cluster.yaml --login wss://play.example.com\n  muster doctor --config cluster.yaml --no-journey --json",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if o.Timeout < minDoctorTimeout || o.Timeout > maxDoctorTimeout {
				return fmt.Errorf("--timeout is %v to %v", minDoctorTimeout, maxDoctorTimeout)
			}
			if err := from.aim(&o); err != nil {
				return err
			}
			if !asJSON {
				o.Progress = func(found []doctor.Finding) { err = errors.Join(err, doctor.WriteText(c.OutOrStdout(), found)) }
			}
			report := doctor.Run(c.Context(), o)
			if asJSON {
				err = json.NewEncoder(c.OutOrStdout()).Encode(report)
			}
			if failed := report.Failed(); len(failed) > 0 {
				return fmt.Errorf("these checks failed: %s", strings.Join(failed, ", "))
			} else if !report.OK {
				return errors.New("the checks were interrupted")
			}
			return err
		},
	}
	from.register(c)
	c.Flags().StringVar(&o.Login, "login", "", "the address that players are given, if it is a load balancer's: `HOST:PORT`, tls://HOST:PORT or a ws:// or wss:// URL")
	c.Flags().StringVar(&o.Mode, "mode", "", "play this `MODE`, or take a seat of this stream app (default: the mode with the fewest teams)")
	c.Flags().BoolVar(&o.NoJourney, "no-journey", false, "leave out the login and the battle, and so change nothing")
	c.Flags().DurationVar(&o.Timeout, "timeout", 5*time.Second, "wait this long for each answer")
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return c
}

// aim tells o where the cluster is. Its stores are opened as a node opens them.
func (t *target) aim(o *doctor.Options) error {
	s, data, err := t.resolve()
	if err != nil {
		return err
	}
	if data != "" {
		o.Registry, o.Brief, o.Configured.Game = "muster dev", true, true
		o.List = func(ctx context.Context) (entries []cluster.Entry, _ error) {
			status, err := t.status(ctx)
			for _, n := range status.Nodes {
				entries = append(entries, cluster.Entry{ID: n.ID, Role: n.Role, Zone: n.Zone, State: n.State, OpsAddr: n.OpsAddr})
			}
			return entries, err
		}
		o.Token, err = t.token()
		return err
	}

	if o.Token = s.Admin.Token; s.Cluster.Secret != "" { // without it, much can still be checked
		if o.Keys, err = s.keys(); err == nil {
			o.Token, err = t.token()
		}
		if err != nil {
			return err
		}
	}
	quiet := slog.New(slog.DiscardHandler)
	o.Registry = "ZooKeeper"
	o.List = func(ctx context.Context) ([]cluster.Entry, error) {
		return cluster.List(ctx, zookeeper.New(s.ZooKeeper, s.Cluster.Name, quiet))
	}
	o.Stores = append(o.Stores, redisStore("Redis", s.Redis, s.Cluster.Name))
	for i, url := range s.Battle.Checkpoint.Redis {
		o.Stores = append(o.Stores, redisStore(fmt.Sprintf("Redis %d of battle.checkpoint.redis", i+1), s.Redis.At(url), s.Cluster.Name))
	}
	if o.Configured.Game = len(s.MySQL.Shards) > 0; o.Configured.Game {
		o.Stores = append(o.Stores, doctor.Store{Name: "MySQL", Ping: func(ctx context.Context) error { return shard.Inspect(ctx, s.MySQL, quiet) }})
	}
	o.Configured.Managed = s.OpenMatch.Enabled
	for _, app := range s.Stream.Apps {
		o.Configured.Managed = o.Configured.Managed || app.External()
		o.Configured.Streams = o.Configured.Streams || !app.External()
	}
	return nil
}

func redisStore(name string, s directory.Settings, clusterName string) doctor.Store {
	return doctor.Store{Name: name, Ping: func(ctx context.Context) error {
		d, err := directory.Dial(s, clusterName)
		if err != nil {
			return err
		}
		defer func() { _ = d.Close() }()
		return d.Ping(ctx)
	}}
}
