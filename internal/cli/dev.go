package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/spec"
)

const loopback = "127.0.0.1"

var devRoles = []cluster.Role{cluster.Login, cluster.BattleMgr, cluster.PlayerMgr, cluster.Lobby, cluster.Lobby, cluster.Battle, cluster.Battle}

func devCommand(game *spec.Game) *cobra.Command {
	var (
		from                    sources
		data, publicHost, watch string
	)
	c := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster in one process, with nothing else installed",
		Long: "Run every role in one process, with two Lobbies and two Battle workers, on embedded stores.\n" +
			"Players and results are kept in the data folder. Without --config it also serves a stand-in stream.",
		Example: "  muster dev\n  muster dev --public-host 192.168.1.20   # let others on the LAN play\n" +
			"  muster dev --latency 120ms --jitter 20ms --loss 5   # feel a bad network",
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s := devDefaults(from.file == "")
			if publicHost != "" {
				// Ahead of the user's own --set, and over the file.
				from.set = append([]string{"node.public_host=" + publicHost, "node.bind=" + bindFor(publicHost)}, from.set...)
			}
			for _, name := range []string{"latency", "jitter", "loss"} {
				if flag := c.Flag(name); flag.Changed {
					from.set = append(from.set, "node.simulate."+name+"="+strings.TrimSuffix(flag.Value.String(), "%"))
				}
			}
			if err := from.load(s); err != nil {
				return err
			}
			return dev(c.Context(), c.OutOrStdout(), s, game, dataDir(data), watch)
		},
	}
	from.register(c)
	c.Flags().StringVar(&data, "data", defaultData, "keep the databases and the secret in this `DIR`")
	c.Flags().StringVar(&watch, "watch", "", "take saved tables and maps from this `DIR` (default: where muster gen read them, if that is here)")
	c.Flags().StringVar(&publicHost, "public-host", "", "take players from other machines, who reach this one as `HOST`")
	c.Flags().Duration("latency", 0, "add this `DURATION` to each round trip of every link")
	c.Flags().Duration("jitter", 0, "add up to this `DURATION`, at random, in each direction")
	c.Flags().String("loss", "", "lose this `PERCENT` of unreliable messages, and hold up as many reliable ones")
	return c
}

func devDefaults(standin bool) *settings {
	s := defaults()
	s.Node.Bind, s.Node.PrivateBind, s.Node.PublicHost = loopback, loopback, loopback
	s.Node.DrainTimeout = 0
	s.Log.Level = slog.LevelWarn
	if standin {
		var app seat.App
		app.Defaults()
		app.Command = []string{"{self}", "standin", "-PixelStreamingURL={streamer_url}"}
		app.Slots, app.Warm = 2, 1
		s.Stream.Apps = map[string]seat.App{"standin": app}
	}
	return s
}

// bindFor returns what to listen on so that clients reach host.
func bindFor(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil && addr.IsLoopback() {
		return host
	} else if err == nil && addr.Is6() {
		return "::"
	} else if host == "localhost" {
		return loopback
	}
	return "0.0.0.0"
}

func dev(ctx context.Context, out io.Writer, s *settings, game *spec.Game, data dataDir, watch string) error {
	secret, err := data.claim(ctx)
	if err != nil {
		return err
	}
	s.Cluster.Secret = cmp.Or(s.Cluster.Secret, secret)
	p, err := newProcess(s, game)
	if err != nil {
		return err
	}
	watcher, err := p.watchData(game, watch, out)
	if err != nil {
		return err
	}
	closeStores, err := p.embedStores(ctx, string(data))
	if err != nil {
		return err
	}
	defer closeStores()
	if err := p.start(ctx, p.embedWorkers(devRoles)); err != nil {
		return err
	}

	admin := adminAccess{URL: p.battleMgr.AdminURL(), Token: cmp.Or(s.Admin.Token, p.env.Keys.AdminToken())}
	if err := data.announce(admin); err != nil {
		p.stop(ctx)
		return err
	}
	defer data.retract()
	if node.WaitUntil(ctx, func() bool { return p.ready() == nil }) {
		text := fmt.Sprintf("Muster is running. Ctrl-C stops it; its data stays in %s.\n\n  Play    %s\n", data, p.login.URL())
		if url := p.battleMgr.EntranceURL(); url != "" {
			text += fmt.Sprintf("  Stream  %s\n", url)
		}
		if watcher != nil {
			text += fmt.Sprintf("  Data    %s  (what you save there is in the next battle)\n", watcher.dir)
		}
		if bad := s.Node.Simulate; bad != (gate.Impairment{}) {
			text += fmt.Sprintf("  Links   suffer %v of latency, %v of jitter and %v%% loss\n", bad.Latency, bad.Jitter, bad.Loss)
		}
		_, _ = fmt.Fprintf(out, "%s  Console %s  (sign in with the token below)\n  Admin   %[2]s/v1/nodes  (Authorization: Bearer %s)\n\n", text, admin.URL, admin.Token)
	}
	if watcher != nil {
		go watcher.run(ctx)
	}
	p.serve(ctx)
	return nil
}
