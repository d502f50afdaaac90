package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func drainCommand() *cobra.Command {
	var cluster target
	c := &cobra.Command{
		Use:   "drain NODE_ID",
		Short: "Empty a node, and wait until it is empty",
		Long: "Empty a node, and wait until it is empty. A worker's battles move to other workers.\n" +
			"The node then stays listed as draining until its process is stopped.",
		Example: "  muster drain battle-k3f9x2qa --config cluster.yaml",
		Args:    cobra.ExactArgs(1),

		ValidArgsFunction: cluster.completeNodes,
		RunE: func(c *cobra.Command, args []string) error {
			if err := cluster.drain(c.Context(), args[0], c.ErrOrStderr()); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.OutOrStdout(), args[0], "is empty")
			return err
		},
	}
	cluster.register(c)
	return c
}

func (t *target) drain(ctx context.Context, id string, progress io.Writer) error {
	find := func() (found *node.Summary, err error) {
		status, err := t.status(ctx)
		if i := slices.IndexFunc(status.Nodes, func(n node.Summary) bool { return n.ID == id }); i >= 0 {
			found = &status.Nodes[i]
		}
		return found, err
	}
	n, err := find()
	if err != nil {
		return err
	} else if n == nil {
		return fmt.Errorf("there is no node %q; `muster status` lists them", id)
	}
	token, err := t.token()
	if err != nil {
		return err
	}
	for told := ""; ; {
		load, empty, err := askToDrain(ctx, n, token)
		if err != nil && told != "" { // it may have been stopped too
			if still, unsure := find(); still == nil && unsure == nil {
				return nil
			}
		}
		if err != nil || empty {
			return err
		}
		if load != told {
			_, _ = fmt.Fprintf(progress, "%s is draining; its load is %s\n", id, load)
		}
		told = load
	}
}

func askToDrain(ctx context.Context, n *node.Summary, token string) (load string, empty bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+n.OpsAddr+"/drain?node="+url.QueryEscape(n.ID), http.NoBody)
	if err != nil {
		return "", false, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // past any proxy
	if err != nil {
		return "", false, fmt.Errorf("node %s does not answer on its node.ops_port: %w", n.ID, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusAccepted {
		return strings.TrimSpace(string(body)), response.StatusCode == http.StatusOK, err
	}
	refusal := &musterv1.Error{Message: response.Status}
	if named := new(musterv1.Error); protojson.Unmarshal(body, named) == nil {
		refusal = named
	}
	return "", false, fmt.Errorf("node %s: %s", n.ID, refusal.GetMessage())
}
