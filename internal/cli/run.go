package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const roleNames = "login, playermgr, lobby, battlemgr, battle"

func runCommand(game *spec.Game) *cobra.Command {
	var (
		from    sources
		logFile string
	)
	c := &cobra.Command{
		Use:   "run ROLE...",
		Short: "Run nodes on ZooKeeper, Redis and MySQL",
		Long:  "Run one node for each role named: " + roleNames + ".\nNodes start in any order. SIGTERM drains them, then exits 0.\nSIGHUP reloads the stream settings of workers.",
		Example: "  muster run battle --config cluster.yaml\n" +
			"  muster run login playermgr --config cluster.yaml --set login.port=7101",
		ValidArgs: strings.Split(roleNames, ", "),
		RunE: func(c *cobra.Command, args []string) error {
			roles, err := parseRoles(args)
			if err != nil {
				return err
			}
			if logFile != "" {
				file, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
				if err != nil {
					return fmt.Errorf("--log-file: %w", err)
				}
				os.Stderr = file // for good, so that the error with which Main ends goes there too
			}
			return asService(c.Context(), func(ctx context.Context) error {
				s := defaults()
				if err := from.load(s); err != nil {
					return err
				}
				if err := run(ctx, s, game, roles); ctx.Err() == nil {
					return err
				}
				return nil // told to stop while starting
			})
		},
	}
	from.register(c)
	c.Flags().StringVar(&logFile, "log-file", "", "append the log to this `FILE`, as a Windows service must")
	return c
}

func parseRoles(args []string) ([]cluster.Role, error) {
	if len(args) == 0 {
		return nil, errors.New("name the roles to run: " + roleNames)
	}
	var roles []cluster.Role
	for _, arg := range args {
		role := cluster.Role(strings.ToLower(arg))
		if !slices.Contains(cluster.Roles(), role) {
			return nil, fmt.Errorf("there is no role %q; the roles are: %s", arg, roleNames)
		}
		roles = append(roles, role)
	}
	return roles, nil
}

func run(ctx context.Context, s *settings, game *spec.Game, roles []cluster.Role) error {
	p, err := newProcess(s, game)
	if err != nil {
		return err
	}
	if len(s.ZooKeeper.Servers) == 0 || s.Redis.URL == "" {
		return errors.New("a cluster needs zookeeper.servers and redis.url; pass --config FILE, or try `muster dev`, which needs neither")
	}
	p.env.Registry = zookeeper.New(s.ZooKeeper, s.Cluster.Name, p.env.Log)
	if p.env.Directory, err = directory.Dial(s.Redis, s.Cluster.Name); err != nil {
		return err
	}
	defer func() { _ = p.env.Directory.Close() }()
	if err := connect(ctx, s, p.env.Log, p.env.Directory.Ping, func(err error) bool { return !errors.Is(err, directory.ErrRefused) }); err != nil {
		return err
	}
	// BattleMgr alone keeps nothing in MySQL.
	if len(s.MySQL.Shards) > 0 && slices.ContainsFunc(roles, func(r cluster.Role) bool { return r != cluster.BattleMgr }) {
		open := func(context.Context) (err error) {
			p.env.Shards, err = shard.OpenMySQL(ctx, s.MySQL, p.env.Log) // a migration may take longer than a connection
			return err
		}
		if err := connect(ctx, s, p.env.Log, open, func(err error) bool { return musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE }); err != nil {
			return err
		}
		defer func() { _ = p.env.Shards.Close() }()
	}
	if err := p.start(ctx, roles); err != nil {
		return err
	}
	p.serve(ctx)
	return nil
}

// connect tries a store until node.connect_timeout, since it may be starting too.
func connect(ctx context.Context, s *settings, log *slog.Logger, try func(context.Context) error, mayPass func(error) bool) error {
	ctx, cancel := context.WithTimeout(ctx, s.Node.ConnectTimeout)
	defer cancel()
	for first := true; ; first = false {
		err := try(ctx)
		if err == nil || !mayPass(err) {
			return err
		}
		if first {
			log.Warn("waiting for a store", "for", s.Node.ConnectTimeout, "error", err)
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
