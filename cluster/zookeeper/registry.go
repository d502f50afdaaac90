// Package zookeeper keeps a cluster's registry in ZooKeeper:
//
//	/muster/CLUSTER/nodes/NAME       one ephemeral node per entry
//	/muster/CLUSTER/generation       the generation of the actor directory
//	/muster/CLUSTER/published/NAME   documents, such as match rules
//
// Each cluster.Session is one ZooKeeper session on a connection of its own. It
// reconnects by itself, to any of the servers, and ends for good when ZooKeeper
// says that it has expired. A call waits while the session is disconnected, is
// sent at most once, and ends with its context.
package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/muster/muster/cluster"
)

const (
	defaultSessionTimeout = 10 * time.Second
	minSessionTimeout     = 100 * time.Millisecond
	maxSessionTimeout     = time.Hour
)

// Settings are the `zookeeper` key of the configuration.
type Settings struct {
	// Servers are the ensemble's HOST:PORT addresses. A missing port means 2181.
	Servers []string `yaml:"servers"`
	// SessionTimeout is how long a silent node stays listed; 0 means 10 s. The
	// server may grant another value, and that one counts.
	SessionTimeout time.Duration `yaml:"session_timeout"`
}

// Validate refuses malformed settings. It allows an empty list of servers, which
// is an error only for a command that opens the registry.
func (s Settings) Validate() error {
	for i, server := range zk.FormatServers(s.Servers) {
		host, port, err := net.SplitHostPort(server)
		number, _ := strconv.Atoi(port)
		if err != nil || host == "" || strings.ContainsAny(host, ", /") || number < 1 || number > 65535 {
			return fmt.Errorf("servers: %q must be one HOST:PORT, such as 127.0.0.1:2181", s.Servers[i])
		}
	}
	if t := s.SessionTimeout; t != 0 && (t < minSessionTimeout || t > maxSessionTimeout) {
		return fmt.Errorf("session_timeout: %v must be from %v to %v, such as 10s", t, minSessionTimeout, maxSessionTimeout)
	}
	return nil
}

var validClusterName = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}$`)

// Registry implements cluster.Registry.
type Registry struct {
	settings Settings
	cluster  string
	log      *slog.Logger
}

// New returns the registry of the named cluster. It contacts nothing, and bad
// settings are an error of Open. log may be nil.
func New(s Settings, clusterName string, log *slog.Logger) *Registry {
	s.SessionTimeout = cmp.Or(s.SessionTimeout, defaultSessionTimeout)
	return &Registry{settings: s, cluster: clusterName, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
}

// Open implements cluster.Registry.
func (r *Registry) Open(ctx context.Context, client cluster.Client) (cluster.Session, error) {
	if err := r.settings.Validate(); err != nil {
		return nil, fmt.Errorf("zookeeper.%w", err)
	}
	if len(r.settings.Servers) == 0 {
		return nil, errors.New("zookeeper.servers is empty: list the HOST:PORT of each ZooKeeper server")
	}
	if !validClusterName.MatchString(r.cluster) {
		return nil, fmt.Errorf("cluster.name %q must be 1 to 64 letters, digits, '-', '_' or '.', and not start with '.'", r.cluster)
	}

	root := "/muster/" + r.cluster
	s := &session{client: client, nodes: root + "/nodes", generation: root + "/generation", published: root + "/published", watched: map[string]bool{}}
	var err error
	if s.connection, err = connect(ctx, r.settings, r.log, s.handle); err != nil {
		return nil, err
	}
	if granted := s.Timeout(); client.Notify != nil && granted != r.settings.SessionTimeout.Truncate(time.Millisecond) {
		r.log.Warn("ZooKeeper granted another session timeout than zookeeper.session_timeout; its minSessionTimeout and maxSessionTimeout set the range",
			"asked", r.settings.SessionTimeout, "granted", granted)
	}
	return s, nil
}
