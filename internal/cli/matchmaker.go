package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr"
)

func matchmakerCommand() *cobra.Command {
	var help strings.Builder
	for _, o := range matchmakerDefaults().options() {
		fmt.Fprintf(&help, "\n  --%-20s %s", o.name, o.help)
	}
	return &cobra.Command{
		Use:   "matchmaker [--Key value]...",
		Short: "Replace Epic's Matchmaker with one process that needs no other service",
		Long: "Send each visitor to a free cirrus or other external server, and keep a queue while there is none.\n" +
			"It reads config.json, or the file named by --configFile, and then these flags, in any letter case:\n" + help.String(),
		Example: "  muster matchmaker --HttpPort 90 --MatchmakerPort 9999\n  muster matchmaker --configFile matchmaker.json",
		// Its flags are Epic's.
		DisableFlagParsing: true,
		RunE: func(c *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return c.Help()
			}
			s, err := loadMatchmaker(args)
			if err != nil {
				return err
			}
			return matchmaker(c.Context(), c.OutOrStdout(), s)
		},
	}
}

func matchmaker(ctx context.Context, out io.Writer, s *matchmakerSettings) error {
	var sink io.Writer = os.Stderr
	if s.logFile != "" {
		file, err := openLog(s.logFile)
		if err != nil {
			return fmt.Errorf("cannot write the log; correct LogFile, or turn LogToFile off: %w", err)
		}
		defer file.Close()
		sink = io.MultiWriter(file, os.Stderr)
	}
	log := slog.New(slog.NewTextHandler(sink, &slog.HandlerOptions{Level: s.logLevel}))
	m, err := battlemgr.StartMatchmaker(s.MatchmakerSettings, log)
	if err != nil {
		return err
	}
	defer m.Close()
	log.Info("serving", "http", m.HTTP, "reports", m.Reports, "strategy", s.App.Strategy)
	visitors, token := "http://"+dialable(m.HTTP), m.Token
	if m.HTTPS != nil {
		visitors = "https://" + dialable(m.HTTPS)
	}
	if s.Admin.Token != "" {
		token = "your AdminToken"
	}
	_, _ = fmt.Fprintf(out, "The matchmaker is running. Ctrl-C stops it.\n\n  Visitors  %s\n  Servers   %s\n  Hosts     http://%s/hosts  (any user name, password %s)\n\n",
		visitors, dialable(m.Reports), dialable(m.Admin), token)
	<-ctx.Done()
	return nil
}

func openLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
}

// dialable is how this machine reaches one of its own listeners.
func dialable(addr net.Addr) string {
	if tcp := addr.(*net.TCPAddr); tcp.IP.IsUnspecified() {
		return net.JoinHostPort(loopback, strconv.Itoa(tcp.Port))
	}
	return addr.String()
}

func linkCommand() *cobra.Command {
	var (
		from      sources
		app, user string
		valid     time.Duration
	)
	c := &cobra.Command{
		Use:     "link",
		Short:   "Print a signed link that lets one visitor into a stream",
		Example: "  muster link --config fleet.yaml --app showroom --user ada@example.com --valid 48h",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s := defaults()
			if err := from.load(s); err != nil {
				return err
			}
			link, err := s.link(app, cmp.Or(user, kinds.NewID()), valid)
			if err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), link)
			}
			return err
		},
	}
	from.register(c)
	c.Flags().StringVar(&app, "app", "", "the stream app's `NAME` (default: the entrance's)")
	c.Flags().StringVar(&user, "user", "", "who it is for; links with one `NAME` share one seat (default: a new name)")
	c.Flags().DurationVar(&valid, "valid", 24*time.Hour, "how long it can be used to join the queue")
	return c
}

func (s *settings) link(app, user string, valid time.Duration) (string, error) {
	query := url.Values{}
	if len(s.Stream.Apps) == 0 {
		app = cmp.Or(app, battlemgr.MatchmakerApp)
	} else if app = cmp.Or(app, s.Stream.Default()); !slices.Contains(s.Stream.Names(), app) {
		return "", fmt.Errorf("name one of the apps with --app: %s", strings.Join(s.Stream.Names(), ", "))
	}
	if s.Stream.LinkSecret == "" {
		return "", errors.New("stream.link_secret is not set; pass the fleet's --config FILE, or MUSTER_STREAM_LINK_SECRET")
	}
	if valid <= 0 {
		return "", errors.New("--valid must be above zero, such as 24h")
	}
	link, err := battlemgr.SignLink(s.Stream.LinkSecret, app, user, time.Now().Add(valid))
	if query.Set("link", link); app != battlemgr.MatchmakerApp || len(s.Stream.Apps) > 0 {
		query.Set("app", app)
	}
	scheme := "http://"
	if s.Node.TLS.CertFile != "" || s.Node.TLS.Offloaded {
		scheme = "https://"
	}
	own := scheme + net.JoinHostPort(cmp.Or(s.Node.PublicHost, loopback), strconv.Itoa(s.Stream.EntrancePort))
	return strings.TrimRight(cmp.Or(s.Stream.EntranceURL, own), "/") + "/?" + query.Encode(), err
}
