package gate

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type metrics struct {
	links             prometheus.Gauge
	closes            *prometheus.CounterVec
	bytesIn, bytesOut prometheus.Counter
}

func newMetrics(r prometheus.Registerer) (*metrics, error) {
	links := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "muster_gate_links", Help: "Client links that are admitted or being admitted.",
	})
	closes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_closes_total", Help: "Closed client links, by the code of the reason.",
	}, []string{"reason"})
	bytes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_bytes_total", Help: "Bytes of encoded frames, from clients (in) and to them (out).",
	}, []string{"direction"})
	if r != nil {
		if err := errors.Join(share(r, &links), share(r, &closes), share(r, &bytes)); err != nil {
			return nil, fmt.Errorf("register the gate's metrics: %w", err)
		}
	}
	return &metrics{links, closes, bytes.WithLabelValues("in"), bytes.WithLabelValues("out")}, nil
}

// share registers *c, or replaces it with the one that another gate registered.
func share[C prometheus.Collector](r prometheus.Registerer, c *C) error {
	err := r.Register(*c)
	if twice, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if first, ok := twice.ExistingCollector.(C); ok {
			*c = first
			return nil
		}
	}
	return err
}

func (m *metrics) closed(reason *musterv1.Error) {
	m.closes.WithLabelValues(reason.GetCode().Name()).Inc()
}
