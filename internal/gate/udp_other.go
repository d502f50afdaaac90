//go:build unix && !linux

package gate

import (
	"net/netip"
	"syscall"
)

// udpTarget keeps a link's address in the kernel's form.
type udpTarget struct {
	addr     netip.AddrPort
	sockaddr syscall.Sockaddr
}

// Only Linux reads datagrams in batches.
type udpBatch struct{}

func (*udpSocket) readOn() {}

// send drops a datagram that the kernel has no room for.
func (s *udpSocket) send(datagram []byte, to netip.AddrPort, t *udpTarget) {
	if t.addr != to {
		t.addr, t.sockaddr = to, &syscall.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16()}
		if !s.ipv6 {
			t.sockaddr = &syscall.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
		}
	}
	_ = syscall.Sendto(s.fd, datagram, 0, t.sockaddr)
}
