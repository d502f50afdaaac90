package battlemgr

import (
	"context"
	"net/http"
	"slices"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/admin"
	"github.com/muster/muster/nodes/battlemgr/internal/scale"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/driver"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// ScalingSettings is the `scaling` key.
type ScalingSettings = scale.Settings

// RunWorker is how the local driver runs a worker.
type RunWorker = driver.RunWorker

// Scale gives a BattleMgr that has not started the pools of its zone. The workers that run
// starts can only stream unless they have shards.
func (r *Role) Scale(s ScalingSettings, run RunWorker, shards bool) {
	r.scaling, r.runWorker, r.streamsOnly = s, run, s.StartsWorkers() && !shards
}

func (r *Role) openScaler(n *node.Node) (err error) {
	// No worker could help those who wait for external servers alone, or for a mode that it cannot run.
	modes := slices.DeleteFunc(slices.Clone(n.Modes), func(m *musterv1.Mode) bool {
		if !m.GetStreamed() {
			return r.streamsOnly
		}
		app := r.stream.Apps[m.GetName()]
		return app.DialIn() && app.StreamerPort == 0
	})
	r.scaler, err = scale.Open(n, r.scaling, modes, r.runWorker)
	return err
}

func scalingRoutes(n *node.Node) admin.Routes {
	return admin.Routes{"GET /v1/scaling": admin.JSON(n, func(ctx context.Context, _ *http.Request) (any, error) { return scale.List(ctx, n), nil })}
}
