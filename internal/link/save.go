package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Saved is the server's end of a link, for another server to go on with.
type Saved struct {
	Codec                         Codec
	Sent, Acked, Received, Serial uint64
	Unacked                       []byte
	// Newest holds the highest serial received under each key, from key 1.
	Newest                []uint64
	Chunks                []*musterv1.Chunk
	SentCost, ArrivedCost int
}

// Save returns a copy of all but the socket and the statistics.
func (s *State) Save() Saved {
	return Saved{
		Codec: s.codec, Sent: s.sent, Acked: s.acked, Received: s.received, Serial: s.serial, Unacked: bytes.Clone(s.unacked),
		Newest: append([]uint64{s.newest.first}, s.newest.rest...),
		Chunks: slices.Clone(s.chunks.waiting), SentCost: s.chunks.sentCost, ArrivedCost: s.chunks.arrivedCost,
	}
}

// Load returns the saved end, which waits for a socket. It keeps parts of saved.
func Load(saved Saved) (State, error) {
	rest, frames := saved.Unacked, uint64(0)
	for len(rest) >= HeaderSize && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-HeaderSize) {
		rest, frames = rest[HeaderSize+binary.BigEndian.Uint32(rest):], frames+1
	}
	if len(rest) > 0 || saved.Acked+frames != saved.Sent || len(saved.Newest) == 0 || saved.Codec != Proto && saved.Codec != JSON {
		return State{}, errors.New("a saved link is malformed, or of an unknown codec")
	}
	s := NewServer(saved.Codec)
	s.sent, s.acked, s.received, s.serial, s.unacked = saved.Sent, saved.Acked, saved.Received, saved.Serial, saved.Unacked
	s.newest = serials{saved.Newest[0], saved.Newest[1:]}
	s.chunks = chunks{waiting: saved.Chunks, sentCost: saved.SentCost, arrivedCost: saved.ArrivedCost}
	for _, c := range saved.Chunks {
		s.chunks.waitingCost += cost(c)
	}
	s.Disconnect()
	return s, nil
}
