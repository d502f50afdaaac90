package battle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/fleet"
	"github.com/muster/muster/nodes/battle/internal/gpu"
	"github.com/muster/muster/nodes/battle/internal/host"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// Changes that come this close together share a report.
	reportGap     = 5 * time.Millisecond
	reportTimeout = 2 * time.Second
)

func (r *Role) openFleet(n *node.Node) (err error) {
	r.fleet, err = fleet.Start(fleet.Options{
		Settings: r.stream, NodeID: n.Entry.ID, Keys: n.Keys, URL: r.door.URL, Log: n.Log, Metrics: n.Metrics,
		Front: n.Front, Bind: n.Settings.Bind, PrivateBind: cmp.Or(n.Settings.PrivateBind, n.Settings.Bind),
		Servers: r.servers, ServerPorts: r.settings.Servers, PublicHost: n.Settings.PublicHost,
	})
	if err != nil {
		return err
	}
	n.Entry.Apps = r.fleet.Apps()
	n.OnClose(r.closeFleet)
	for _, app := range host.StreamHooks(n.Game) {
		if !slices.Contains(n.Entry.Apps, app) {
			n.Log.Warn("the game has a handler for a stream app that is not in stream.apps", "app", app)
		}
	}
	return nil
}

// serveFleet starts telling the apps' actors about the seats, the cluster about the slots, and
// Prometheus about the GPUs.
func (r *Role) serveFleet() {
	r.fleet.ReportSlots(r.node.Member.SetSlots)
	gpu.Register(r.node.Context(), r.node.Metrics, r.node.Log)
	for _, app := range r.fleet.Apps() {
		go r.reportSeats(r.node.Context(), app)
	}
}

// reportSeats sends one report at a time, each of the whole present state, so one that
// fails, as they do while no BattleMgr runs, is made good by the next.
func (r *Role) reportSeats(ctx context.Context, app string) {
	ticker := time.NewTicker(kinds.SeatsEvery)
	defer ticker.Stop()
	last := &nodev1.WorkerSeats{}
	for {
		due := false
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			due = true
		case <-r.fleet.Changed(app):
		}
		seats := r.fleet.Seats(app)
		if seats.Version = last.GetVersion(); !proto.Equal(seats, last) {
			seats.Version++
			due = true
		}
		if last = seats; due {
			attempt, cancel := context.WithTimeout(ctx, reportTimeout)
			if _, err := kinds.AppSeats.Ask(attempt, app, proto.CloneOf(seats)); err != nil {
				r.node.Log.Debug("the seats were not reported", "app", app, "error", err)
			}
			cancel()
		}
		time.Sleep(reportGap)
	}
}

// Reload gives the worker new stream settings, or says why it keeps its own.
func (r *Role) Reload(s seat.Settings) error { return r.fleet.Reload(r.settings.served(s)) }

// drainFleet stops the spare instances and waits for the viewers, of whom those
// without a pass are in no battle.
func (r *Role) drainFleet(ctx context.Context) {
	r.fleet.Drain()
	node.WaitUntil(ctx, r.fleet.Empty)
}

func (r *Role) closeFleet(ctx context.Context) {
	if err := r.fleet.Close(ctx); err != nil {
		r.node.Log.Warn("some instances were slow to stop", "error", err)
	}
}
