package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	traceTimeout = 10 * time.Second
	// Another node is asked too when one has been silent for this long, up to traceNodes in all.
	traceHedge = 500 * time.Millisecond
	traceNodes = 8
)

func traceCommand() *cobra.Command {
	var (
		cluster target
		asJSON  bool
	)
	c := &cobra.Command{
		Use:   "trace ID",
		Short: "Print what happened to a player, a session or a battle, on every node",
		Long: "Print one timeline across nodes for a PlayerId, a SessionId or a BattleId.\n" +
			"Any node can answer, also for those that have died or stopped.",
		Example: "  muster trace k3f9x2qa7mbw4zcd@eu-1 --config cluster.yaml\n  muster trace 5hq2vd7xkc3m6wpa --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			timeline, err := cluster.timeline(c.Context(), args[0])
			if err != nil {
				return errors.New(trace.Printable(err.Error()))
			}
			if asJSON {
				return json.NewEncoder(c.OutOrStdout()).Encode(timeline)
			}
			return timeline.WriteText(c.OutOrStdout())
		},
	}
	cluster.register(c)
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return c
}

func (t *target) timeline(ctx context.Context, id string) (none trace.Timeline, _ error) {
	if err := trace.CheckID(id); err != nil {
		return none, err
	}
	token, err := t.token()
	if err != nil {
		return none, err
	}
	status, err := t.status(ctx)
	if err != nil {
		return none, err
	}
	return askAnyNode(ctx, status.Nodes, token, id)
}

// askAnyNode returns the first timeline that comes, or else the most telling failure.
func askAnyNode(ctx context.Context, nodes []node.Summary, token, id string) (trace.Timeline, error) {
	ctx, cancel := context.WithTimeout(ctx, traceTimeout)
	defer cancel()
	type answer struct {
		timeline trace.Timeline
		err      error
	}
	var (
		failure = errors.New("no node is registered, so none can be asked; start one with `muster run ROLE`, or check cluster.name")
		refused bool
		answers = make(chan answer, traceNodes)
	)
	nodes = nodes[:min(len(nodes), traceNodes)]
	for asked, waiting := 0, 0; asked < len(nodes) || waiting > 0; {
		if asked < len(nodes) {
			go func(n node.Summary) {
				var a answer
				a.err = node.Ask(ctx, http.MethodGet, n.OpsAddr, "/trace/"+url.PathEscape(id)+"?wait="+(traceTimeout/2).String(), token, &a.timeline)
				if _, named := errors.AsType[*musterv1.Error](a.err); a.err != nil && !named {
					a.err = fmt.Errorf("node %s does not answer on its node.ops_port: %w", n.ID, a.err)
				}
				answers <- a
			}(nodes[asked])
			asked, waiting = asked+1, waiting+1
		}
		select {
		case <-time.After(traceHedge):
		case a := <-answers:
			if waiting--; a.err == nil || musterv1.CodeOf(a.err) == musterv1.Code_CODE_NOT_FOUND {
				return a.timeline, a.err
			}
			if _, named := errors.AsType[*musterv1.Error](a.err); named || !refused {
				failure, refused = a.err, named
			}
		}
	}
	return trace.Timeline{}, failure
}
