package node

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/link"
)

// ClusterSettings is the `cluster` key.
type ClusterSettings struct {
	// Name keeps clusters apart that share a ZooKeeper or a Redis. It has 1 to 32 letters, digits, `-` and `_`.
	Name string `yaml:"name"`
	// Zone is this node's [zone](accounts.md#zones), spelled like `name`. An account has one player in each.
	Zone string `yaml:"zone"`
	// Secret is required, with at least 32 characters; `muster dev` makes its own. Mutual TLS between nodes, passes and the
	// admin token derive from it, so whoever holds it can act as any role.
	Secret string `yaml:"secret"`
	// OtherSecrets are accepted too, but sign nothing. They are for
	// [changing the secret](stores.md#rotating-the-cluster-secret) without a stop.
	OtherSecrets []string `yaml:"other_secrets"`
	// Strategy is how a node is [picked](cluster.md#picks) inside a band of load: `least_load`, `round_robin`, `random` or
	// `packed`. Empty is `least_load`.
	Strategy cluster.Strategy `yaml:"strategy"`
}

// Defaults sets what holds when nothing is configured.
func (s *ClusterSettings) Defaults() { s.Name, s.Zone = "muster", "main" }

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)

// Validate refuses names that could not be part of a path or an id.
func (s ClusterSettings) Validate() error {
	if !plainName.MatchString(s.Name) || !plainName.MatchString(s.Zone) {
		return errors.New("name and zone are 1 to 32 letters, digits, - and _")
	}
	return nil
}

// Settings is the `node` key.
type Settings struct {
	// Bind is the address on which the ports for clients listen. It is loopback in `muster dev`, unless that has
	// `--public-host`.
	Bind string `yaml:"bind"`
	// PublicHost is the bare name or address by which clients reach this node. A node with a port
	// for them needs it. It is never guessed, and a wildcard is refused.
	PublicHost string `yaml:"public_host"`
	// PublicHostFile is a file to read in place of `public_host`, for a machine that learns its address at boot.
	PublicHostFile string `yaml:"public_host_file"`
	// WebSocketURL is the WebSocket address that clients are given for this node, if a [proxy](network.md#proxies) serves
	// it. It ends in `/ws` and may use `{host}` and `{port}`. Empty is the node's own.
	WebSocketURL WebSocketURL `yaml:"websocket_url"`
	// PrivateBind is the address on which the ports for other nodes and operators listen. Empty is `bind`; it is loopback in
	// `muster dev`.
	PrivateBind string `yaml:"private_bind"`
	// PrivateHost is the name or address by which other nodes reach this one. Empty is the address that `port` listens on,
	// or `public_host` if that is a wildcard.
	PrivateHost string `yaml:"private_host"`
	// Port is the TCP port for other nodes; 0 is any free one.
	Port Port `yaml:"port"`
	// PrivatePort is the port that other nodes dial, if it is forwarded to `port`. With 0 they dial `port`.
	PrivatePort Port `yaml:"private_port"`
	// OpsPort is the port of `/healthz`, `/readyz` and `/metrics`, on `private_bind`; 0 is any free one.
	OpsPort Port `yaml:"ops_port"`

	// Region is where a worker is, for [matching by latency](match-rules.md#skill-and-latency). Empty is none.
	Region string `yaml:"region"`
	// Bundle is a file from `muster gen` to use in place of the [game data](game-data.md#versions) that is built in.
	Bundle string `yaml:"bundle"`
	// ContentTag is text of up to 128 bytes that is added to the version of the game's data, to keep unlike builds apart. Players
	// go only to workers with their Lobby's version, or to any if there is neither data nor this.
	ContentTag string `yaml:"content_tag"`
	// ConnectTimeout is how long a starting node waits for each store. It is above 0.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// DrainTimeout is how long a stopping node waits for its battles to move or end and its actors to leave. With 0, as in
	// `muster dev`, a signal waits for no battle, and `muster drain` for up to 10m.
	DrainTimeout time.Duration `yaml:"drain_timeout"`

	front.Settings `yaml:",inline"`
	// Origins are more [sites whose pages may connect](network.md#origins), such as `https://*.example.com`, or `*`. With
	// none, Login takes only pages on the host that they dial.
	Origins gate.Origins `yaml:"origins"`
	// ResumeGrace is how long a Lobby or a worker keeps a dropped client's link for a new socket, up to 1h. With 0 a link
	// ends with its socket, and battles cannot move.
	ResumeGrace time.Duration `yaml:"resume_grace"`
	// Simulate makes [the network worse](network.md#simulating-a-bad-network), for development. Latency and jitter are
	// together at most 5s.
	Simulate gate.Impairment `yaml:"simulate"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Bind, s.ConnectTimeout, s.DrainTimeout = "0.0.0.0", 10*time.Second, 10*time.Minute
	s.ResumeGrace = link.Grace
}

// Validate refuses a host that nobody could dial.
func (s Settings) Validate() error {
	if s.ConnectTimeout <= 0 || s.DrainTimeout < 0 {
		return errors.New("connect_timeout must be above zero, and drain_timeout not below")
	}
	if len(s.ContentTag) > 128 {
		return errors.New("content_tag is at most 128 bytes")
	}
	if s.ResumeGrace < 0 || s.ResumeGrace > time.Hour {
		return errors.New("resume_grace is 0 to 1h")
	}
	return errors.Join(s.Check(), checkHost("public_host", s.PublicHost, "clients"), checkHost("private_host", s.PrivateHost, "other nodes"))
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,252})$`)

func checkHost(key, host, who string) error {
	if isWildcard(host) {
		return fmt.Errorf("%s is the wildcard %s, which %s cannot dial; give this machine's name or address as they see it", key, host, who)
	}
	if _, err := netip.ParseAddr(host); err != nil && host != "" && !hostName.MatchString(host) {
		return fmt.Errorf("%s must be a bare host name or IP address, with no scheme, port or brackets", key)
	}
	return nil
}

func isWildcard(host string) bool {
	addr, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "*" || host == "0" || err == nil && addr.Unmap().IsUnspecified()
}

func (s Settings) privateBind() string { return cmp.Or(s.PrivateBind, s.Bind) }

// privateHost is empty if nothing says how other nodes reach this one.
func (s Settings) privateHost() string {
	if bind := s.privateBind(); s.PrivateHost == "" && bind != "" && !isWildcard(bind) {
		return bind
	}
	return cmp.Or(s.PrivateHost, s.PublicHost)
}

// Port is a TCP or UDP port, or 0 for any free one.
type Port int

// Validate refuses a number that is no port.
func (p Port) Validate() error {
	if p < 0 || p > 65535 {
		return errors.New("a port is 1 to 65535, or 0 for any free one")
	}
	return nil
}

// Capacity is how much of its ability a node takes.
type Capacity int

// Validate refuses a node that could take nothing.
func (c Capacity) Validate() error {
	if c < 1 {
		return errors.New("a capacity is at least 1")
	}
	return nil
}

// DoorSettings are the keys that the roles with a door for clients share.
type DoorSettings struct {
	// Port is the TCP or TLS port for native clients; 0 is any free one.
	Port Port `yaml:"port"`
	// HTTPPort is the port for WebSockets and pages; 0 is any free one.
	HTTPPort Port `yaml:"http_port"`
	// Capacity is the most that one node takes, at least 1: connections for a Login, players for a Lobby, and battles,
	// streamed ones too, for a worker.
	Capacity Capacity `yaml:"capacity"`
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
