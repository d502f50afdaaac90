package client

import (
	"time"

	"github.com/muster/muster/internal/link"
)

// LinkStats describe a link, as the client sees it.
type LinkStats struct {
	// A packet is a frame on a socket, or a datagram.
	PacketsIn, PacketsOut uint64
	BytesIn, BytesOut     uint64
	// LossIn and LossOut are the shares of the last 64 datagrams that were lost, from 0 to 1.
	LossIn, LossOut float64
	// RTT is the smoothed round-trip time, or 0 before the first was measured.
	RTT time.Duration
	// UDP says that the unreliable channel uses datagrams, and not the socket.
	UDP bool
	// Suspended says that the link is waiting for a new socket.
	Suspended bool
	// Resumes counts the sockets after the first, and Moves those of them that led to another node.
	Resumes, Moves int
}

// LinkStats describes the link to the Lobby.
func (s *Session) LinkStats() LinkStats { return LinkStats(s.conn.stats()) }

// ServerTime estimates the Lobby's clock.
func (s *Session) ServerTime() time.Time { return s.conn.serverTime() }

func (b *Battle) link() *conn { return b.present().conn }

// LinkStats describes the link to the battle.
func (b *Battle) LinkStats() LinkStats { return LinkStats(b.link().stats()) }

// ServerTime estimates the worker's clock. For the first round trip it is this machine's.
func (b *Battle) ServerTime() time.Time { return b.link().serverTime() }

func (c *conn) stats() link.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.state.Stats(c.path, c.now())
	stats.Suspended, stats.Moves = stats.Suspended && c.err == nil, c.moves
	return stats
}

func (c *conn) serverTime() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t, ok := c.clock.Time(c.now()); ok {
		return t
	}
	return time.Now()
}
