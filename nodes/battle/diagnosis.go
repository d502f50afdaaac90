package battle

import (
	"context"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
)

// Diagnose implements node.Diagnosed.
func (r *Role) Diagnose(_ context.Context, _ *node.Node, d *node.Diagnosis) {
	d.UDPProbe = r.door.ExpectProbe()
	for _, app := range r.fleet.Apps() {
		d.Apps = append(d.Apps, node.AppDiagnosis{Name: app, Free: int(r.fleet.Seats(app).GetFree()), Page: r.fleet.PageURL(app)})
	}
	for _, m := range r.servers {
		slots := r.fleet.ServerCounts(m.Name())
		d.Servers = append(d.Servers, node.ServerDiagnosis{
			Mode: m.Name(), Ready: slots[seat.Idle], Failed: slots[seat.Unhealthy], Startable: slots[seat.Cold] + slots[seat.Starting] + slots[seat.Draining],
		})
	}
	if len(d.Apps) > 0 {
		d.ICE = r.fleet.ICEFor("doctor")
	}
}
