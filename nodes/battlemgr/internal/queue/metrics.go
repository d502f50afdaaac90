package queue

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	waiting                  *prometheus.GaugeVec
	tickets, matches, faults *prometheus.CounterVec
	waits, rounds            *prometheus.HistogramVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	f := promauto.With(r)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"mode"}, labels...))
	}
	histogram := func(name, help string, least float64) *prometheus.HistogramVec {
		return f.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, 13)}, []string{"mode"})
	}
	return &metrics{
		waiting: f.NewGaugeVec(prometheus.GaugeOpts{Name: "muster_queue_tickets", Help: "Tickets in the queues that this node has."}, []string{"mode"}),
		tickets: counter("muster_queue_tickets_total", "Tickets, by how they ended.", "outcome"),
		matches: counter("muster_queue_matches_total", "Matches, by how they ended.", "outcome"),
		faults:  counter("muster_queue_function_faults_total", "What cost a match function or an evaluator proposals.", "function", "fault"),
		waits:   histogram("muster_queue_wait_seconds", "From joining a queue to being given a battle.", 0.125),
		rounds:  histogram("muster_queue_round_seconds", "The time that a round of matching takes.", 0.001),
	}
}

// begin starts a mode's series at 0, since Prometheus sees no rise in one that begins at 1.
func (m *metrics) begin(mode string) {
	m.waiting.WithLabelValues(mode)
	m.waits.WithLabelValues(mode)
	for _, outcome := range []string{"matched", "timed_out", "no_worker", "failed"} {
		m.tickets.WithLabelValues(mode, outcome)
	}
}

// meter is the observer of one mode.
type meter struct {
	*metrics
	mode string
}

func (m meter) ticketEnded(outcome string, waited time.Duration) {
	if m.tickets.WithLabelValues(m.mode, outcome).Inc(); outcome == "matched" {
		m.waits.WithLabelValues(m.mode).Observe(waited.Seconds())
	}
}

func (m meter) matchEnded(outcome string) { m.matches.WithLabelValues(m.mode, outcome).Inc() }
