package trace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"

	"github.com/muster/muster/internal/testenv"
)

type receiver struct {
	collectorv1.UnimplementedTraceServiceServer
	spans chan *tracev1.Span
}

func (r receiver) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	for _, from := range request.GetResourceSpans() {
		for _, span := range from.GetScopeSpans()[0].GetSpans() {
			r.spans <- span
		}
	}
	return new(collectorv1.ExportTraceServiceResponse), nil
}

// receive names a collector on gRPC in the environment, and returns the wait for its next span.
func receive(t *testing.T) (next func() *tracev1.Span) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, r := grpc.NewServer(), receiver{spans: make(chan *tracev1.Span, 1000)}
	collectorv1.RegisterTraceServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	return func() *tracev1.Span {
		select {
		case span := <-r.spans:
			return span
		case <-time.After(patience):
			t.Fatal("no span came")
			return nil
		}
	}
}

func TestSpansOfOtherNodesHangFromTheLogin(t *testing.T) {
	next, redis := receive(t), embedded(t)
	_, first := start(t, redis, "login-1", nil)
	_, second := start(t, redis, "battle-1", nil)
	Login.Log(first, "in", Player, "ann", Session, "s1", Took, 3*time.Second)
	root := next()
	if len(root.GetParentSpanId()) != 0 || root.GetEndTimeUnixNano()-root.GetStartTimeUnixNano() != uint64(3*time.Second) {
		t.Errorf("the root is %v", root)
	}
	Result.LogFor([]string{"s1", "s2"}, second, "over", Battle, "b1", "error", errors.New("lost\xff"))
	own, other := next(), next()
	if !bytes.Equal(own.GetTraceId(), root.GetTraceId()) || !bytes.Equal(own.GetParentSpanId(), root.GetSpanId()) || own.GetName() != "result" ||
		own.GetStatus().GetMessage() != "lost?" || bytes.Equal(other.GetTraceId(), root.GetTraceId()) {
		t.Errorf("under %v came %v and %v", root, own, other)
	}
}

func TestSamplingKeepsOrDropsWholeJourneys(t *testing.T) {
	next := receive(t)
	_, log := start(t, embedded(t), "node-1", func(s *Settings) { s.OTLP.Sample = 0.25 })
	for i := range 200 {
		Login.Log(log, "in", Session, fmt.Sprint("s", i))
		Lobby.Log(log, "there", Session, fmt.Sprint("s", i))
	}
	for i := range 200 { // some of these get through, and mark the end
		Logout.Log(log, "out", Session, fmt.Sprint("s", i))
	}
	journeys := 0
	for span := next(); span.GetName() != "logout"; span = next() {
		if journeys++; span.GetName() != "login" || !bytes.Equal(next().GetParentSpanId(), span.GetSpanId()) {
			t.Fatalf("journey %d is not whole", journeys)
		}
	}
	if journeys < 30 || journeys > 70 {
		t.Errorf("%d of 200 journeys were sent", journeys)
	}
}

func TestWithoutAnEndpointThereIsNoExporter(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	if r, _ := start(t, embedded(t), "node-1", nil); r.spans != nil {
		t.Error("there is one")
	}
	receive(t)
	t.Setenv("OTEL_SDK_DISABLED", "true")
	if r, _ := start(t, embedded(t), "node-1", nil); r.spans != nil {
		t.Error("there is one, though it is disabled")
	}
}

func TestACollectorThatRefusesIsCountedAndHarmsNoTimeline(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	r, log := start(t, embedded(t), "node-1", func(s *Settings) { s.OTLP.Endpoint = server.URL })
	Login.Log(log, "in", Player, "ann", Session, "s1")
	told(t, r, "s1", "in")
	testenv.Eventually(t, patience, func() error {
		if lost := testutil.ToFloat64(r.dropped.WithLabelValues("collector")); lost != 1 {
			return fmt.Errorf("%v spans count as lost", lost)
		}
		return nil
	})
}
