package link

import (
	"encoding/binary"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// State is one end of a link: frames go in, and a stream for the socket comes out.
// It is plain data, and not safe for concurrent use.
type State struct {
	codec  Codec
	server bool

	sent, acked, received uint64
	unacked               []byte // the stream of the frames after acked
	// Beats since the peer last sent a frame, and since it last acknowledged a waiting one.
	silent, stalled int

	serial  uint64 // of the last unreliable frame sent
	newest  serials
	chunks  chunks
	socket  socketState
	traffic Stats
}

// NewServer returns the server's end of a new link. It has no socket yet.
func NewServer(c Codec) State { return State{codec: c, server: true} }

// NewClient returns the client's end of a new link. It has no socket yet.
func NewClient(c Codec) State { return State{codec: c} }

// Reliable reports whether f is numbered, or will be if it is given to Send.
func Reliable(f *musterv1.Frame) bool {
	switch f.GetBody().(type) {
	case *musterv1.Frame_Request, *musterv1.Frame_Response, *musterv1.Frame_Event, *musterv1.Frame_Delta,
		*musterv1.Frame_Chunk, *musterv1.Frame_Credit:
		return f.GetKey() == 0
	}
	return false
}

// Codec is the encoding of all that the link keeps, so each of its sockets must use it.
func (s *State) Codec() Codec { return s.codec }

// Received is the highest seq that has arrived, for the ack of a Hello or a Welcome.
func (s *State) Received() uint64 { return s.received }

// Backlog is how many bytes wait for the socket or for an acknowledgement.
func (s *State) Backlog() int { return max(len(s.unacked), len(s.socket.out)) }

func (s *State) limit() int {
	if s.server {
		return MaxServerFrame
	}
	return MaxClientFrame
}

// Send adds f to the output, and only reads it. A reliable frame is numbered and
// kept; any other is dropped if there is no socket. A frame that fails uses no number.
func (s *State) Send(f *musterv1.Frame, now time.Duration) *musterv1.Error {
	if !Reliable(f) {
		return s.write(f, stamp{ack: s.received})
	}
	start := len(s.unacked)
	var err *musterv1.Error
	if s.unacked, err = appendStamped(s.unacked, s.codec, f, stamp{seq: s.sent + 1, ack: s.received}, s.limit()); err != nil {
		return err
	}
	s.sent++
	s.put(s.unacked[start:])
	s.probeIfDue(now)
	return nil
}

// Read counts a frame of size bytes from the socket. It reports whether the frame
// is news, which a stale unreliable one is not. After an error the link must close.
func (s *State) Read(f *musterv1.Frame, size int, now time.Duration) (news bool, err *musterv1.Error) {
	s.traffic.countIn(HeaderSize + size)
	var want uint64
	if Reliable(f) {
		want = s.received + 1
	}
	if f.GetSeq() != want {
		return false, badFrame("a frame has seq %d where %d was due", f.GetSeq(), want)
	}
	if err := s.acknowledge(f.GetAck()); err != nil {
		return false, err
	}
	s.received, s.silent = max(s.received, want), 0
	switch {
	case f.GetKey() != 0:
		return s.fresh(f, size)
	case f.GetChunk() != nil:
		err = s.chunks.arrive(f.GetChunk())
	case f.GetCredit() != nil:
		err = s.credit(f.GetCredit(), now)
	case s.Answers(f):
		s.confirm(now)
	}
	return err == nil, err
}

// acknowledge ignores an ack that is behind: a frame that is sent again keeps its old one.
func (s *State) acknowledge(ack uint64) *musterv1.Error {
	if ack > s.sent {
		return badFrame("a frame has ack %d where at most %d was possible", ack, s.sent)
	}
	for ; s.acked < ack; s.acked++ {
		s.unacked, s.stalled = s.unacked[HeaderSize+binary.BigEndian.Uint32(s.unacked):], 0
	}
	if len(s.unacked) == 0 {
		s.unacked = nil // an idle link keeps no buffer
	}
	return nil
}

// CheckAck returns an error unless a peer that has received up to ack can carry on.
func (s *State) CheckAck(ack uint64) *musterv1.Error {
	if ack < s.acked || ack > s.sent {
		return musterv1.Errorf(musterv1.Code_CODE_RESUME_FAILED, "the link cannot go on after frame %d; only %d to %d are possible", ack, s.acked, s.sent)
	}
	return nil
}

// Connect starts the output of a new socket: first, unless it is nil, and then the
// reliable frames after ack, which must have passed CheckAck.
func (s *State) Connect(first *musterv1.Frame, ack uint64) {
	_ = s.acknowledge(ack)
	if s.traffic.Suspended {
		s.traffic.Suspended = false
		s.traffic.Resumes++
	}
	s.silent, s.stalled = 0, 0
	s.socket = socketState{open: true, held: s.socket.held}
	if first != nil {
		_ = s.write(first, stamp{ack: s.received})
	}
	for rest := s.unacked; len(rest) > 0; {
		end := HeaderSize + binary.BigEndian.Uint32(rest)
		s.put(rest[:end])
		rest = rest[end:]
	}
	s.release()
}

// Disconnect forgets the socket and the output that it has not taken.
func (s *State) Disconnect() {
	s.socket, s.traffic.Suspended = socketState{held: s.socket.held}, true
}

// Beat tells the state that a heartbeat has passed on a socket. It reports whether
// the peer was quiet for all of it. CODE_TIMED_OUT means that the socket is dead,
// and CODE_TOO_SLOW that the link must close.
//
// Counting beats instead of reading a clock means that a process which was
// suspended does not blame its peers on waking.
func (s *State) Beat() (quiet bool, err *musterv1.Error) {
	s.silent++
	if s.acked < s.sent {
		s.stalled++
	}
	switch {
	case s.silent > PatientBeats:
		return true, musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "nothing arrived for %d heartbeats", PatientBeats)
	case s.stalled > PatientBeats+1:
		// One beat later than silence, so that a dead socket is never taken for a slow peer.
		return false, musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "frame %d was not acknowledged for %d heartbeats", s.acked+1, PatientBeats+1)
	}
	return s.silent > 1, nil
}

// Unacked counts the reliable frames that the peer has yet to acknowledge.
func (s *State) Unacked() int { return int(s.sent - s.acked) }

// Abandon frees what was kept for resending. A peer that missed any of it then fails CheckAck.
func (s *State) Abandon() {
	s.acked, s.unacked, s.socket.held, s.chunks.waiting = s.sent, nil, nil, nil
}
