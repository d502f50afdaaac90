//go:build unix

package gate

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"syscall"

	"github.com/panjf2000/gnet/v2"

	"github.com/muster/muster/internal/link"
)

const maxEventLoops = 8

// eventLoops serves TCP sockets without a goroutine for each. It uses the engine
// that gnet calls a client: the same loops, with no listener and a prompt Stop.
type eventLoops struct {
	gnet.BuiltinEventEngine
	engine *gnet.Client
}

func startEventLoops(log *slog.Logger) (*eventLoops, error) {
	e := new(eventLoops)
	var err error
	e.engine, err = gnet.NewClient(e, gnet.WithLogger(gnetLog{log}), gnet.WithNumEventLoop(min(runtime.GOMAXPROCS(0), maxEventLoops)))
	if err == nil {
		err = e.engine.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the event loops: %w", err)
	}
	return e, nil
}

// stop must follow the last detach: waking a stopped loop writes to a closed descriptor.
func (e *eventLoops) stop() { _ = e.engine.Stop() }

// adopt moves conn to a loop, and closes it on failure.
func (e *eventLoops) adopt(owner *conn, conn net.Conn) error {
	for _, addr := range []net.Addr{conn.LocalAddr(), conn.RemoteAddr()} {
		// gnet recycles the bytes of an IPv6 zone, which package net shares between addresses.
		if tcp, ok := addr.(*net.TCPAddr); ok && tcp.Zone != "" {
			tcp.Zone = strings.Clone(tcp.Zone)
		}
	}
	c := &loopCarrier{owner: owner}
	if _, err := e.engine.EnrollContext(conn, c); err != nil {
		return err
	}
	if c.conn == nil {
		return fmt.Errorf("the event loop refused the socket of %s", owner.remote)
	}
	return nil
}

func (*eventLoops) OnOpen(conn gnet.Conn) ([]byte, gnet.Action) {
	c := conn.Context().(*loopCarrier)
	c.conn = conn
	c.owner.attach(c)
	return nil, gnet.None
}

func (*eventLoops) OnTraffic(conn gnet.Conn) gnet.Action {
	conn.Context().(*loopCarrier).read()
	return gnet.None
}

func (*eventLoops) OnClose(conn gnet.Conn, _ error) gnet.Action {
	c := conn.Context().(*loopCarrier)
	c.gone = true
	c.owner.detach()
	return gnet.None
}

// loopCarrier is a socket on an event loop. All but wake and hangUp run on that loop.
type loopCarrier struct {
	owner *conn
	conn  gnet.Conn
	gone  bool
}

func (c *loopCarrier) wake()   { _ = c.conn.EventLoop().Execute(context.Background(), c) }
func (c *loopCarrier) hangUp() { _ = c.conn.Close() }

func (c *loopCarrier) read() {
	for limit, open := c.owner.frameLimit(); open; limit, open = c.owner.frameLimit() {
		header, err := c.conn.Peek(link.HeaderSize)
		if err != nil {
			return
		}
		size, refusal := link.Size([link.HeaderSize]byte(header), limit)
		if refusal != nil {
			c.owner.fail(refusal)
			break
		}
		data, err := c.conn.Peek(link.HeaderSize + size)
		if err != nil {
			return
		}
		c.owner.receive(data[link.HeaderSize:])
		_, _ = c.conn.Discard(len(data))
	}
	_, _ = c.conn.Discard(c.conn.InboundBuffered())
}

// Run writes the link's output. gnet buffers without limit what the kernel does not take.
func (c *loopCarrier) Run(context.Context) error {
	stream, last := c.owner.takeOutput()
	if c.gone || len(stream) == 0 {
		return nil
	}
	// A failed write has closed the socket and called OnClose.
	if _, _ = c.conn.Write(stream); c.gone {
		return nil
	}
	switch backlog := c.conn.OutboundBuffered(); {
	case backlog > link.MaxBacklog:
		c.owner.fail(tooSlow())
	case backlog == 0 && last:
		_ = syscall.Shutdown(c.conn.Fd(), syscall.SHUT_WR)
	}
	return nil
}

// gnetLog passes on what gnet finds wrong, and drops its chatter.
type gnetLog struct{ log *slog.Logger }

func (gnetLog) Debugf(string, ...any) {}
func (gnetLog) Infof(string, ...any)  {}

// Warnf is mostly about sockets that broke, which the metrics count.
func (g gnetLog) Warnf(format string, args ...any) {
	g.log.Debug("event loop", "detail", fmt.Sprintf(format, args...))
}

func (g gnetLog) Errorf(format string, args ...any) {
	g.log.Error("event loop", "detail", fmt.Sprintf(format, args...))
}

func (g gnetLog) Fatalf(format string, args ...any) { g.Errorf(format, args...) }
