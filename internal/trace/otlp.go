package trace

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

const (
	overHTTP   = "http/protobuf"
	overGRPC   = "grpc"
	tracesPath = "/v1/traces"
)

// exporter makes spans of events. The ids of a session's trace and of its root span, the
// login, follow from the session's id, so nodes agree on them without passing a context.
type exporter struct {
	provider *sdk.TracerProvider
	tracer   otel.Tracer
}

// withEnvironment fills in what is not set from OpenTelemetry's own variables.
func (s OTLPSettings) withEnvironment() (_ OTLPSettings, err error) {
	const prefix = "OTEL_EXPORTER_OTLP_"
	if base := os.Getenv(prefix + "ENDPOINT"); s.Endpoint == "" {
		if s.Endpoint = os.Getenv(prefix + "TRACES_ENDPOINT"); s.Endpoint == "" && base != "" {
			s.Endpoint = strings.TrimSuffix(base, "/") + tracesPath
		}
	}
	if s.Endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return OTLPSettings{}, nil
	}
	s.Protocol = cmp.Or(s.Protocol, os.Getenv(prefix+"TRACES_PROTOCOL"), os.Getenv(prefix+"PROTOCOL"))
	if err = s.Validate(); err != nil {
		err = fmt.Errorf("correct the %s variables: %w", prefix, err)
	}
	return s, err
}

// newExporter returns nil if no endpoint is set.
func newExporter(o Options, lost prometheus.Counter) (*exporter, error) {
	s, err := o.Settings.OTLP.withEnvironment()
	if err != nil || s.Endpoint == "" {
		return nil, err
	}
	to, err := url.Parse(s.Endpoint)
	if err != nil {
		return nil, err
	}
	ctx, out := context.Background(), &collector{log: o.Log, lost: lost, logged: rate.Sometimes{Interval: time.Minute}}
	if s.Protocol == overGRPC {
		out.SpanExporter, err = otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(to.String()))
	} else {
		to.Path = cmp.Or(strings.TrimSuffix(to.Path, "/"), tracesPath)
		out.SpanExporter, err = otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(to.String()))
	}
	if err != nil {
		return nil, fmt.Errorf("trace.otlp: %w", err)
	}
	about, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "muster-"+string(o.Entry.Role)), attribute.String("service.namespace", o.Cluster),
		attribute.String("service.instance.id", o.Entry.ID), attribute.String("service.version", o.Entry.Build),
		attribute.String("muster.zone", o.Entry.Zone),
	), resource.WithFromEnv())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("correct OTEL_RESOURCE_ATTRIBUTES: %w", err), out.Shutdown(ctx))
	}
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(out, sdk.WithMaxQueueSize(maxWaiting), sdk.WithBatchTimeout(time.Second)),
		sdk.WithResource(about), sdk.WithIDGenerator(ids{}), sdk.WithSampler(sdk.TraceIDRatioBased(s.Sample)),
	)
	return &exporter{provider, provider.Tracer("github.com/muster/muster")}, nil
}

// rootOf returns the root span of the trace of a session, or of another id.
func rootOf(id string) otel.SpanContext {
	sum := sha256.Sum256([]byte(id))
	return otel.NewSpanContext(otel.SpanContextConfig{TraceID: otel.TraceID(sum[:16]), SpanID: otel.SpanID(sum[16:24]), Remote: true})
}

func (x *exporter) send(d *draft) {
	for _, session := range d.sessions {
		x.span(d, session)
	}
	if len(d.sessions) == 0 {
		x.span(d, d.Session)
	}
}

func (x *exporter) span(d *draft, session string) {
	root := rootOf(cmp.Or(session, d.Battle, d.Player))
	ctx := context.WithValue(context.Background(), rootKey{}, root)
	if session != "" && d.Step != Login {
		ctx = otel.ContextWithSpanContext(ctx, root)
	} else if session == "" { // there is no login to hang it from
		ctx = context.WithValue(ctx, rootKey{}, root.WithSpanID(randomSpan()))
	}
	_, span := x.tracer.Start(ctx, cmp.Or(string(d.Step), d.Level), otel.WithTimestamp(d.Time.Add(-d.took)))
	if !span.IsRecording() {
		return
	}
	set := func(key, value string) {
		if value != "" && key != Took {
			span.SetAttributes(attribute.String("muster."+key, value))
		}
	}
	for key, value := range d.Details {
		set(key, value)
	}
	set("message", d.Message)
	set(Player, d.Player)
	set(Session, session)
	set(Battle, d.Battle)
	if failure := d.Details[errorKey]; failure != "" || d.Step == "" {
		span.SetStatus(codes.Error, cmp.Or(failure, d.Message))
	}
	span.End(otel.WithTimestamp(d.Time))
}

func (x *exporter) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = x.provider.Shutdown(ctx) // what is not sent by then is lost
}

type rootKey struct{}

// ids gives a root span the ids that its context holds.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (otel.TraceID, otel.SpanID) {
	root := ctx.Value(rootKey{}).(otel.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(context.Context, otel.TraceID) otel.SpanID { return randomSpan() }

func randomSpan() (id otel.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}

// collector reports failures in the node's log, and not on the library's global handler.
type collector struct {
	sdk.SpanExporter
	log    *slog.Logger
	lost   prometheus.Counter
	logged rate.Sometimes
}

func (c *collector) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := c.SpanExporter.ExportSpans(ctx, spans); err != nil {
		c.lost.Add(float64(len(spans)))
		c.logged.Do(func() { c.log.Warn("the OpenTelemetry collector takes no spans; check trace.otlp", "error", err) })
	}
	return nil
}
