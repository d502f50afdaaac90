// Package zookeeper keeps a cluster's registry in ZooKeeper:
//
//	/muster/CLUSTER/nodes/NAME       one ephemeral node per entry
//	/muster/CLUSTER/generation       the generation of the actor directory
//	/muster/CLUSTER/published/NAME   documents, such as match rules
//
// All of it lies below the chroot, if there is one.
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
	"github.com/muster/muster/internal/config"
)

const (
	defaultSessionTimeout = 10 * time.Second
	minSessionTimeout     = 100 * time.Millisecond
	maxSessionTimeout     = time.Hour
)

// Settings are the `zookeeper` key of the configuration.
type Settings struct {
	// Servers are the `HOST:PORT` of each server of the ensemble. A missing port means 2181.
	Servers []string `yaml:"servers"`
	// SessionTimeout is how long a silent node stays listed, 100ms to 1h. The server may grant another
	// value, and that one counts.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	// Chroot is a path, such as `/games/prod`, below which everything is kept. It is made if need be.
	Chroot string `yaml:"chroot"`
	// Username is for digest authentication. What a node creates is then open to this user alone.
	Username string `yaml:"username"`
	// Password goes with `username`.
	Password string `yaml:"password"`
	// TLS is for the servers' `secureClientPort`.
	TLS config.TLS `yaml:"tls"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.SessionTimeout = defaultSessionTimeout }

var validChroot = regexp.MustCompile(`^(/[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}){0,8}/?$`)

// Validate refuses malformed settings. It allows an empty list of servers, which
// is an error only for a command that opens the registry.
func (s Settings) Validate() error {
	for i, server := range zk.FormatServers(s.Servers) {
		if strings.Contains(server, "/") && !strings.Contains(server, "//") {
			return fmt.Errorf("servers: %q must be one HOST:PORT; a path goes in zookeeper.chroot", s.Servers[i])
		}
		host, port, err := net.SplitHostPort(server)
		number, _ := strconv.Atoi(port)
		if err != nil || host == "" || strings.ContainsAny(host, ", /") || number < 1 || number > 65535 {
			return fmt.Errorf("servers: %q must be one HOST:PORT, such as 127.0.0.1:2181", s.Servers[i])
		}
	}
	if t := s.SessionTimeout; t != 0 && (t < minSessionTimeout || t > maxSessionTimeout) {
		return fmt.Errorf("session_timeout: %v must be from %v to %v, such as 10s", t, minSessionTimeout, maxSessionTimeout)
	}
	switch {
	case !validChroot.MatchString(s.Chroot) || strings.HasPrefix(s.Chroot+"/", "/zookeeper/"):
		return errors.New("chroot: write a path such as /games/prod, outside /zookeeper, of at most 8 names made of letters, digits, '-', '_' and '.'")
	case (s.Username == "") != (s.Password == ""):
		return errors.New("username: it goes together with password; set both or neither")
	case strings.Contains(s.Username, ":"):
		return errors.New("username: it cannot hold a colon; give the password in zookeeper.password")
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

	root := strings.TrimSuffix(r.settings.Chroot, "/") + "/muster/" + r.cluster
	s := &session{client: client, nodes: root + "/nodes", generation: root + "/generation", published: root + "/published", watched: map[string]bool{}}
	var err error
	if s.connection, err = connect(ctx, r.settings, root, r.log, s.handle); err != nil {
		return nil, err
	}
	if granted := s.Timeout(); client.Notify != nil && granted != r.settings.SessionTimeout.Truncate(time.Millisecond) {
		r.log.Warn("ZooKeeper granted another session timeout than zookeeper.session_timeout; its minSessionTimeout and maxSessionTimeout set the range",
			"asked", r.settings.SessionTimeout, "granted", granted)
	}
	if client.Notify != nil && r.settings.Username != "" {
		s.warnIfOpen(ctx, r.log)
	}
	return s, nil
}
