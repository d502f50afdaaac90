package battle

import (
	"context"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battle/internal/host"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// serveInspection lets the admin API list this worker's battles and instances.
func (r *Role) serveInspection() {
	actors := r.node.Actors
	kinds.ListBattles.Serve(actors, func(ctx context.Context, m *nodev1.ListBattles) (*nodev1.Battles, error) {
		return host.List(ctx, actors, m), nil
	})
	kinds.ListInstances.Serve(actors, func(context.Context, *nodev1.ListInstances) (*nodev1.WorkerInstances, error) {
		return r.fleet.Instances(), nil
	})
}
