package client

import (
	"context"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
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

// Stats describes the link to the Lobby.
func (s *Session) Stats() LinkStats { return LinkStats(s.conn.stats()) }

// ServerTime estimates the Lobby's clock.
func (s *Session) ServerTime() time.Time { return s.conn.serverTime() }

func (b *Battle) link() *conn { return b.present().conn }

// Stats describes the link to the battle.
func (b *Battle) Stats() LinkStats { return LinkStats(b.link().stats()) }

// ServerTime estimates the worker's clock. For the first round trip it is this machine's.
func (b *Battle) ServerTime() time.Time { return b.link().serverTime() }

// SendChunk sends a copy of data on a custom channel. Reliable chunks arrive once and in
// order, and SendChunk waits while a megabyte of them is queued. Unreliable ones past 100
// a second are dropped. Neither holds up the game's own messages.
func (b *Battle) SendChunk(ctx context.Context, channel int, data []byte, reliable bool) error {
	return b.link().sendChunk(ctx, channel, data, reliable)
}

// NextChunk waits for a chunk on any channel. The server holds reliable ones back until
// they are taken; of the unreliable ones the newest 128 wait.
func (b *Battle) NextChunk(ctx context.Context) (*musterv1.Chunk, error) {
	return b.link().nextChunk(ctx)
}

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

// keepChunkLocked wakes those who wait for a chunk or for credit. chunk is nil for the latter.
func (c *conn) keepChunkLocked(chunk *musterv1.Chunk) {
	if chunk.GetUnreliable() {
		c.unreliableChunks = link.Enqueue(c.unreliableChunks, chunk)
	} else if chunk != nil {
		c.chunks = append(c.chunks, chunk) // bounded by their window
	}
	if c.chunkNews != nil {
		close(c.chunkNews)
		c.chunkNews = nil
	}
}

func (c *conn) chunkNewsLocked() <-chan struct{} {
	if c.chunkNews == nil {
		c.chunkNews = make(chan struct{})
	}
	return c.chunkNews
}

func (c *conn) sendChunk(ctx context.Context, channel int, data []byte, reliable bool) error {
	chunk, fault := link.NewChunk(channel, data, reliable)
	if fault != nil {
		return fault
	}
	for {
		var room <-chan struct{}
		err := c.output(func(now time.Duration) *musterv1.Error {
			if !reliable && c.state.AllowChunk(now) {
				return c.sendUnreliableLocked(link.ChannelKey(channel), link.ChunkFrame(chunk), now)
			}
			if reliable && c.state.SendChunk(chunk, now) != nil {
				room = c.chunkNewsLocked()
			}
			return nil
		})
		if room == nil {
			return err
		}
		select {
		case <-room:
		case <-c.done:
		case <-ctx.Done():
			return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the server to take earlier chunks")
		}
	}
}

func (c *conn) nextChunk(ctx context.Context) (*musterv1.Chunk, error) {
	for ended := false; ; {
		chunk, news := c.takeChunk()
		if chunk != nil {
			c.flush()
			return chunk, nil
		}
		if ended {
			return nil, c.reason()
		}
		select {
		case <-news:
		case <-c.done:
			ended = true
		case <-ctx.Done():
			return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a chunk")
		}
	}
}

// takeChunk prefers an unreliable chunk, which will not keep.
func (c *conn) takeChunk() (chunk *musterv1.Chunk, news <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.unreliableChunks) > 0:
		chunk, c.unreliableChunks = c.unreliableChunks[0], c.unreliableChunks[1:]
	case len(c.chunks) > 0:
		c.state.Consumed(c.chunks[:1], c.now())
		chunk, c.chunks = c.chunks[0], c.chunks[1:]
	default:
		news = c.chunkNewsLocked()
	}
	return chunk, news
}
