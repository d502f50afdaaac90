package fleet

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	slots    *prometheus.GaugeVec
	failures *prometheus.CounterVec
	closes   *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) (*metrics, error) {
	m := &metrics{
		slots: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "muster_stream_slots", Help: "Slots by the state of their instance; cold ones have none.",
		}, []string{"app", "state"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "muster_stream_instance_failures_total", Help: "Instances that exited, lost their socket or were late in starting.",
		}, []string{"app"}),
		closes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "muster_stream_socket_closes_total", Help: "Signalling sockets closed or refused, by reason.",
		}, []string{"peer", "reason"}),
	}
	if r == nil {
		return m, nil
	}
	return m, errors.Join(r.Register(m.slots), r.Register(m.failures), r.Register(m.closes))
}
