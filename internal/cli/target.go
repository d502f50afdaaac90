package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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

// login returns the PublicAddr of a serving Login.
func (t *target) login(ctx context.Context) (string, error) {
	status, err := t.status(ctx)
	if err != nil {
		return "", err
	}
	for _, n := range status.Nodes {
		if n.Role == cluster.Login && n.State == cluster.Serving {
			return node.ClientAddr(n.PublicAddr, n.TLS), nil
		}
	}
	return "", errors.New("no Login node is serving; start one with `muster run login`")
}
