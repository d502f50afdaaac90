package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// wantCounts compares a counter's values, or a histogram's counts, by their label values.
func wantCounts(t *testing.T, n *Node, name string, want map[string]int) {
	t.Helper()
	families, err := n.Metrics.Gather()
	got := map[string]int{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var values []string
			for _, label := range m.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == name {
				got[fmt.Sprint(values)] = int(m.GetCounter().GetValue()) + int(m.GetHistogram().GetSampleCount())
			}
		}
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("%s is %v, %v; want %v", name, got, err, want)
	}
}

func TestOnlyTheClustersOwnFaultsCountAsFailed(t *testing.T) {
	n := &Node{Metrics: prometheus.NewRegistry()}
	m := n.CountRequests("game.Buy")
	down := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "down")
	for _, err := range []error{nil, errors.New("a bug"), down, errors.Join(down, context.Canceled), musterv1.Errorf(musterv1.Code_CODE_BANNED, "no")} {
		m.Answered("game.Buy", time.Now(), err)
	}
	m.Answered("game.Invented", time.Now(), down)
	wantCounts(t, n, "muster_requests_total", map[string]int{
		"[ok ok game.Buy]": 1, "[internal failed game.Buy]": 1, "[unavailable failed game.Buy]": 1,
		"[left refused game.Buy]": 1, "[banned refused game.Buy]": 1, "[unavailable failed other]": 1,
	})
	wantCounts(t, n, "muster_request_seconds", map[string]int{"[game.Buy]": 5, "[other]": 1})
}

func TestAnAPIIsCountedByItsRoutesAndNeverByItsPaths(t *testing.T) {
	n := &Node{Metrics: prometheus.NewRegistry()}
	inner, outer := http.NewServeMux(), new(Mux)
	inner.HandleFunc("GET /v1/players/{id}", func(http.ResponseWriter, *http.Request) {})
	inner.HandleFunc("/v1/files/{folder}/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	inner.HandleFunc("GET /v1/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if err := http.NewResponseController(w).Flush(); err != nil {
			t.Error(err)
		}
	})
	outer.Handle("/v1/", inner)
	n.HandleOps(outer, func() error { return errors.New("not ready") })
	api := n.Measure(outer)
	for _, r := range [][2]string{
		{"GET", "/v1/players/ann"}, {"GET", "/v1/players/bob"}, {"BREW", "/v1/players/ann"}, {"GET", "/mine"}, {"GET", "/v1/events"},
		{"GET", "/v1/files/mine/"}, {"CONNECT", "/v1/files/mine"}, {"GET", "/readyz"}, {"GET", "/healthz"}, {"GET", "/metrics"},
	} {
		api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(r[0], r[1], http.NoBody))
	}
	wantCounts(t, n, "muster_requests_total", map[string]int{
		"[200 ok GET /v1/players/{id}]": 2, "[200 ok GET /v1/events]": 1, "[502 failed /v1/files/{folder}/]": 1,
		"[405 refused other]": 1, "[404 refused other]": 1, "[307 ok other]": 1,
	})
	wantCounts(t, n, "muster_request_seconds", map[string]int{"[GET /v1/players/{id}]": 2, "[/v1/files/{folder}/]": 1, "[other]": 3})
}
