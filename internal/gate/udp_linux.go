package gate

import (
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/link"
)

// The system calls here never wait, so they are made without telling the scheduler,
// whose monitor would otherwise wake thousands of times a second to watch them.

const (
	batchSize = 64
	// gather is how long a busy port lets datagrams collect. Being woken for each
	// costs more than handling it, and inputs wait for their tick anyway.
	gather = time.Millisecond
	// busyAfter datagrams, each within gather of the last, make a port busy.
	busyAfter = 8
)

// sockaddr is a struct sockaddr_in or sockaddr_in6.
type sockaddr [unix.SizeofSockaddrInet6]byte

// addrPort is false for a link-local client, which rides the socket.
func (a *sockaddr) addrPort() (netip.AddrPort, bool) {
	port := binary.BigEndian.Uint16(a[2:])
	if binary.NativeEndian.Uint16(a[:]) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:8])), port), true
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[8:24])), port), binary.NativeEndian.Uint32(a[24:]) == 0
}

// udpTarget stands for what other systems keep of a link's address.
type udpTarget struct{}

// send drops a datagram that the kernel has no room for.
func (s *udpSocket) send(datagram []byte, to netip.AddrPort, _ *udpTarget) {
	var a sockaddr
	binary.BigEndian.PutUint16(a[2:], to.Port())
	if s.ipv6 {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET6)
		*(*[16]byte)(a[8:]) = to.Addr().As16()
	} else {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET)
		*(*[4]byte)(a[4:]) = to.Addr().As4()
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(unsafe.SliceData(datagram))), uintptr(len(datagram)),
		unix.MSG_DONTWAIT, uintptr(unsafe.Pointer(&a)), uintptr(len(a)))
}

// udpBatch is the memory of one recvmmsg. Only the event loop uses it.
type udpBatch struct {
	headers [batchSize]struct { // struct mmsghdr
		unix.Msghdr
		size uint32
	}
	vectors [batchSize]unix.Iovec
	from    [batchSize]sockaddr
	// One byte more, so that a datagram that is too large still is once it is cut.
	data [batchSize][link.MaxDatagram + 1]byte

	last time.Time
	run  int // datagrams in close succession
}

// readOn follows each datagram that gnet has read. While the port is busy, it reads
// the next ones itself.
func (s *udpSocket) readOn() {
	b, now := &s.batch, time.Now()
	if b.run++; now.Sub(b.last) > gather {
		b.run = 0
	}
	if b.last = now; b.run < busyAfter {
		return
	}
	for count := s.readBatch(); !s.closing.Load(); {
		waited := count < batchSize
		if waited {
			time.Sleep(gather)
		}
		if count = s.readBatch(); waited && count == 0 {
			return
		}
	}
}

func (s *udpSocket) readBatch() int {
	b := &s.batch
	for i := range b.headers {
		h, v := &b.headers[i], &b.vectors[i]
		v.Base, h.Iov, h.Name, h.Namelen = &b.data[i][0], v, &b.from[i][0], unix.SizeofSockaddrInet6
		v.SetLen(len(b.data[i]))
		h.SetIovlen(1)
	}
	count, _, failure := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&b.headers)), batchSize, unix.MSG_DONTWAIT, 0, 0)
	if failure != 0 {
		return 0
	}
	for i := range count {
		if from, ok := b.from[i].addrPort(); ok {
			s.receive(b.data[i][:b.headers[i].size], from)
		}
	}
	return int(count)
}
