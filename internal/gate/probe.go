package gate

import (
	"net/netip"
	"time"
)

// probeLife is how long an id of ExpectProbe is answered.
const probeLife = time.Minute

// probe is the one id that the UDP port answers without a link.
type probe struct {
	id    uint64
	until time.Time
}

// ExpectProbe returns an id for testing the way to the UDP port and back. For a minute, a
// datagram that begins with it is returned to its sender as it is. Call it after ListenUDP.
func (g *Gate) ExpectProbe() uint64 {
	for {
		now, next := time.Now(), &probe{id: random64()}
		last := g.udp.probe.Load()
		if next.until = now.Add(probeLife); last != nil && now.Before(last.until) {
			next.id = last.id // another caller may be using it
		}
		if g.udp.probe.CompareAndSwap(last, next) {
			return next.id
		}
	}
}

// echo reports whether the datagram was a probe.
func (u *udpPort) echo(id uint64, datagram []byte, from netip.AddrPort) bool {
	p := u.probe.Load()
	if p == nil || p.id != id || time.Now().After(p.until) {
		return false
	}
	u.socket.send(datagram, from, new(udpTarget))
	return true
}
