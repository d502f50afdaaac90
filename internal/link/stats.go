package link

import (
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Stats describe a link's traffic, as seen from one end.
type Stats struct {
	// A packet is a frame on a socket, or a datagram.
	PacketsIn, PacketsOut uint64
	BytesIn, BytesOut     uint64
	// LossIn and LossOut are the shares of the last 64 datagrams that were lost, from 0 to 1.
	LossIn, LossOut float64
	// RTT is the smoothed round-trip time, or 0 before the first was measured.
	RTT time.Duration
	// UDP is whether unreliable frames now go in datagrams.
	UDP bool
	// Suspended is whether the link is waiting for a new socket.
	Suspended bool
	// Resumes counts the sockets after the first. A client also counts, in Moves, those
	// that were at another node than the one before.
	Resumes, Moves int
}

func (s *Stats) countIn(size int) {
	s.PacketsIn++
	s.BytesIn += uint64(size)
}

func (s *Stats) countOut(size int) {
	s.PacketsOut++
	s.BytesOut += uint64(size)
}

func (s *Stats) timeRoundTrip(sample time.Duration) {
	if s.RTT == 0 {
		s.RTT = sample
	}
	s.RTT += (sample - s.RTT) / 4
}

// Stats returns the link's traffic so far. p is nil for a link without UDP.
func (s *State) Stats(p *Path, now time.Duration) Stats {
	stats := s.traffic
	if stats.UDP = p.Up(now); stats.UDP {
		stats.LossIn, stats.LossOut = p.window.loss(), float64(p.peerLoss)/100
	}
	return stats
}

// Allowance is a token bucket. The zero value is full.
type Allowance struct{ spentUntil time.Duration }

// Spend takes a token if there is one. rate is per second.
func (a *Allowance) Spend(now time.Duration, rate, burst int) bool {
	each := time.Second / time.Duration(rate)
	next := max(a.spentUntil, now) + each
	if next-now > time.Duration(burst)*each {
		return false
	}
	a.spentUntil = next
	return true
}

// Clock estimates the server's clock. Of the last few readings it trusts the one
// with the shortest round trip, which had the least room for uneven delay.
type Clock struct{ readings []reading }

type reading struct{ offset, roundTrip time.Duration }

// timeTokens sets the tokens that hold a time apart from those of Probe.
const timeTokens = 1 << 52

// TimeToken is a token for a client's Ping, whose Pong is then given to Time.
func TimeToken(now time.Duration) uint64 { return timeTokens + uint64(now.Microseconds()) }

// Time reads the round trip and the server's clock from a Pong, if its token is a TimeToken.
func (s *State) Time(pong *musterv1.Pong, c *Clock, now time.Duration) {
	if token := pong.GetToken(); token >= timeTokens && token <= TimeToken(now) {
		sent := time.Duration(token-timeTokens) * time.Microsecond
		s.traffic.timeRoundTrip(now - sent)
		c.observe(pong.GetClockUs(), sent, now)
	}
}

func (c *Clock) observe(clockUS uint64, sent, now time.Duration) {
	const kept = 8
	if clockUS == 0 {
		return
	}
	if len(c.readings) == kept {
		c.readings = slices.Delete(c.readings, 0, 1)
	}
	c.readings = append(c.readings, reading{time.Duration(clockUS)*time.Microsecond - (sent+now)/2, now - sent})
}

// Time returns the server's time at now, or false before the first reading.
func (c *Clock) Time(now time.Duration) (time.Time, bool) {
	if len(c.readings) == 0 {
		return time.Time{}, false
	}
	best := c.readings[0]
	for _, r := range c.readings {
		if r.roundTrip <= best.roundTrip {
			best = r
		}
	}
	return time.Unix(0, int64(now+best.offset)), true
}
