package actorsys

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type metrics struct {
	active, waiting, fullest          *prometheus.GaugeVec
	deadLetters, panics, stuck, moves *prometheus.CounterVec
	resends                           prometheus.Counter
	movePause                         prometheus.Histogram

	deadLetterLog, directoryLog rate.Sometimes
}

func newMetrics(r prometheus.Registerer) *metrics {
	with := promauto.With(r)
	gauge := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"kind"})
	}
	counter := func(name, label, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m := &metrics{
		active:      gauge("muster_actors", "Actors active on this node."),
		waiting:     gauge("muster_actor_mail", "Messages waiting in mailboxes."),
		fullest:     gauge("muster_actor_fullest_mailbox_ratio", "The messages in the fullest mailbox, as a share of its limit."),
		deadLetters: counter("muster_actor_dead_letters_total", "cause", "Tells that were not handled, or whose outcome is unknown."),
		panics:      counter("muster_actor_panics_total", "kind", "Handlers that panicked."),
		stuck:       counter("muster_actor_stuck_total", "kind", "Handlers that ran for more than 5 s."),
		moves:       counter("muster_actor_moves_total", "outcome", "Moves away from this node."),
		resends: with.NewCounter(prometheus.CounterOpts{
			Name: "muster_actor_resends_total", Help: "Times that messages to another node were sent again after a gap.",
		}),
		movePause: with.NewHistogram(prometheus.HistogramOpts{
			Name: "muster_actor_move_seconds", Help: "How long a moving actor took no mail.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 12),
		}),
		deadLetterLog: rate.Sometimes{First: 5, Interval: time.Second},
		directoryLog:  rate.Sometimes{Interval: 10 * time.Second},
	}
	// Prometheus sees no rise in a series that begins at 1.
	for _, cause := range []musterv1.Code{musterv1.Code_CODE_UNAVAILABLE, musterv1.Code_CODE_OUTCOME_UNKNOWN, musterv1.Code_CODE_MAILBOX_FULL} {
		m.deadLetters.WithLabelValues(cause.Name())
	}
	for _, outcome := range []string{"moved", "failed", "unknown"} {
		m.moves.WithLabelValues(outcome)
	}
	return m
}

// census is what tidy found of one kind.
type census struct{ actors, mail, deepest int }

func (m *metrics) publish(kind *hosted, c census) {
	m.active.WithLabelValues(kind.Name).Set(float64(c.actors))
	m.waiting.WithLabelValues(kind.Name).Set(float64(c.mail))
	m.fullest.WithLabelValues(kind.Name).Set(float64(c.deepest) / float64(kind.Mailbox))
	m.panics.WithLabelValues(kind.Name) // these two start at 0
	m.stuck.WithLabelValues(kind.Name)
}
