package gate

import (
	"errors"
	"log/slog"
	"net"
	"net/netip"

	"github.com/muster/muster/internal/link"
)

// udpSocket reads on a goroutine, which is all that gnet would do on Windows.
type udpSocket struct {
	conn    *net.UDPConn
	stopped chan struct{}
}

type udpTarget struct{}

func serveUDP(conn *net.UDPConn, _ *slog.Logger, receive func([]byte, netip.AddrPort)) (*udpSocket, error) {
	_ = conn.SetReadBuffer(udpBuffer)
	_ = conn.SetWriteBuffer(udpBuffer)
	s := &udpSocket{conn, make(chan struct{})}
	go func() {
		defer close(s.stopped)
		buffer := make([]byte, link.MaxDatagram)
		for {
			// Other errors are about one datagram, such as one that was too large.
			if n, from, err := conn.ReadFromUDPAddrPort(buffer); err == nil {
				receive(buffer[:n], from)
			} else if errors.Is(err, net.ErrClosed) {
				return
			}
		}
	}()
	return s, nil
}

func (s *udpSocket) send(datagram []byte, to netip.AddrPort, _ *udpTarget) {
	_, _ = s.conn.WriteToUDPAddrPort(datagram, to)
}

func (s *udpSocket) close() {
	_ = s.conn.Close()
	<-s.stopped
}
