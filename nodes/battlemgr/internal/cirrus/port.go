// Package cirrus is the Matchmaker port, on which external servers report in one of two
// forms: cirrus's stream of unframed JSON, or an HTTP POST for each heartbeat.
//
// The port adds up the events of each cirrus and passes on the totals, in order. It repeats
// them every second, so an app's actor that starts afresh soon has them, and one that stops
// hearing them drops the server. Nothing is ever written to a cirrus, which does not read. A
// bad report closes its own connection and no other.
package cirrus

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/usher"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	maxConnections = usher.MaxHosts
	// greetTimeout is how long a new connection has for its first report.
	greetTimeout = 10 * time.Second
	// A cirrus that sends more events than this is read more slowly.
	eventsPerSecond = 100
	eventBurst      = 1000
)

// Options is what a Port needs.
type Options struct {
	Settings seat.Servers
	// Report takes descriptions of servers.
	Report  func(context.Context, ...*nodev1.Server) error
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Port is one app's Matchmaker port.
type Port struct {
	opts     Options
	listener net.Listener
	links    *links
	web      *http.Server
	posts    *handover
	reports  *prometheus.CounterVec
	warnings rate.Sometimes

	ctx     context.Context
	stop    context.CancelFunc
	slots   chan struct{} // holds one element for each connection
	running sync.WaitGroup
}

// Serve takes reports on listener until Close.
func Serve(listener net.Listener, o Options) *Port {
	p := &Port{opts: o, listener: listener, links: newLinks(), slots: make(chan struct{}, maxConnections)}
	p.warnings.First, p.warnings.Interval = 20, time.Second
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.reports = promauto.With(o.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_matchmaker_reports_total", Help: "Reports of external servers, and connections that were refused.",
	}, []string{"outcome"})
	p.posts = &handover{Listener: listener, conns: make(chan net.Conn), done: p.ctx.Done()}
	p.web = &http.Server{
		Handler: http.HandlerFunc(p.post), ReadTimeout: greetTimeout, WriteTimeout: greetTimeout, MaxHeaderBytes: maxReport,
		IdleTimeout: max(time.Minute, o.Settings.HeartbeatTimeout), ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
	}
	p.running.Go(func() { _ = p.web.Serve(p.posts) }) // it ends with Close
	p.running.Go(func() { p.links.forward(p.ctx, o.Report) })
	p.running.Go(p.accept)
	return p
}

// Close drops every connection. A cirrus then dials again by itself.
func (p *Port) Close() {
	p.stop()
	_ = p.listener.Close()
	_ = p.web.Close()
	p.running.Wait()
}

func (p *Port) refuse(outcome, from string, why error) {
	p.reports.WithLabelValues(outcome).Inc()
	p.warnings.Do(func() { p.opts.Log.Warn("refused a server's report", "from", from, "reason", why) })
}

func (p *Port) accept() {
	for p.ctx.Err() == nil {
		socket, err := p.listener.Accept()
		if err != nil {
			select { // it may be out of descriptors
			case <-time.After(50 * time.Millisecond):
			case <-p.ctx.Done():
			}
			continue
		}
		from, _ := netip.ParseAddrPort(socket.RemoteAddr().String())
		switch {
		case !p.opts.Settings.Allow.Allows(from.Addr()):
			p.refuse("not_allowed", from.String(), errors.New("its address is not on the allow-list"))
			_ = socket.Close()
		case len(p.slots) == cap(p.slots):
			p.refuse("too_many", from.String(), errors.New("the port has as many connections as it takes"))
			_ = socket.Close()
		default:
			p.slots <- struct{}{}
			c := &conn{Conn: socket, reader: bufio.NewReaderSize(socket, 512), closed: sync.OnceFunc(func() { <-p.slots })}
			p.running.Go(func() { p.serve(c) })
		}
	}
}

// conn is a connection whose first byte can be looked at.
type conn struct {
	net.Conn
	reader *bufio.Reader
	closed func()
}

func (c *conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *conn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (p *Port) serve(c *conn) {
	defer context.AfterFunc(p.ctx, func() { _ = c.Close() })()
	_ = c.SetReadDeadline(time.Now().Add(greetTimeout))
	// No JSON starts with a capital letter, and every HTTP method does.
	if first, err := c.reader.Peek(1); err == nil && first[0] >= 'A' && first[0] <= 'Z' {
		select {
		case p.posts.conns <- c:
			return
		case <-p.ctx.Done():
		}
	} else if err == nil {
		if err := p.follow(c); !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) && p.ctx.Err() == nil {
			p.refuse("invalid", c.RemoteAddr().String(), err)
		}
	}
	_ = c.Close()
}

// follow reads a cirrus until its connection is to end, and says why.
func (p *Port) follow(c *conn) error {
	var (
		events = newDecoder(c)
		totals = tally{settings: p.opts.Settings}
		pace   = rate.NewLimiter(eventsPerSecond, eventBurst)
		l      *link
	)
	defer func() {
		if l != nil {
			p.links.end(l)
			p.opts.Log.Info("cirrus left", "server", totals.name)
		}
	}()
	for pace.Wait(p.ctx) == nil {
		e, err := events.next()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.New("it has been silent for too long")
		} else if err != nil {
			return err
		}
		changed, err := totals.apply(e)
		if err != nil {
			return err
		}
		p.reports.WithLabelValues("accepted").Inc()
		_ = c.SetReadDeadline(time.Now().Add(p.opts.Settings.CirrusTimeout))
		if l == nil {
			var replaced bool
			if l, replaced = p.links.begin(totals.url, c); replaced {
				p.opts.Log.Warn("a cirrus replaces one of the same address; if both are running, give each its own PublicIp and port", "server", totals.name)
			}
			p.opts.Log.Info("cirrus joined", "server", totals.name)
		}
		if changed {
			p.links.update(l, totals.server(l.id))
		}
	}
	return net.ErrClosed
}

// handover gives the HTTP server the connections that are meant for it.
type handover struct {
	net.Listener
	conns chan net.Conn
	done  <-chan struct{}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case c := <-h.conns:
		return c, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}
