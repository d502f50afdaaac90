package host

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/internal/replica"
)

// metrics has only labels that the game's code names, so clients cannot add any.
type metrics struct {
	ended, ticks, late, deltas, messages, bytes *prometheus.CounterVec
	checkpoints, checkpointBytes, restores      *prometheus.CounterVec
	rtt, loss                                   *prometheus.HistogramVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(r).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"mode"}, labels...))
	}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return promauto.With(r).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"mode"})
	}
	return &metrics{
		ended:    counter("muster_battles_ended_total", "Battles with a recorded result.", "ending"),
		ticks:    counter("muster_battle_ticks_total", "Ticks of all battles."),
		late:     counter("muster_battle_late_ticks_total", "Ticks that ended after the next one was due."),
		deltas:   counter("muster_battle_deltas_total", "Deltas sent.", "channel"),
		messages: counter("muster_battle_messages_total", "Calls received, and events and entity records sent.", "kind", "type"),
		bytes:    counter("muster_battle_message_bytes_total", "Their payloads' bytes.", "kind", "type"),

		checkpoints:     counter("muster_battle_checkpoints_total", "Checkpoints that were written, unchanged or missed.", "outcome"),
		checkpointBytes: counter("muster_battle_checkpoint_bytes_total", "Bytes of those that were written."),
		restores:        counter("muster_battle_restores_total", "Battles of dead workers: restored, or why they were lost.", "outcome"),

		rtt:  histogram("muster_battle_rtt_seconds", "Each link's round-trip time, sampled once a second.", .01, .025, .05, .1, .2, .4, .8),
		loss: histogram("muster_battle_loss_ratio", "The worse direction of each link's datagram loss, sampled once a second.", 0, .02, .05, .1, .2, .5),
	}
}

// begin starts a mode's rare counters at 0, since Prometheus sees no rise in one that begins at 1.
func (m *metrics) begin(mode string) {
	for _, ending := range []string{"finished", "fault", "lost"} {
		m.ended.WithLabelValues(mode, ending)
	}
	m.checkpoints.WithLabelValues(mode, "missed")
	m.restores.WithLabelValues(mode, "restored")
}

// meter adds one battle's counts to the metrics, once a second.
type meter struct {
	*metrics
	mode string
	// These three count from the last publish.
	newTicks, newReliable, newUnreliable int
	overruns                             uint64
	published                            map[series]replica.Traffic
}

type series struct{ kind, name string }

func (m *metrics) meter(mode string) meter {
	return meter{metrics: m, mode: mode, published: map[series]replica.Traffic{}}
}

func (m *meter) delta(reliable bool) {
	if reliable {
		m.newReliable++
	} else {
		m.newUnreliable++
	}
}

func (m *meter) tick(g *game) {
	if m.newTicks++; m.newTicks < g.sim.Mode().TickRate {
		return
	}
	m.publish(g)
	rtt, loss := m.rtt.WithLabelValues(m.mode), m.loss.WithLabelValues(m.mode)
	for _, l := range g.links {
		s := l.Stats()
		if s.RTT > 0 {
			rtt.Observe(s.RTT.Seconds())
		}
		if s.UDP {
			loss.Observe(max(s.LossIn, s.LossOut))
		}
	}
}

func (m *meter) publish(g *game) {
	stats := g.sim.Stats()
	m.ticks.WithLabelValues(m.mode).Add(float64(m.newTicks))
	m.late.WithLabelValues(m.mode).Add(float64(stats.Overruns - m.overruns))
	m.deltas.WithLabelValues(m.mode, "reliable").Add(float64(m.newReliable))
	m.deltas.WithLabelValues(m.mode, "unreliable").Add(float64(m.newUnreliable))
	m.newTicks, m.newReliable, m.newUnreliable, m.overruns = 0, 0, 0, stats.Overruns
	for name, t := range stats.Received {
		m.add(series{"call", string(name)}, *t)
	}
	for name, t := range stats.Sent {
		m.add(series{"event", string(name)}, *t)
	}
	for _, class := range g.sim.Mode().Classes {
		m.add(series{"class", string(class.Name())}, g.sim.ClassTraffic(class))
	}
}

func (m *meter) add(s series, now replica.Traffic) {
	if was := m.published[s]; was != now {
		m.messages.WithLabelValues(m.mode, s.kind, s.name).Add(float64(now.Count - was.Count))
		m.bytes.WithLabelValues(m.mode, s.kind, s.name).Add(float64(now.Bytes - was.Bytes))
		m.published[s] = now
	}
}
