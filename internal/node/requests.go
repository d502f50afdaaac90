package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/protobuf/reflect/protoreflect"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// otherRequest stands for every request that the node does not take, so that no
// client can name a series.
const otherRequest = "other"

// The values of the label `outcome`.
const (
	outcomeOK      = "ok"
	outcomeRefused = "refused" // the caller's doing, or the game's rules
	outcomeFailed  = "failed"  // the cluster's fault
)

// Requests counts and times what a node answers. It is safe for concurrent use.
type Requests struct {
	known   map[protoreflect.FullName]bool
	total   *prometheus.CounterVec
	seconds *prometheus.HistogramVec
}

// CountRequests returns the meter for a node that takes these messages. A node has
// at most one, from here or from Measure.
func (n *Node) CountRequests(known ...protoreflect.FullName) *Requests {
	with := promauto.With(n.Metrics)
	m := &Requests{
		known: map[protoreflect.FullName]bool{},
		total: with.NewCounterVec(prometheus.CounterOpts{
			Name: "muster_requests_total", Help: "Answered requests. The outcome is failed where the cluster was at fault.",
		}, []string{"request", "outcome", "code"}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "muster_request_seconds", Help: "From taking up a request to its answer.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"request"}),
	}
	for _, name := range known {
		m.known[name] = true
	}
	return m
}

// Answered counts one request that was taken up at began and ended with err.
func (m *Requests) Answered(request protoreflect.FullName, began time.Time, err error) {
	if !m.known[request] {
		request = otherRequest
	}
	outcome, code := judge(err)
	m.total.WithLabelValues(string(request), outcome, code).Inc()
	m.seconds.WithLabelValues(string(request)).Observe(time.Since(began).Seconds())
}

func judge(err error) (outcome, code string) {
	if err == nil {
		return outcomeOK, outcomeOK
	}
	if errors.Is(err, context.Canceled) {
		return outcomeRefused, musterv1.Code_CODE_LEFT.Name()
	}
	switch c := musterv1.CodeOf(err); c {
	case musterv1.Code_CODE_INTERNAL, musterv1.Code_CODE_UNAVAILABLE, musterv1.Code_CODE_OUTCOME_UNKNOWN,
		musterv1.Code_CODE_MAILBOX_FULL, musterv1.Code_CODE_CALL_CYCLE, musterv1.Code_CODE_PANIC:
		return outcomeFailed, c.Name()
	default:
		return outcomeRefused, c.Name()
	}
}

// Measure counts an API's requests by route and status. Every ServeMux under api must
// be given the very request that api was, since that is where it leaves its pattern.
func (n *Node) Measure(api http.Handler) http.Handler {
	m := n.CountRequests()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), &statusWriter{ResponseWriter: w}
		api.ServeHTTP(answer, r)
		route := r.Pattern
		switch {
		case route == healthRoute, route == readyRoute, route == metricsRoute:
			return
		case route == "", r.Method == http.MethodConnect: // whose redirect has the caller's path for a pattern
			route = otherRequest
		}
		outcome, status := outcomeOK, cmp.Or(answer.status, http.StatusOK)
		if status >= http.StatusInternalServerError && r.Context().Err() == nil {
			outcome = outcomeFailed
		} else if status >= http.StatusBadRequest {
			outcome = outcomeRefused
		}
		m.total.WithLabelValues(route, outcome, strconv.Itoa(status)).Inc()
		if !strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream") { // which lasts as long as its reader likes
			m.seconds.WithLabelValues(route).Observe(time.Since(began).Seconds())
		}
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = cmp.Or(w.status, status)
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
