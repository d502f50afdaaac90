package openmatch

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/exchange"
)

// Settings is the `openmatch` key.
type Settings struct {
	// Enabled is whether BattleMgr serves the API.
	Enabled bool `yaml:"enabled"`
	// Allow is the addresses and CIDR blocks that may call; others get PermissionDenied. It is required, since callers are
	// not authenticated.
	Allow seat.Networks `yaml:"allow"`
	// FunctionHosts are where a match function or an evaluator may be: names, `*.DOMAIN`, addresses and blocks. A host is
	// compared as the caller wrote it, before any look-up. Empty allows none.
	FunctionHosts Hosts `yaml:"function_hosts"`
	// Evaluator is `grpc://HOST:PORT`, or `http://HOST:PORT` for REST, on one of `function_hosts`. Empty is the default
	// evaluator.
	Evaluator Endpoint `yaml:"evaluator"`
	// Ports are on `node.private_bind`; 0 is any free one. Those for HTTP also serve `/healthz`.
	Ports Ports `yaml:"ports"`

	// RegistrationInterval is how long a cycle admits FetchMatches calls.
	RegistrationInterval time.Duration `yaml:"registration_interval"`
	// ProposalCollectionInterval is how long match functions have after registration, and then how long the evaluator has.
	ProposalCollectionInterval time.Duration `yaml:"proposal_collection_interval"`
	// QueryPageSize is the most items in one response of a query. A value outside 10 to 10000 counts as the nearer of those.
	QueryPageSize     int `yaml:"query_page_size"`
	exchange.Settings `yaml:",inline"`
}

// Ports has one for gRPC and one for HTTP for each service.
type Ports struct {
	// Query is the query service's gRPC port.
	Query node.Port `yaml:"query"`
	// Frontend is the frontend service's gRPC port.
	Frontend node.Port `yaml:"frontend"`
	// Backend is the backend service's gRPC port.
	Backend node.Port `yaml:"backend"`
	// QueryHTTP is the query service's HTTP port.
	QueryHTTP node.Port `yaml:"query_http"`
	// FrontendHTTP is the frontend service's HTTP port.
	FrontendHTTP node.Port `yaml:"frontend_http"`
	// BackendHTTP is the backend service's HTTP port.
	BackendHTTP node.Port `yaml:"backend_http"`
}

// Defaults are those of Open Match's Helm chart.
func (s *Settings) Defaults() {
	s.Ports = Ports{50503, 50504, 50505, 51503, 51504, 51505}
	s.RegistrationInterval, s.ProposalCollectionInterval, s.QueryPageSize = 250*time.Millisecond, 20*time.Second, maxPage
	s.PendingReleaseTimeout, s.AssignedDeleteTimeout, s.MaxTickets = time.Minute, 10*time.Minute, 500_000
}

// OnAnyPorts returns the settings for a second BattleMgr in one process.
func (s Settings) OnAnyPorts() Settings {
	s.Ports = Ports{}
	return s
}

// Validate refuses an API that nobody could call, and times of zero.
func (s Settings) Validate() error {
	switch {
	case s.Enabled && len(s.Allow) == 0:
		return errors.New("allow must list who may call, such as [10.0.0.0/8], since this API has no authentication")
	case min(s.RegistrationInterval, s.ProposalCollectionInterval, s.PendingReleaseTimeout, s.AssignedDeleteTimeout) < time.Millisecond:
		return errors.New("its intervals and timeouts are at least 1ms")
	case s.MaxTickets < 1:
		return errors.New("max_tickets is at least 1")
	case s.Evaluator.Set() && !s.FunctionHosts.Allows(s.Evaluator.host):
		return errors.New("the evaluator's host must be among function_hosts")
	}
	return nil
}

// CheckFunction says why a mode could not use this function, if it has one.
func (s Settings) CheckFunction(e Endpoint) error {
	if e.Set() && (!s.Enabled || !s.FunctionHosts.Allows(e.host)) {
		return errors.New("it needs openmatch.enabled, to query its tickets, and its host among openmatch.function_hosts")
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// Host is a name, "*." and a domain, an address or a block. Names are never looked up, so a
// block takes only hosts that are given as addresses.
type Host struct {
	name    string
	network seat.Networks
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Host) UnmarshalText(text []byte) error {
	if network := make(seat.Networks, 1); network[0].UnmarshalText(text) == nil {
		h.network = network
	} else if h.name = strings.ToLower(string(text)); !hostName.MatchString(strings.TrimPrefix(string(text), "*.")) {
		return errors.New("expected a host name, *.DOMAIN, an address or a block such as 10.0.0.0/8")
	}
	return nil
}

// Hosts is an allow-list.
type Hosts []Host

// Allows tells whether a bare name or address is on the list.
func (hs Hosts) Allows(host string) bool {
	addr, notAddr := netip.ParseAddr(host)
	if notAddr != nil && !hostName.MatchString(host) { // first, since some other letters become ASCII in lower case
		return false
	}
	host = strings.ToLower(host)
	return slices.ContainsFunc(hs, func(h Host) bool {
		if notAddr == nil {
			return addr.Zone() == "" && h.network.Allows(addr)
		}
		domain, wild := strings.CutPrefix(h.name, "*")
		return host == h.name || wild && strings.HasSuffix(host, domain)
	})
}

// Endpoint is where a match function or an evaluator is served: grpc://HOST:PORT, or http://HOST:PORT for REST.
type Endpoint struct {
	host string
	port int
	rest bool
}

// Set is false for the zero Endpoint.
func (e Endpoint) Set() bool { return e.host != "" }

func (e Endpoint) addr() string { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Endpoint) UnmarshalText(text []byte) error {
	scheme, addr, _ := strings.Cut(string(text), "://")
	host, digits, _ := net.SplitHostPort(addr)
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || host == "" || scheme != "grpc" && scheme != "http" {
		return errors.New("expected grpc://HOST:PORT or http://HOST:PORT")
	}
	*e = Endpoint{host, int(port), scheme == "http"}
	return nil
}
