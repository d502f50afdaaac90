package link

import (
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// ProbeBytes is how much is written between probes.
	ProbeBytes = 8 << 10
	// socketWindow is how much may be in flight before the socket counts as backed up.
	socketWindow = 64 << 10
)

// socketState is what belongs to the present socket.
//
// What the kernel and the network hold cannot be seen from here, so the sender
// probes: it sends a Ping, and the Pong shows that all before it has been read.
// That also fetches the peer's ack, and times the round trip.
type socketState struct {
	open               bool
	out                []byte // frames that the socket has yet to take
	written, confirmed uint64
	probe              uint64 // written, as the unanswered probe left; also its token
	probed             time.Duration
	held               []heldFrame // by age; one per key
}

// heldFrame is an encoded unreliable frame that waits for the socket to clear.
type heldFrame struct {
	key    uint64
	stream []byte
}

func (k *socketState) inFlight() uint64 { return k.written - k.confirmed }

// HasOutput reports whether TakeOutput would return anything.
func (s *State) HasOutput() bool { return len(s.socket.out) > 0 }

// TakeOutput returns the stream to write to the socket.
func (s *State) TakeOutput() (stream []byte) {
	stream, s.socket.out = s.socket.out, nil
	return stream
}

// put adds one encoded frame to the output.
func (s *State) put(frame []byte) {
	if s.socket.open {
		s.socket.out = append(s.socket.out, frame...)
		s.wrote(len(frame))
	}
}

func (s *State) write(f *musterv1.Frame, st stamp) (err *musterv1.Error) {
	if !s.socket.open {
		return nil
	}
	start := len(s.socket.out)
	if s.socket.out, err = appendStamped(s.socket.out, s.codec, f, st, s.limit()); err == nil {
		s.wrote(len(s.socket.out) - start)
	}
	return err
}

func (s *State) wrote(size int) {
	s.socket.written += uint64(size)
	s.traffic.countOut(size)
}

// Probe sends a Ping that times the round trip, unless one is unanswered or the
// last left less than pause ago.
func (s *State) Probe(now, pause time.Duration) {
	k := &s.socket
	if !k.open || k.probe != 0 || k.confirmed != 0 && now-k.probed < pause {
		return
	}
	k.written++ // so that no token is zero
	k.probe, k.probed = k.written, now
	_ = s.write(PingFrame(k.probe), stamp{ack: s.received})
}

func (s *State) probeIfDue(now time.Duration) {
	if s.socket.inFlight() >= ProbeBytes {
		s.Probe(now, 0)
	}
}

// Answers reports whether f is the Pong that the link's own Ping awaits.
func (s *State) Answers(f *musterv1.Frame) bool {
	return s.socket.probe != 0 && f.GetPong().GetToken() == s.socket.probe
}

func (s *State) confirm(now time.Duration) {
	s.traffic.timeRoundTrip(now - s.socket.probed)
	s.socket.confirmed, s.socket.probe = s.socket.probe, 0
	s.release()
	s.probeIfDue(now)
}

// PingFrame returns a Ping.
func PingFrame(token uint64) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{Token: token}}}
}

// PongFrame wraps a Pong.
func PongFrame(pong *musterv1.Pong) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Pong{Pong: pong}}
}

// CloseFrame wraps the reason for a close.
func CloseFrame(reason *musterv1.Error) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Close{Close: reason}}
}
