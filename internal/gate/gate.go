package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	defaultMaxLinks = 20_000
	// spareSockets is how many sockets past MaxLinks may wait for Hello or linger.
	spareSockets = 4096
	// briefLinger replaces link.Linger when the gate is closing or out of sockets.
	briefLinger = 500 * time.Millisecond
)

// ErrPortTaken is in the chain of Listen's error when something else listens on a port.
var ErrPortTaken = errors.New("port taken")

// Handler decides who comes in.
type Handler interface {
	// Admit checks the pass of a Hello, and may block; ctx ends with the link. An
	// error closes the link with musterv1.Public(err) and drops what Admit sent.
	Admit(ctx context.Context, l *Link, pass string) (Session, error)
}

// Session serves one admitted link.
type Session interface {
	// Receive handles a request, and may block; ctx ends with the link.
	Receive(ctx context.Context, r *musterv1.Request)
	// Closed is called exactly once, after the last Receive, even if the link
	// closed during Admit. A client's own close always has CODE_LEFT.
	Closed(reason *musterv1.Error)
}

// Options configure a Gate.
type Options struct {
	NodeID string
	// Bind is the host to listen on.
	Bind string
	// Port takes TCP links; HTTPPort takes WebSockets and pages. Zero is any free port.
	Port, HTTPPort int
	// PortKey and HTTPPortKey are the ports' config keys, for errors.
	PortKey, HTTPPortKey string
	// MaxLinks is how many links may be past their Hello. Zero means 20,000.
	MaxLinks int
	// Grace is how long a link waits for a new socket. With zero it ends with its first.
	Grace time.Duration
	// Heartbeat replaces link.Heartbeat, unless it is zero.
	Heartbeat time.Duration
	// Movable links keep each request until Link.Handled, so that they can be frozen.
	Movable bool
	// Front may be nil.
	Front      *front.Front
	Origins    Origins
	Impairment Impairment
	Log        *slog.Logger
	// Metrics may be nil, or shared with other gates.
	Metrics prometheus.Registerer
}

// timing is separate from the constants so that tests can shorten it.
type timing struct{ hello, heartbeat, linger, grace time.Duration }

// Gate is a set of listening ports and the links that came through them.
type Gate struct {
	nodeID     string
	maxLinks   int
	maxSockets int
	movable    bool
	timing     timing
	born       time.Time
	front      *front.Front
	origins    Origins
	impairment Impairment
	log        *slog.Logger
	metrics    *metrics
	tcp, http  net.Listener
	loops      *eventLoops // nil where each TCP socket has goroutines of its own
	udp        *udpPort    // nil without ListenUDP

	handler      Handler // set once, by Serve
	server       *http.Server
	accepting    sync.WaitGroup
	lastID       atomic.Uint64
	seated       atomic.Int64   // links from their Hello until just before Closed
	sessions     sync.WaitGroup // the same, until after Closed
	sockets      sync.WaitGroup
	stop         func() <-chan struct{}
	stopping     context.Context
	markStopping context.CancelFunc

	mu      sync.Mutex // guards the rest, and server until closing; comes after a link's lock
	open    map[*conn]struct{}
	links   map[string]*Link // by secret, while open or resumable
	closing bool
}

// Listen binds both ports. Clients that connect before Serve wait for it.
func Listen(o Options) (*Gate, error) {
	g := &Gate{
		nodeID:     o.NodeID,
		maxLinks:   cmp.Or(o.MaxLinks, defaultMaxLinks),
		timing:     timing{link.HelloTimeout, cmp.Or(o.Heartbeat, link.Heartbeat), link.Linger, o.Grace},
		movable:    o.Movable,
		born:       time.Now(),
		front:      cmp.Or(o.Front, new(front.Front)),
		origins:    o.Origins,
		impairment: o.Impairment,
		log:        cmp.Or(o.Log, slog.Default()),
		open:       map[*conn]struct{}{},
		links:      map[string]*Link{},
	}
	g.lastID.Store(random64() >> 2)
	g.maxSockets = g.maxLinks + spareSockets
	g.stopping, g.markStopping = context.WithCancel(context.Background())
	g.stop = sync.OnceValue(g.beginStop)
	var err error
	if g.metrics, err = newMetrics(o.Metrics); err != nil {
		return nil, err
	}
	if g.tcp, err = listen(o.Bind, o.Port, o.PortKey); err != nil {
		return nil, err
	}
	if g.http, err = listen(o.Bind, o.HTTPPort, o.HTTPPortKey); err != nil {
		return nil, errors.Join(err, g.tcp.Close())
	}
	if g.loops, err = startEventLoops(g.log); err != nil {
		return nil, errors.Join(err, g.tcp.Close(), g.http.Close())
	}
	return g, nil
}

func listen(host string, port int, key string) (net.Listener, error) {
	addr := net.JoinHostPort(host, strconv.Itoa(port))
	// Links have heartbeats, so they need no TCP keep-alive.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", addr)
	return listener, portError(err, addr, key)
}

func portError(err error, addr, key string) error {
	const takenOnWindows = syscall.Errno(10048)
	switch {
	case errors.Is(err, syscall.EADDRINUSE), errors.Is(err, takenOnWindows):
		return fmt.Errorf("%w: %s is already in use; stop what listens there, or choose another port with --set %s=PORT", ErrPortTaken, addr, key)
	case err != nil:
		return fmt.Errorf("cannot open the port of %s: %w", key, err)
	}
	return nil
}

// Port is the TCP port.
func (g *Gate) Port() int { return g.tcp.Addr().(*net.TCPAddr).Port }

// HTTPPort is the port of WebSockets and pages.
func (g *Gate) HTTPPort() int { return g.http.Addr().(*net.TCPAddr).Port }

// Links counts the links that are admitted or being admitted.
func (g *Gate) Links() int { return int(g.seated.Load()) }

// Serve starts accepting and returns. web, which may be nil, gets every path but
// /ws and /ping. Call it at most once.
func (g *Gate) Serve(h Handler, web http.Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing {
		return
	}
	g.handler = h
	g.server = g.newServer(web)
	g.accepting.Go(g.acceptTCP)
	g.accepting.Go(func() {
		if err := g.server.Serve(g.front.Listener(g.http)); !errors.Is(err, http.ErrServerClosed) {
			g.log.Error("the HTTP port stopped accepting", "error", err)
		}
	})
}

// Close frees the ports, closes every link with CODE_SHUTTING_DOWN and waits for
// every Closed. If ctx ends first, that goes on in the background.
func (g *Gate) Close(ctx context.Context) error {
	select {
	case <-g.stop():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("close the gate: %w", ctx.Err())
	}
}

func (g *Gate) beginStop() <-chan struct{} {
	g.mu.Lock()
	g.closing = true
	links, conns := slices.Collect(maps.Values(g.links)), slices.Collect(maps.Keys(g.open))
	g.mu.Unlock()
	g.markStopping()

	if g.server != nil {
		_ = g.server.Close()
	}
	_ = g.http.Close()
	_ = g.tcp.Close()
	for _, l := range links {
		l.shutDown()
	}
	for _, c := range conns {
		c.refuseSoon(shuttingDown())
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		g.accepting.Wait()
		g.sockets.Wait()
		if g.loops != nil {
			g.loops.stop()
		}
		if g.udp != nil {
			g.udp.socket.close()
		}
		g.sessions.Wait()
	}()
	return done
}

func shuttingDown() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_SHUTTING_DOWN, "the node is stopping; log in again")
}

func (g *Gate) full() *musterv1.Error {
	return busy.Errorf("node %s has no room for another link; try again later", g.nodeID)
}

// now is the time that the links' states are told.
func (g *Gate) now() time.Duration { return time.Since(g.born) }

// track takes on a new socket, which must then call attach or detach on its
// conn. It returns nil once the gate is closing.
func (g *Gate) track(codec link.Codec, remote string) *conn {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing {
		return nil
	}
	c := newConn(g, codec, remote)
	g.open[c] = struct{}{}
	g.sockets.Add(1)
	if len(g.open) > g.maxSockets {
		c.refuseSoon(g.full())
	}
	return c
}

func (g *Gate) untrack(c *conn) {
	g.mu.Lock()
	delete(g.open, c)
	g.mu.Unlock()
	g.sockets.Done()
}

// seat takes one of the MaxLinks places, if there is one.
func (g *Gate) seat() bool {
	for {
		n := g.seated.Load()
		if n >= int64(g.maxLinks) {
			return false
		}
		if g.seated.CompareAndSwap(n, n+1) {
			g.metrics.links.Inc()
			return true
		}
	}
}

func (g *Gate) unseat() {
	g.seated.Add(-1)
	g.metrics.links.Dec()
}
