package client

import (
	"context"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Chunk is a piece of a raw stream, such as voice or a file.
type Chunk struct {
	// Channel is from 0 to 63. What each carries is the game's choice.
	Channel int
	// Data holds at most 8 KiB, or 1100 bytes if the chunk is unreliable.
	Data       []byte
	Unreliable bool
}

// SendChunk sends a copy of c on a custom channel. Reliable chunks arrive once and in
// order, and SendChunk waits while a megabyte of them is queued. Unreliable ones past 100
// a second are dropped. Neither holds up the game's own messages.
func (b *Battle) SendChunk(ctx context.Context, c Chunk) error {
	return b.link().sendChunk(ctx, c.Channel, c.Data, !c.Unreliable)
}

// NextChunk waits for a chunk on any channel. The server holds reliable ones back until
// they are taken; of the unreliable ones the newest 128 wait.
func (b *Battle) NextChunk(ctx context.Context) (Chunk, error) {
	c, err := b.link().nextChunk(ctx)
	return Chunk{int(c.GetChannel()), c.GetData(), c.GetUnreliable()}, err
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
