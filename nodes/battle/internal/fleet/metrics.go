package fleet

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/nodes/battle/internal/signal"
)

type metrics struct {
	slots    *prometheus.GaugeVec
	failures *prometheus.CounterVec
	closes   *prometheus.CounterVec
	// figures are what pages measure, by their field in muster.stats.
	figures map[string]figure
}

type figure struct {
	*prometheus.HistogramVec
	// most is the largest value that is believed.
	most float64
}

func newFigure(name, help string, most float64, buckets ...float64) figure {
	options := prometheus.HistogramOpts{Name: name, Help: help + ", as viewers' pages report it.", Buckets: buckets}
	return figure{prometheus.NewHistogramVec(options, []string{"app"}), most}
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
		figures: map[string]figure{
			"bitrate": newFigure("muster_stream_bitrate_bits_per_second", "Video received", 1e9, 25e4, 1e6, 2e6, 5e6, 1e7, 2e7, 5e7),
			"height":  newFigure("muster_stream_height_pixels", "The picture's height", 1e4, 360, 480, 720, 1080, 1440, 2160),
			"fps":     newFigure("muster_stream_frames_per_second", "Frames decoded", 1e3, 10, 20, 28, 45, 58, 90),
			"rtt":     newFigure("muster_stream_rtt_seconds", "The round trip to the instance", 60, .01, .025, .05, .1, .2, .5),
			"loss":    newFigure("muster_stream_loss_ratio", "Video packets lost", 1, 0, .005, .01, .02, .05, .2),
		},
	}
	if r == nil {
		return m, nil
	}
	err := errors.Join(r.Register(m.slots), r.Register(m.failures), r.Register(m.closes))
	for _, f := range m.figures {
		err = errors.Join(err, r.Register(f))
	}
	return m, err
}

func (m *metrics) observe(app string, stats signal.Message) {
	for field, f := range m.figures {
		if value := -1.0; stats.Field(field, &value) && value >= 0 && value <= f.most {
			f.WithLabelValues(app).Observe(value)
		}
	}
}
