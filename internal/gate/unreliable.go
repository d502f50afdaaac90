package gate

import (
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// SendUnreliable sends f under a key from 1 to link.MaxKey, in a datagram if those get
// through and else on the socket. It fails only for a bad key, or a frame past
// link.MaxUnreliable. It keeps none of f.
func (l *Link) SendUnreliable(key int, f *musterv1.Frame) *musterv1.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sendUnreliableLocked(key, f)
}

func (l *Link) sendUnreliableLocked(key int, f *musterv1.Frame) *musterv1.Error {
	switch now := l.gate.now(); {
	case l.phase == closed:
		return nil
	case l.path().Up(now):
		return l.sealLocked(key, f)
	case l.gate.impairment.loses():
		return nil
	default:
		defer l.flushLocked()
		return l.state.Ride(key, f, now)
	}
}

// TakeReports appends the encoded reports that have come since the last call, oldest
// first, as a stream for link.Frames. They have not been checked.
func (l *Link) TakeReports(stream []byte) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reports.Take(stream)
}

// keepLocked queues an unreliable chunk or a report. A server has no use for other unreliable frames.
func (l *Link) keepLocked(f *musterv1.Frame) {
	if c := f.GetChunk(); c != nil {
		l.unreliableChunks = link.Enqueue(l.unreliableChunks, c)
	} else if report, err := proto.Marshal(f.GetReport()); err == nil && f.GetReport() != nil {
		l.reports.Add(report)
	}
}

// SendChunk sends a copy of data on a custom channel. A reliable chunk fails with
// CODE_RATE_LIMITED while link.MaxQueuedChunks wait for the client.
func (l *Link) SendChunk(channel int, data []byte, reliable bool) *musterv1.Error {
	chunk, err := link.NewChunk(channel, data, reliable)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch now := l.gate.now(); {
	case err != nil, l.phase == closed:
		return err
	case reliable:
		defer l.flushLocked()
		return l.state.SendChunk(chunk, now)
	case l.state.AllowChunk(now):
		return l.sendUnreliableLocked(link.ChannelKey(channel), link.ChunkFrame(chunk))
	}
	return nil
}

// TakeChunks appends the chunks that have come since the last call, the reliable ones
// first. The client may then send more of those.
func (l *Link) TakeChunks(dst []*musterv1.Chunk) []*musterv1.Chunk {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.chunks) > 0 {
		l.state.Consumed(l.chunks, l.gate.now())
		l.flushLocked()
	}
	dst = append(append(dst, l.chunks...), l.unreliableChunks...)
	l.chunks, l.unreliableChunks = nil, nil
	return dst
}
