package link

import (
	"bytes"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// chunks is the flow control of custom channels. Reliable chunks wait apart from
// game traffic, and only a window of them is ever ahead of it.
type chunks struct {
	waiting     []*musterv1.Chunk // for the window
	waitingCost int
	sentCost    int // of those that the peer has given no credit for
	arrivedCost int // the same, from the peer's side
	allowance   Allowance
}

func cost(c *musterv1.Chunk) int { return max(len(c.GetData()), MinChunkCost) }

// NewChunk checks a chunk, and copies its data.
func NewChunk(channel int, data []byte, reliable bool) (*musterv1.Chunk, *musterv1.Error) {
	limit := MaxUnreliableChunk
	if reliable {
		limit = MaxChunk
	}
	switch {
	case channel < 0 || channel > MaxChannel:
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "a channel is 0 to %d", MaxChannel)
	case len(data) > limit:
		return nil, musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "such a chunk may hold at most %d bytes; split it", limit)
	}
	return &musterv1.Chunk{Channel: uint32(channel), Data: bytes.Clone(data), Unreliable: !reliable}, nil
}

// ChunkFrame wraps a chunk.
func ChunkFrame(c *musterv1.Chunk) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Chunk{Chunk: c}}
}

// AllowChunk reports whether one more unreliable chunk may be sent now.
func (s *State) AllowChunk(now time.Duration) bool {
	if s.server {
		return s.chunks.allowance.Spend(now, ServerChunkRate, ServerChunkRate)
	}
	return s.chunks.allowance.Spend(now, ClientChunkRate, ClientChunkRate)
}

// SendChunk sends a reliable chunk once the window has room. It fails with
// CODE_RATE_LIMITED while too many wait.
func (s *State) SendChunk(c *musterv1.Chunk, now time.Duration) *musterv1.Error {
	if s.chunks.waitingCost+cost(c) > MaxQueuedChunks {
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d bytes of chunks wait for the peer; send the rest later", s.chunks.waitingCost)
	}
	s.chunks.waiting = append(s.chunks.waiting, c)
	s.chunks.waitingCost += cost(c)
	s.fillWindow(now)
	return nil
}

func (s *State) fillWindow(now time.Duration) {
	w := &s.chunks
	for len(w.waiting) > 0 && w.sentCost+cost(w.waiting[0]) <= ChunkWindow {
		c := w.waiting[0]
		w.waiting[0], w.waiting = nil, w.waiting[1:]
		w.waitingCost -= cost(c)
		w.sentCost += cost(c)
		_ = s.Send(ChunkFrame(c), now) // it is small and holds no text
	}
}

func (s *State) credit(c *musterv1.Credit, now time.Duration) *musterv1.Error {
	if c.GetBytes() < MinChunkCost || int64(c.GetBytes()) > int64(s.chunks.sentCost) {
		return badFrame("a credit of %d bytes answers no chunks that were sent", c.GetBytes())
	}
	s.chunks.sentCost -= int(c.GetBytes())
	s.fillWindow(now)
	return nil
}

func (w *chunks) arrive(c *musterv1.Chunk) *musterv1.Error {
	w.arrivedCost += cost(c)
	switch {
	case c.GetChannel() > MaxChannel || c.GetUnreliable():
		return badFrame("a chunk's channel is 0 to %d, and an unreliable one needs a key", MaxChannel)
	case len(c.GetData()) > MaxChunk:
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a chunk may hold at most %d bytes", MaxChunk)
	case w.arrivedCost > ChunkWindow:
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "chunks may be at most %d bytes ahead of their credit", ChunkWindow)
	}
	return nil
}

// Consumed gives the peer credit for reliable chunks that the game has taken.
func (s *State) Consumed(taken []*musterv1.Chunk, now time.Duration) {
	total := 0
	for _, c := range taken {
		total += cost(c)
	}
	if total > 0 {
		s.chunks.arrivedCost -= total
		_ = s.Send(&musterv1.Frame{Body: &musterv1.Frame_Credit{Credit: &musterv1.Credit{Bytes: uint32(total)}}}, now)
	}
}
