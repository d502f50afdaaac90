package link

import musterv1 "github.com/muster/muster/proto/muster/v1"

// State is one end's count of a link's frames and of its peer's silence.
// The zero value is a new link. It is not safe for concurrent use.
type State struct {
	sent, acked, received uint64
	// Beats since the peer last sent a frame, and since it last acknowledged a waiting one.
	silent, stalled int
}

// Reliable reports whether f is of a kind that is numbered.
func Reliable(f *musterv1.Frame) bool {
	switch f.GetBody().(type) {
	case *musterv1.Frame_Request, *musterv1.Frame_Response, *musterv1.Frame_Event, *musterv1.Frame_Delta:
		return true
	}
	return false
}

// Sent is how many reliable frames this end has written.
func (s *State) Sent() uint64 { return s.sent }

// Write numbers f's body and appends it to stream, as Append does. It only reads
// f. A frame that fails uses no number.
func (s *State) Write(stream []byte, c Codec, f *musterv1.Frame, limit int) ([]byte, *musterv1.Error) {
	numbered := musterv1.Frame{Ack: s.received, Body: f.GetBody()}
	if Reliable(f) {
		numbered.Seq = s.sent + 1
	}
	stream, err := Append(stream, c, &numbered, limit)
	if err == nil {
		s.sent = max(s.sent, numbered.GetSeq())
	}
	return stream, err
}

// Read counts a frame from the peer. After an error the link must close.
func (s *State) Read(f *musterv1.Frame) *musterv1.Error {
	var want uint64
	if Reliable(f) {
		want = s.received + 1
	}
	if f.GetSeq() != want {
		return badFrame("a frame has seq %d where %d was due", f.GetSeq(), want)
	}
	if f.GetAck() < s.acked || f.GetAck() > s.sent {
		return badFrame("a frame has ack %d where %d to %d was possible", f.GetAck(), s.acked, s.sent)
	}
	if f.GetAck() > s.acked {
		s.acked, s.stalled = f.GetAck(), 0
	}
	s.received, s.silent = max(s.received, want), 0
	return nil
}

// Beat tells the state that a heartbeat has passed. It reports whether the peer
// was quiet for all of it, and so should be pinged. After an error the link must close.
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
	case s.stalled > PatientBeats:
		return false, musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "frame %d was not acknowledged for %d heartbeats", s.acked+1, PatientBeats)
	}
	return s.silent > 1, nil
}
