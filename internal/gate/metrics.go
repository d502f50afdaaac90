package gate

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type metrics struct {
	links                             prometheus.Gauge
	closes                            *prometheus.CounterVec
	resumes                           prometheus.Counter
	bytesIn, bytesOut                 prometheus.Counter
	datagramsIn, datagramsOut, strays prometheus.Counter
	drops                             [len(dropNames)]prometheus.Counter
	rtt, loss                         prometheus.Histogram
}

// dropReason is why something that a client sent was not passed on.
type dropReason int

const (
	dropNoLink dropReason = iota // a datagram that names no link
	dropForged                   // or repeated
	dropStale                    // or empty or malformed, though its seal held
	dropTooMany
	dropBadRequest // of an unknown type, or malformed; the client is told
)

var dropNames = [...]string{"no_link", "forged", "stale", "rate_limited", "bad_request"}

func newMetrics(r prometheus.Registerer) (*metrics, error) {
	m := new(metrics)
	m.links = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "muster_gate_links", Help: "Client links that are being admitted, admitted or waiting for a new socket.",
	})
	m.closes = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_closes_total", Help: "Closed client links and refused sockets, by the code of the reason.",
	}, []string{"reason"})
	m.resumes = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "muster_gate_resumes_total", Help: "Sockets that carried on an earlier link.",
	})
	bytes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_bytes_total", Help: "Bytes of frames and datagrams, from clients (in) and to them (out).",
	}, []string{"direction"})
	datagrams := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_datagrams_total", Help: "Datagrams taken (in), sent (out), and dropped as forged, repeated, stale or too many.",
	}, []string{"fate"})
	drops := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gate_drops_total", Help: "Datagrams and requests of clients that were not passed on.",
	}, []string{"reason"})
	m.rtt = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "muster_gate_rtt_seconds", Help: "Round-trip time of each link, at each heartbeat.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 9),
	})
	m.loss = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "muster_gate_loss_ratio", Help: "Share of datagrams lost, in the worse direction, of each link on UDP at each heartbeat.",
		Buckets: []float64{0, 0.02, 0.05, 0.1, 0.2, 0.5},
	})
	if r != nil {
		err := errors.Join(share(r, &m.links), share(r, &m.closes), share(r, &m.resumes), share(r, &bytes),
			share(r, &datagrams), share(r, &drops), share(r, &m.rtt), share(r, &m.loss))
		if err != nil {
			return nil, fmt.Errorf("register the gate's metrics: %w", err)
		}
	}
	m.bytesIn, m.bytesOut = bytes.WithLabelValues("in"), bytes.WithLabelValues("out")
	m.datagramsIn, m.datagramsOut, m.strays = datagrams.WithLabelValues("in"), datagrams.WithLabelValues("out"), datagrams.WithLabelValues("dropped")
	for reason, name := range dropNames {
		m.drops[reason] = drops.WithLabelValues(name)
	}
	return m, nil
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

func (m *metrics) dropDatagram(why dropReason) {
	m.strays.Inc()
	m.drops[why].Inc()
}

func (m *metrics) sample(s link.Stats) {
	if s.RTT > 0 {
		m.rtt.Observe(s.RTT.Seconds())
	}
	if s.UDP {
		m.loss.Observe(max(s.LossIn, s.LossOut))
	}
}
