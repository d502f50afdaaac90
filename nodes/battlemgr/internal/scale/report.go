package scale

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// List reports the pools of every zone. One that does not answer is listed with its error.
func List(ctx context.Context, n *node.Node) *nodev1.Scaling {
	return &nodev1.Scaling{Pools: inspectAll(ctx, n, n.Member.Nodes())}
}

// inspectAll asks the pools of these BattleMgrs.
func inspectAll(ctx context.Context, n *node.Node, nodes []cluster.Entry) []*nodev1.PoolReport {
	ctx, cancel := context.WithTimeout(n.Actors.Context(ctx), askTimeout)
	defer cancel()
	var ids []string
	for _, e := range nodes {
		for _, pool := range e.Pools {
			ids = append(ids, kinds.InZone(pool, e.Zone))
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	reports := make([]*nodev1.PoolReport, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		asking.Go(func() {
			var err error
			if reports[i], err = kinds.PoolInspect.Ask(ctx, id, &nodev1.InspectPool{}); err != nil {
				name, zone, _ := strings.Cut(id, "@")
				reports[i] = &nodev1.PoolReport{Name: name, Zone: zone, Error: proto.String(musterv1.Public(err).GetMessage())}
			}
		})
	}
	asking.Wait()
	return reports
}

var (
	wantedMetric   = prometheus.NewDesc("muster_scaling_wanted_workers", "How many workers a pool should have.", []string{"pool"}, nil)
	neededMetric   = prometheus.NewDesc("muster_scaling_needed_workers", "What a pool's load asks for just now, whatever its min and max are.", []string{"pool"}, nil)
	maxMetric      = prometheus.NewDesc("muster_scaling_max_workers", "The most workers that a pool may have.", []string{"pool"}, nil)
	workersMetric  = prometheus.NewDesc("muster_scaling_workers", "A pool's workers.", []string{"pool", "state"}, nil)
	failuresMetric = prometheus.NewDesc("muster_scaling_driver_failures", "How often in a row a pool's driver has failed.", []string{"pool"}, nil)
)

// metrics reads the pools of the node's zone at each scrape, so every BattleMgr gives the same
// figures. A pool that does not answer gives none, since an autoscaler would follow a zero.
type metrics struct{ node *node.Node }

// Describe implements prometheus.Collector.
func (metrics) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{wantedMetric, neededMetric, maxMetric, workersMetric, failuresMetric} {
		out <- d
	}
}

// Collect implements prometheus.Collector.
func (m metrics) Collect(out chan<- prometheus.Metric) {
	for _, r := range inspectAll(context.Background(), m.node, []cluster.Entry{m.node.Entry}) {
		if r.Error != nil {
			continue
		}
		gauge := func(d *prometheus.Desc, n uint32, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), append([]string{r.GetName()}, labels...)...)
		}
		gauge(wantedMetric, r.GetWanted())
		gauge(neededMetric, r.GetNeeded())
		gauge(maxMetric, r.GetMax())
		gauge(failuresMetric, r.GetFailures())
		gauge(workersMetric, r.GetPresent()-r.GetStandby()-r.GetDraining(), "serving")
		gauge(workersMetric, r.GetStandby(), "standby")
		gauge(workersMetric, r.GetStarting(), "starting")
		gauge(workersMetric, r.GetDraining(), "draining")
	}
}
