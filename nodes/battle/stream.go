package battle

import (
	"context"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battle/internal/fleet"
)

func (r *Role) openFleet(n *node.Node) (err error) {
	r.fleet, err = fleet.Start(fleet.Options{
		Settings: r.stream, NodeID: n.Entry.ID, Keys: n.Keys, PublicURL: r.door.URL, Log: n.Log, Metrics: n.Metrics,
	})
	if err != nil {
		return err
	}
	n.OnClose(r.closeFleet)
	return nil
}

func (r *Role) closeFleet(ctx context.Context) {
	if err := r.fleet.Close(ctx); err != nil {
		r.node.Log.Warn("some instances were slow to stop", "error", err)
	}
}
