package gate

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// udpBuffer is asked of the kernel for each direction, since all links share the socket.
const udpBuffer = 4 << 20

// udpPort finds the link of each datagram. It never answers one that it cannot open, but for a probe.
type udpPort struct {
	socket *udpSocket
	port   int
	probe  atomic.Pointer[probe]

	mu    sync.RWMutex // guards links; comes after a link's lock
	links map[uint64]*Link
}

// datagrams is a link's share of the UDP port.
type datagrams struct {
	id   uint64
	path link.Path
	keys *musterv1.DatagramKeys // until the Welcome
	to   udpTarget
}

var datagramBuffers = sync.Pool{New: func() any { return new([link.MaxDatagram]byte) }}

// ListenUDP binds a port for the unreliable channel. Zero is any free port, and key is
// its setting, for errors. Call it at most once, before Serve.
func (g *Gate) ListenUDP(port int, key string) error {
	host, _, _ := net.SplitHostPort(g.tcp.Addr().String())
	addr := net.JoinHostPort(host, strconv.Itoa(port))
	bound, err := net.ListenPacket("udp", addr)
	if err != nil {
		return portError(err, addr, key)
	}
	u := &udpPort{port: bound.LocalAddr().(*net.UDPAddr).Port, links: map[uint64]*Link{}}
	u.socket, err = serveUDP(bound.(*net.UDPConn), g.log, func(datagram []byte, from netip.AddrPort) { g.route(u, datagram, from) })
	if err == nil {
		g.udp = u
	}
	return portError(err, addr, key)
}

// UDPPort is the port of ListenUDP, or zero.
func (g *Gate) UDPPort() int {
	if g.udp == nil {
		return 0
	}
	return g.udp.port
}

// route may overwrite datagram, and keeps none of it.
func (g *Gate) route(u *udpPort, datagram []byte, from netip.AddrPort) {
	id, ok := link.DatagramID(datagram)
	u.mu.RLock()
	l := u.links[id]
	u.mu.RUnlock()
	switch {
	case ok && l == nil && u.echo(id, datagram, from):
	case !ok || l == nil:
		g.metrics.dropDatagram(dropNoLink)
	case g.impairment != Impairment{}:
		kept := bytes.Clone(datagram)
		g.impairment.carry(func() { l.receiveDatagram(kept, from) })
	default:
		l.receiveDatagram(datagram, from)
	}
}

func random64() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // it never fails
	return binary.BigEndian.Uint64(b[:])
}

func (l *Link) addDatagramsLocked() {
	secret := make([]byte, 2*link.KeySize)
	_, _ = rand.Read(secret)
	keys := &musterv1.DatagramKeys{Id: random64(), ClientKey: secret[:link.KeySize], ServerKey: secret[link.KeySize:]}
	path, err := l.state.NewPath(keys)
	u := l.gate.udp
	u.mu.Lock()
	defer u.mu.Unlock()
	if err == nil && u.links[keys.GetId()] == nil { // or else it rides the socket
		u.links[keys.GetId()] = l
		l.udp = &datagrams{id: keys.GetId(), path: *path, keys: keys}
	}
}

// dropDatagramsLocked ends the link's use of the UDP socket, which may then close.
func (l *Link) dropDatagramsLocked() {
	if l.udp == nil {
		return
	}
	u := l.gate.udp
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.links, l.udp.id)
	l.udp = nil
}

func (d *datagrams) takeKeys() (keys *musterv1.DatagramKeys) {
	if d != nil {
		keys, d.keys = d.keys, nil
	}
	return keys
}

func (l *Link) path() *link.Path {
	if l.udp == nil {
		return nil
	}
	return &l.udp.path
}

func (l *Link) receiveDatagram(datagram []byte, from netip.AddrPort) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var (
		plain []byte
		f     *musterv1.Frame
	)
	if l.udp != nil {
		plain = l.state.Unseal(&l.udp.path, datagram)
	}
	report, skimmed := l.state.Skim(plain)
	if !skimmed && plain != nil {
		f = l.state.Accept(plain)
	}
	m, now, limit := l.gate.metrics, l.gate.now(), &l.limits.datagrams
	if f.GetChunk() != nil {
		limit = &l.limits.chunks
	}
	switch {
	case l.udp == nil:
		m.dropDatagram(dropNoLink)
		return
	case plain == nil:
		m.dropDatagram(dropForged)
		return
	case f == nil && !skimmed:
		m.dropDatagram(dropStale)
		return
	case !limit.Spend(now, link.FrameRate, link.FrameBurst):
		m.dropDatagram(dropTooMany)
		return
	}
	m.datagramsIn.Inc()
	m.bytesIn.Add(float64(len(datagram)))
	if skimmed {
		l.reports.Add(report)
	} else if f.GetKey() != 0 {
		l.keepLocked(f)
	}
	if answer := l.state.Serve(&l.udp.path, link.Arrival{Frame: f, Size: len(datagram), From: from}, now, random64, time.Now); answer != nil {
		l.transmitLocked(answer, from)
	}
}

func (l *Link) sealLocked(key int, f *musterv1.Frame) *musterv1.Error {
	buffer := datagramBuffers.Get().(*[link.MaxDatagram]byte)
	defer datagramBuffers.Put(buffer)
	datagram, err := l.state.Seal(&l.udp.path, buffer[:], key, f)
	if err == nil {
		l.transmitLocked(datagram, l.udp.path.Addr())
	}
	return err
}

func (l *Link) transmitLocked(datagram []byte, to netip.AddrPort) {
	g := l.gate
	g.metrics.datagramsOut.Inc()
	g.metrics.bytesOut.Add(float64(len(datagram)))
	if g.impairment == (Impairment{}) {
		g.udp.socket.send(datagram, to, &l.udp.to)
		return
	}
	kept := bytes.Clone(datagram)
	g.impairment.carry(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.udp != nil {
			g.udp.socket.send(kept, to, &l.udp.to)
		}
	})
}
