package app

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	waitingMetric = prometheus.NewDesc("muster_entrance_waiting", "Places in an app's queue.", []string{"app"}, nil)
	freeMetric    = prometheus.NewDesc("muster_entrance_free_seats", "How many more visitors an app's hosts could take now.", []string{"app"}, nil)
	viewersMetric = prometheus.NewDesc("muster_entrance_viewers", "Viewers on an app's hosts.", []string{"app"}, nil)
	hostsMetric   = prometheus.NewDesc("muster_entrance_hosts", "An app's workers and external servers.", []string{"app", "state"}, nil)
)

// Metrics reads the apps' figures at each scrape. Every BattleMgr gives the same ones,
// and none for an app that cannot be reached.
type Metrics []*Desk

// Describe implements prometheus.Collector.
func (Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{waitingMetric, freeMetric, viewersMetric, hostsMetric} {
		out <- d
	}
}

// Collect implements prometheus.Collector.
func (m Metrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), boardTimeout)
	defer cancel()
	gauge := func(d *prometheus.Desc, n uint32, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), labels...)
	}
	for _, desk := range m {
		list, err := desk.Hosts(ctx)
		if err != nil {
			continue
		}
		var free, viewers uint32
		states := map[string]uint32{}
		for _, h := range list.GetHosts() {
			free, viewers = free+h.GetFree(), viewers+h.GetViewers()
			states[h.GetState()]++
		}
		gauge(waitingMetric, list.GetWaiting(), desk.Name)
		gauge(freeMetric, free, desk.Name)
		gauge(viewersMetric, viewers, desk.Name)
		for state, n := range states {
			gauge(hostsMetric, n, desk.Name, state)
		}
	}
}
