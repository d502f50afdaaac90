package node

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// registerMetrics adds what every node has. All of it is read at a scrape.
func (n *Node) registerMetrics() {
	n.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &storeProbe{node: n})
	with := promauto.With(n.Metrics)
	gauge := func(name, help string, read func() float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"role": string(n.Entry.Role)}}, read)
	}
	gauge("muster_node_ability", "The load that this node reports.", func() float64 { return float64(n.Member.Self().Ability) })
	gauge("muster_node_capacity", "The most load that this node takes.", func() float64 { return float64(n.Entry.Capacity) })
	gauge("muster_node_ready", "1 while /readyz answers 200.", func() float64 { return oneIf(n.open() == nil) })
	gauge("muster_node_draining", "1 from the start of a drain.", func() float64 { return oneIf(n.Draining()) })
	with.NewGauge(prometheus.GaugeOpts{
		Name: "muster_node_info", Help: "Always 1. Its labels are the node's id and the versions of its binary and its game data.",
		ConstLabels: prometheus.Labels{"id": n.Entry.ID, "build": n.Entry.Build, "content": n.Entry.Content},
	}).Set(1)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "muster_cluster_nodes", Help: "How many nodes this one last saw listed."},
		func() float64 { return float64(len(n.Member.Nodes())) })
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
