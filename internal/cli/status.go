package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/node"
)

const statusTimeout = 5 * time.Second

// target is how a command finds its cluster: through ZooKeeper if the settings name
// it and no --data is given, and otherwise through the folder of `muster dev`.
type target struct {
	sources
	data string
}

func (t *target) register(c *cobra.Command) {
	t.sources.register(c)
	c.Flags().StringVar(&t.data, "data", "", "the data `DIR` of a running muster dev (default "+defaultData+")")
}

// resolve returns the settings, and the folder to look in or "".
func (t *target) resolve() (*settings, dataDir, error) {
	s := defaults()
	err := t.load(s)
	if err != nil && t.file == "" {
		// Settings that were given to `muster dev` may rest on its stand-in stream.
		if ofDev := devDefaults(true); t.load(ofDev) == nil && len(ofDev.ZooKeeper.Servers) == 0 {
			s, err = ofDev, nil
		}
	}
	if err != nil || t.data == "" && len(s.ZooKeeper.Servers) > 0 {
		return s, "", err
	}
	return s, dataDir(cmp.Or(t.data, defaultData)), nil
}

func (t *target) status(ctx context.Context) (node.Status, error) {
	s, data, err := t.resolve()
	if err != nil {
		return node.Status{}, err
	}
	if data == "" {
		ctx, cancel := context.WithTimeout(ctx, min(statusTimeout, s.Node.ConnectTimeout))
		defer cancel()
		entries, err := cluster.List(ctx, zookeeper.New(s.ZooKeeper, s.Cluster.Name, nil))
		return node.StatusOf(entries), err
	}
	admin, err := data.find()
	if err != nil {
		return node.Status{}, err
	}
	status, err := admin.status(ctx)
	if err != nil {
		return status, fmt.Errorf("the `muster dev` of %s does not answer; start it again: %w", data, err)
	}
	return status, nil
}

type adminAccess struct {
	URL   string `json:"admin_url"`
	Token string `json:"admin_token"`
}

func (a adminAccess) status(ctx context.Context) (status node.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+"/v1/nodes", http.NoBody)
	if err != nil {
		return status, err
	}
	request.Header.Set("Authorization", "Bearer "+a.Token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // past any proxy
	if err != nil {
		return status, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return status, fmt.Errorf("%s answered %s", a.URL, response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&status)
	return status, err
}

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

func tokenCommand() *cobra.Command {
	var cluster target
	c := &cobra.Command{
		Use:     "token",
		Short:   "Print the admin API's token",
		Example: `  curl -H "Authorization: Bearer $(muster token)" http://127.0.0.1:7190/v1/nodes`,
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			token, err := cluster.token()
			if err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), token)
			}
			return err
		},
	}
	cluster.register(c)
	return c
}

func (t *target) token() (string, error) {
	s, data, err := t.resolve()
	switch {
	case err != nil:
		return "", err
	case data != "":
		admin, err := data.find()
		return admin.Token, err
	case s.Admin.Token != "":
		return s.Admin.Token, nil
	}
	keys, err := s.keys()
	if err != nil {
		return "", err
	}
	return keys.AdminToken(), nil
}
