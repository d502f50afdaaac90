package battlemgr

import (
	"cmp"
	"context"
	"time"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// doctorLinkLife covers a run of `muster doctor`.
const doctorLinkLife = 5 * time.Minute

// Diagnose implements node.Diagnosed.
func (r *Role) Diagnose(ctx context.Context, n *node.Node, d *node.Diagnosis) {
	if d.OnDemand = r.scaler.OnDemand(); r.entrancePort == nil {
		return
	}
	d.Entrance = cmp.Or(r.stream.EntranceURL, r.entrancePort.URL)
	for _, name := range r.stream.Names() {
		app := node.AppDiagnosis{Name: name, External: r.stream.Apps[name].External()}
		if r.stream.Access != seat.AccessOpen && r.stream.LinkSecret != "" {
			app.Link, _ = SignLink(r.stream.LinkSecret, name, "muster-doctor", time.Now().Add(doctorLinkLife)) // that name fits
		}
		if app.External {
			hosts, err := kinds.AppHosts.Ask(ctx, name, &nodev1.ListHosts{})
			n.Report("list an app's hosts", err)
			for _, h := range hosts.GetHosts() {
				app.Free += int(h.GetFree())
			}
		}
		d.Apps = append(d.Apps, app)
	}
}
