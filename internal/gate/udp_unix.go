//go:build unix

package gate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/panjf2000/gnet/v2"
)

// udpSocket reads on one gnet loop. Senders write from their own goroutines, to a
// copy of its descriptor, so that a send wakes nobody.
type udpSocket struct {
	gnet.BuiltinEventEngine
	receive func([]byte, netip.AddrPort)
	engine  gnet.Engine
	fd      int
	ipv6    bool
	booted  chan error
	stopped chan struct{}
	closing atomic.Bool
	batch   udpBatch
}

// serveUDP takes over the port of bound. gnet cannot be left to find one: it sets
// SO_REUSEPORT, and so would share a port with another node.
func serveUDP(bound *net.UDPConn, log *slog.Logger, receive func([]byte, netip.AddrPort)) (*udpSocket, error) {
	local := bound.LocalAddr().(*net.UDPAddr)
	addr := local.String()
	if local.IP.IsUnspecified() && local.IP.To4() == nil {
		addr = ":" + strconv.Itoa(local.Port) // both families, as package net does
	}
	if err := bound.Close(); err != nil {
		return nil, err
	}
	s := &udpSocket{receive: receive, ipv6: local.IP.To4() == nil, booted: make(chan error, 2), stopped: make(chan struct{})}
	go func() {
		defer close(s.stopped)
		err := gnet.Run(s, "udp://"+addr, gnet.WithLogger(gnetLog{log}), gnet.WithNumEventLoop(1))
		s.booted <- cmp.Or(err, errors.New("the event loop stopped"))
	}()
	return s, <-s.booted
}

func (s *udpSocket) OnBoot(engine gnet.Engine) gnet.Action {
	var err error
	s.engine = engine
	if s.fd, err = engine.Dup(); err != nil {
		s.booted <- err
		return gnet.Shutdown
	}
	// The kernel may grant less, or on some systems refuse.
	_ = syscall.SetsockoptInt(s.fd, syscall.SOL_SOCKET, syscall.SO_RCVBUF, udpBuffer)
	_ = syscall.SetsockoptInt(s.fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, udpBuffer)
	s.booted <- nil
	return gnet.None
}

func (s *udpSocket) OnTraffic(c gnet.Conn) gnet.Action {
	datagram, _ := c.Next(-1)
	if from, ok := c.RemoteAddr().(*net.UDPAddr); ok && from.Zone == "" { // a link-local client rides the socket
		s.receive(datagram, from.AddrPort())
	}
	s.readOn()
	return gnet.None
}

// close must follow the last send.
func (s *udpSocket) close() {
	s.closing.Store(true)
	// Stop would only look for the end every half second.
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.engine.Stop(now)
	<-s.stopped
	_ = syscall.Close(s.fd)
}
