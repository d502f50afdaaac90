package trace

import (
	"errors"
	"fmt"
	"net/url"
	"time"
)

const (
	minKeep = 1000
	maxKeep = 1_000_000
)

// Settings is the `trace` key.
type Settings struct {
	// Keep is how many entries Redis holds for `muster trace`; 0 for none. Give every node the same.
	Keep int `yaml:"keep"`
	// MaxAge is how long an event can be read, unless newer ones push it out.
	MaxAge time.Duration `yaml:"max_age"`
	// OTLP is where OpenTelemetry traces go.
	OTLP OTLPSettings `yaml:"otlp"`
}

// OTLPSettings is the `trace.otlp` key.
type OTLPSettings struct {
	// Endpoint is the URL of an OpenTelemetry collector. Without it, or `OTEL_EXPORTER_OTLP_ENDPOINT`, nothing is sent.
	Endpoint string `yaml:"endpoint"`
	// Protocol is `http/protobuf` or `grpc`. If it is empty, `OTEL_EXPORTER_OTLP_PROTOCOL` decides, or else the first.
	Protocol string `yaml:"protocol"`
	// Sample is the share of journeys that are sent, from 0 to 1. Give every node the same.
	Sample float64 `yaml:"sample"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Keep, s.MaxAge, s.OTLP.Sample = 100_000, 24*time.Hour, 1 }

// Validate checks the keys above otlp.
func (s Settings) Validate() error {
	if s.Keep != 0 && (s.Keep < minKeep || s.Keep > maxKeep) {
		return fmt.Errorf("keep is %d to %d entries, or 0 for none", minKeep, maxKeep)
	}
	if s.MaxAge < time.Minute {
		return errors.New("max_age is at least 1m")
	}
	return nil
}

// Validate repeats no part of the endpoint, which may hold a password by mistake.
func (s OTLPSettings) Validate() error {
	u, err := url.Parse(s.Endpoint)
	switch {
	case s.Endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != ""):
		return errors.New("endpoint must look like http://HOST:4318, with no password or query; credentials go in OTEL_EXPORTER_OTLP_HEADERS")
	case s.Protocol != "" && s.Protocol != overHTTP && s.Protocol != overGRPC:
		return fmt.Errorf("protocol is %s or %s", overHTTP, overGRPC)
	case !(s.Sample >= 0 && s.Sample <= 1):
		return errors.New("sample is 0 to 1")
	}
	return nil
}
