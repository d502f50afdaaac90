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
	// Name keeps clusters apart that share a ZooKeeper or a Redis.
	Name string `yaml:"name"`
	Zone string `yaml:"zone"`
	// Secret signs; it and OtherSecrets are accepted.
	Secret       string           `yaml:"secret"`
	OtherSecrets []string         `yaml:"other_secrets"`
	Strategy     cluster.Strategy `yaml:"strategy"`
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
	// Bind is where the doors for clients listen, and PublicHost how clients reach them.
	Bind       string `yaml:"bind"`
	PublicHost string `yaml:"public_host"`
	// PublicHostFile holds the public host, for a machine that learns it at boot.
	PublicHostFile string `yaml:"public_host_file"`
	// WebSocketURL is what hops give for the WebSocket door, if a proxy serves it elsewhere.
	WebSocketURL WebSocketURL `yaml:"websocket_url"`
	// PrivateBind and PrivateHost are the same for other nodes and operators.
	PrivateBind string `yaml:"private_bind"`
	PrivateHost string `yaml:"private_host"`
	// Port takes other nodes; PrivatePort is what they dial, if that is another.
	Port        Port `yaml:"port"`
	PrivatePort Port `yaml:"private_port"`
	OpsPort     Port `yaml:"ops_port"`

	Region string `yaml:"region"`
	// Content names the version of the game's data that the node has.
	Content string `yaml:"content"`
	// ConnectTimeout is how long a starting node waits for its stores.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// DrainTimeout is how long a stopping node waits for its work to move or end.
	DrainTimeout time.Duration `yaml:"drain_timeout"`

	front.Settings `yaml:",inline"`
	Origins        gate.Origins `yaml:"origins"`
	// ResumeGrace is how long a Lobby or Battle link waits for a new socket.
	ResumeGrace time.Duration   `yaml:"resume_grace"`
	Simulate    gate.Impairment `yaml:"simulate"`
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
	if len(s.Content) > 128 {
		return errors.New("content is at most 128 bytes")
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
	Port     Port     `yaml:"port"`
	HTTPPort Port     `yaml:"http_port"`
	Capacity Capacity `yaml:"capacity"`
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
