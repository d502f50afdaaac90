package fleet

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/nodes/battle/internal/signal"
)

type metrics struct {
	slots          *prometheus.GaugeVec
	failures       *prometheus.CounterVec
	closes         *prometheus.CounterVec
	media          *prometheus.CounterVec
	serverSlots    *prometheus.GaugeVec
	serverFailures *prometheus.CounterVec
	// figures are what pages measure, by their field in muster.stats.
	figures map[string]figure
}

type figure struct {
	*prometheus.HistogramVec
	// most is the largest value that is believed.
	most float64
	// unit is how many of what the page counts make one of what the metric does.
	unit float64
}

func newFigure(name, help string, most float64, buckets ...float64) figure {
	options := prometheus.HistogramOpts{Name: name, Help: help + ", as viewers' pages report it.", Buckets: buckets}
	return figure{prometheus.NewHistogramVec(options, []string{"app"}), most, 1}
}

func (f figure) reportedInBits() figure {
	f.unit = 8
	return f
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
		media: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "muster_stream_webrtc_total", Help: "WebRTC connections that pages made, failed to make, or lost later.",
		}, []string{"app", "outcome"}),
		serverSlots: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "muster_dedicated_slots", Help: "Slots by the state of their dedicated server; cold ones have none.",
		}, []string{"mode", "state"}),
		serverFailures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "muster_dedicated_failures_total", Help: "Dedicated servers that exited without a result, hung or were late in starting.",
		}, []string{"mode"}),
		figures: map[string]figure{
			"bitrate": newFigure("muster_stream_video_bytes_per_second", "Video received", 1e9, 25e4/8, 1e6/8, 2e6/8, 5e6/8, 1e7/8, 2e7/8, 5e7/8).reportedInBits(),
			"height":  newFigure("muster_stream_height_pixels", "The picture's height", 1e4, 360, 480, 720, 1080, 1440, 2160),
			"fps":     newFigure("muster_stream_frames_per_second", "Frames decoded", 1e3, 10, 20, 28, 45, 58, 90),
			"rtt":     newFigure("muster_stream_rtt_seconds", "The round trip to the instance", 60, .01, .025, .05, .1, .2, .5),
			"loss":    newFigure("muster_stream_loss_ratio", "Video packets lost", 1, 0, .005, .01, .02, .05, .2),
		},
	}
	if r == nil {
		return m, nil
	}
	err := errors.Join(r.Register(m.slots), r.Register(m.failures), r.Register(m.closes), r.Register(m.media), r.Register(m.serverSlots), r.Register(m.serverFailures))
	for _, f := range m.figures {
		err = errors.Join(err, r.Register(f))
	}
	return m, err
}

// What a page may report of its WebRTC connection.
const (
	mediaConnected = "connected"
	mediaFailed    = "failed"
	mediaLost      = "lost"
)

var mediaOutcomes = []string{mediaConnected, mediaFailed, mediaLost}

// begin starts an app's counters at 0, since Prometheus sees no rise in one that begins at 1.
func (m *metrics) begin(app string) {
	for _, outcome := range mediaOutcomes {
		m.media.WithLabelValues(app, outcome)
	}
}

// observeMedia returns the socket's outcome after a report. One socket can be counted
// as failed, or as connected and then as lost.
func (m *metrics) observeMedia(app, was string, report signal.Message) (now string) {
	var connected *bool
	switch {
	case !report.Field("connected", &connected) || connected == nil:
		return was
	case was == "" && *connected:
		now = mediaConnected
	case was == "":
		now = mediaFailed
	case was == mediaConnected && !*connected:
		now = mediaLost
	default:
		return was
	}
	m.media.WithLabelValues(app, now).Inc()
	return now
}

func (m *metrics) observe(app string, stats signal.Message) {
	for field, f := range m.figures {
		if value := -1.0; stats.Field(field, &value) && value >= 0 && value <= f.most {
			f.WithLabelValues(app).Observe(value / f.unit)
		}
	}
}
