package link

import (
	"crypto/cipher"
	"encoding/binary"
	"math/bits"

	"golang.org/x/crypto/chacha20poly1305"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A datagram is the link's id and a counter, each of 8 big-endian bytes, then one
// sealed frame. All 16 bytes are authenticated, and the last 12 are the nonce.
const (
	datagramHeader   = 16
	nonceStart       = datagramHeader - chacha20poly1305.NonceSize
	datagramOverhead = datagramHeader + chacha20poly1305.Overhead
)

// KeySize is the length of each of a link's two keys.
const KeySize = chacha20poly1305.KeySize

// DatagramID returns the id that a datagram begins with, or false if it cannot be one.
func DatagramID(datagram []byte) (uint64, bool) {
	if len(datagram) < datagramOverhead || len(datagram) > MaxDatagram {
		return 0, false
	}
	return binary.BigEndian.Uint64(datagram), true
}

// sealer is the cryptography of one end.
type sealer struct {
	id      uint64
	out, in cipher.AEAD
	counter uint64
	window  replayWindow
}

func newSealer(keys *musterv1.DatagramKeys, server bool) (s sealer, err error) {
	out, in := keys.GetClientKey(), keys.GetServerKey()
	if server {
		out, in = in, out
	}
	s.id = keys.GetId()
	if s.out, err = chacha20poly1305.New(out); err == nil {
		s.in, err = chacha20poly1305.New(in)
	}
	return s, err
}

// encode returns a datagram that is yet to be sealed, in buffer's memory.
func (*sealer) encode(buffer []byte, f *musterv1.Frame, st stamp) ([]byte, error) {
	return Proto.encode(append(buffer[:0], make([]byte, datagramHeader)...), f, st)
}

func (s *sealer) seal(plain []byte) []byte {
	s.counter++
	binary.BigEndian.PutUint64(plain, s.id)
	binary.BigEndian.PutUint64(plain[8:], s.counter)
	header := plain[:datagramHeader]
	return s.out.Seal(header, header[nonceStart:], plain[datagramHeader:], header)
}

// open decrypts a datagram in place. It returns false for a forged or repeated one.
func (s *sealer) open(datagram []byte) ([]byte, bool) {
	if id, ok := DatagramID(datagram); !ok || id != s.id {
		return nil, false
	}
	header, sealed := datagram[:datagramHeader], datagram[datagramHeader:]
	counter := binary.BigEndian.Uint64(header[8:])
	if !s.window.allows(counter) {
		return nil, false
	}
	plain, err := s.in.Open(sealed[:0], header[nonceStart:], sealed, header)
	if err != nil {
		return nil, false
	}
	s.window.mark(counter)
	return plain, true
}

// replayWindow remembers which of the last 64 counters have arrived. That is also
// the measure of loss.
type replayWindow struct {
	highest uint64
	seen    uint64 // bit n stands for highest-n
}

func (w *replayWindow) allows(counter uint64) bool {
	age := w.highest - counter
	return counter > w.highest || counter != 0 && age < 64 && w.seen>>age&1 == 0
}

func (w *replayWindow) mark(counter uint64) {
	if counter > w.highest {
		w.seen <<= counter - w.highest
		w.highest = counter
	}
	w.seen |= 1 << (w.highest - counter)
}

func (w *replayWindow) loss() float64 {
	if w.highest == 0 {
		return 0
	}
	return 1 - float64(bits.OnesCount64(w.seen))/float64(min(w.highest, 64))
}
