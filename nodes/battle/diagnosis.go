package battle

import (
	"context"

	"github.com/muster/muster/internal/node"
)

// Diagnose implements node.Diagnosed.
func (r *Role) Diagnose(_ context.Context, _ *node.Node, d *node.Diagnosis) {
	d.UDPProbe = r.door.ExpectProbe()
	for _, app := range r.fleet.Apps() {
		d.Apps = append(d.Apps, node.AppDiagnosis{Name: app, Free: int(r.fleet.Seats(app).GetFree()), Page: r.fleet.PageURL(app)})
	}
	if len(d.Apps) > 0 {
		d.ICE = r.fleet.ICEFor("doctor")
	}
}
