package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func readyCommand() *cobra.Command {
	var from sources
	c := &cobra.Command{
		Use:   "ready",
		Short: "Exit 0 if the node on this machine is ready",
		Long: "Ask /readyz on this machine's node.ops_port, and exit 0 if it answers 200.\n" +
			"It is the health check for an image that has no curl. Give it the node's own settings.",
		Example: "  muster ready --config cluster.yaml --set node.ops_port=7001",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s := defaults()
			if err := from.load(s); err != nil {
				return err
			}
			if s.Node.OpsPort == 0 {
				return errors.New("node.ops_port is 0, which is any free port; give the node and this command a fixed one")
			}
			host := cmp.Or(s.Node.PrivateBind, s.Node.Bind)
			if host == "" || net.ParseIP(host).IsUnspecified() {
				host = loopback
			}
			return askIfReady(c.Context(), net.JoinHostPort(host, strconv.Itoa(int(s.Node.OpsPort))))
		},
	}
	from.register(c)
	return c
}

func askIfReady(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/readyz", http.NoBody)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // past any proxy
	if err != nil {
		return fmt.Errorf("no node answers at %s: %w", addr, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return fmt.Errorf("the node at %s is not ready: %s", addr, strings.TrimSpace(string(why)))
	}
	return nil
}
