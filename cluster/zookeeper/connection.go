package zookeeper

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/config"
)

const (
	maxRequestSize = 256 << 10 // above an entry, and above the library's batches of watches
	maxReplySize   = 1 << 20   // a list of about 40,000 names
)

// connection wraps a zk.Conn so that it serves exactly one session, knows the
// granted timeout, and honours contexts.
type connection struct {
	zk      *zk.Conn
	events  <-chan zk.Event // closed when the library's loop has ended
	servers []string
	handle  func(kind cluster.EventKind, path string)
	timeout atomic.Int64
	sockets atomic.Int64 // how many have been made

	settings Settings
	root     string      // the cluster's path
	tls      *tls.Config // nil for none

	// life ends with the session. That closes the socket and stops the library
	// from dialling, since it would start another session unasked.
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex    // guards the fields below
	up       chan struct{} // closed while requests may be sent
	isUp     bool
	wasUp    bool
	failures map[string]error // why each server last failed
	refusals map[string]bool  // the servers whose TLS handshake waiting will not mend
	refused  error            // set once that is all of them, before any session
}

// connect waits for a session. handle receives its events, with a path for EntryChanged.
func connect(ctx context.Context, s Settings, root string, log *slog.Logger, handle func(cluster.EventKind, string)) (*connection, error) {
	secure, err := s.TLS.Client("zookeeper.tls")
	if err != nil {
		return nil, err
	}
	c := &connection{
		servers: zk.FormatServers(s.Servers), handle: handle, settings: s, root: root, tls: secure,
		up: make(chan struct{}), failures: map[string]error{}, refusals: map[string]bool{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.timeout.Store(int64(s.SessionTimeout))
	c.zk, c.events, err = zk.Connect(s.Servers, s.SessionTimeout,
		zk.WithDialer(c.dial), zk.WithHostProvider(&rotation{}), zk.WithEventCallback(c.onEvent),
		zk.WithLogger(slog.NewLogLogger(log.Handler(), slog.LevelDebug)), zk.WithLogInfo(false),
		zk.WithMaxConnBufferSize(maxRequestSize), zk.WithMaxBufferSize(maxReplySize))
	if err != nil {
		c.end()
		return nil, fmt.Errorf("connect to ZooKeeper: %w", err)
	}
	if err = c.await(ctx); err == nil {
		err = c.signIn(ctx)
	}
	if err != nil {
		c.Close(ctx)
		return nil, err
	}
	return c, nil
}

func (c *connection) Timeout() time.Duration { return time.Duration(c.timeout.Load()) }

func (c *connection) Close(ctx context.Context) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		c.zk.Close() // gives up on a silent server after a second
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
	c.end()
	for open := true; open; {
		_, open = <-c.events
	}
}

// onEvent runs on the library's goroutines. Its event channel would drop events.
func (c *connection) onEvent(e zk.Event) {
	switch {
	case e.Type == zk.EventNotWatching: // comes only with the session's end
	case e.Type != zk.EventSession:
		c.handle(cluster.EntryChanged, e.Path)
	case e.State == zk.StateHasSession:
		c.mu.Lock()
		first := !c.wasUp
		c.mu.Unlock()
		if first {
			c.setUp(true)
		}
	case e.State == zk.StateExpired:
		c.handle(cluster.Expired, "")
		c.end()
	}
}

func (c *connection) setUp(up bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if up == c.isUp {
		return
	}
	if up {
		close(c.up)
		clear(c.failures)
		if c.wasUp {
			c.handle(cluster.Reconnected, "")
		}
	} else {
		c.up = make(chan struct{})
		c.handle(cluster.Disconnected, "")
	}
	c.isUp, c.wasUp = up, true
}

func (c *connection) dial(network, server string, timeout time.Duration) (net.Conn, error) {
	// The library's timeout is a second, which must also do for a name lookup.
	dialer := net.Dialer{Timeout: max(timeout, c.Timeout()/time.Duration(2*len(c.servers)))}
	dial := dialer.DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{NetDialer: &dialer, Config: c.tls}).DialContext
	}
	conn, err := dial(c.life, network, server)
	if err != nil {
		c.noteFailure(server, err)
		return nil, err
	}
	c.sockets.Add(1)
	return &socket{
		Conn: conn, c: c, server: server, patience: dialer.Timeout,
		release: context.AfterFunc(c.life, func() { _ = conn.Close() }),
	}, nil
}

func (c *connection) noteFailure(server string, err error) {
	advice := config.TLSAdvice(err, "zookeeper.tls")
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // without the addresses
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[server], c.refusals[server] = err, advice != ""
	if !c.wasUp && !slices.ContainsFunc(c.servers, func(s string) bool { return !c.refusals[s] }) {
		c.refused = fmt.Errorf("cannot use ZooKeeper at %s: %w; %s", server, err, advice)
		c.end()
	}
}

// unavailable names each server and what went wrong with it.
func (c *connection) unavailable(cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var servers []string
	for _, server := range c.servers {
		if err := c.failures[server]; err != nil {
			server += " (" + err.Error() + ")"
		}
		servers = append(servers, server)
	}
	return fmt.Errorf("%w: no answer from ZooKeeper at %s; check that it is running and that zookeeper.servers and zookeeper.tls are right: %w",
		cluster.ErrUnavailable, strings.Join(servers, ", "), cause)
}

// await returns once requests may be sent.
func (c *connection) await(ctx context.Context) error {
	c.mu.Lock()
	up := c.up
	c.mu.Unlock()
	select {
	case <-up:
	case <-ctx.Done():
	case <-c.life.Done():
	}
	if c.life.Err() != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		return cmp.Or(c.refused, cluster.ErrExpired)
	}
	if err := ctx.Err(); err != nil {
		return c.unavailable(err)
	}
	return nil
}

// call makes one request. If ctx ends first, the request runs on until it is
// answered or its socket fails.
func call[T any](ctx context.Context, c *connection, request func() (T, error)) (zero T, _ error) {
	if err := c.await(ctx); err != nil {
		return zero, err
	}
	var (
		value T
		err   error
		done  = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = request()
	}()
	select {
	case <-done:
		return value, c.translate(err)
	case <-ctx.Done():
		return zero, c.unavailable(ctx.Err())
	}
}

func (c *connection) translate(err error) error {
	switch {
	case err == nil, errors.Is(err, zk.ErrNodeExists), errors.Is(err, zk.ErrBadVersion):
		return err
	case errors.Is(err, zk.ErrNoNode):
		return cluster.ErrNoEntry
	case errors.Is(err, zk.ErrSessionExpired), c.life.Err() != nil:
		return cluster.ErrExpired
	case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrAuthFailed), errors.Is(err, zk.ErrInvalidACL):
		return c.denied(err)
	}
	return c.unavailable(err)
}

// rotation is a zk.HostProvider that leaves names to the dialer. The library's own
// resolves them once, and fails if any one of them is unknown.
type rotation struct {
	servers []string
	next    int
	tried   int // since the last success
}

func (r *rotation) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *rotation) Len() int   { return len(r.servers) }
func (r *rotation) Connected() { r.tried = 0 }

// Next asks for the library's pause of a second once every server has failed.
func (r *rotation) Next() (server string, pause bool) {
	server, pause = r.servers[r.next], r.tried > 0 && r.tried%len(r.servers) == 0
	r.next = (r.next + 1) % len(r.servers)
	r.tried++
	return server, pause
}
