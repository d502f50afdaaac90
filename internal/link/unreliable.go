package link

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// ChannelKey is the key of a channel's unreliable chunks.
func ChannelKey(channel int) int { return MaxKey + 1 + channel }

// checkKey holds the game's frames to its keys, and each chunk to its channel's.
func checkKey(key int, f *musterv1.Frame) *musterv1.Error {
	if c := f.GetChunk(); c != nil {
		if c.GetChannel() > MaxChannel || !c.GetUnreliable() || key != ChannelKey(int(c.GetChannel())) {
			return musterv1.Errorf(musterv1.Code_CODE_INVALID, "an unreliable chunk says so, and its key is %d plus its channel", ChannelKey(0))
		}
	} else if key < 1 || key > MaxKey {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the key of an unreliable frame is 1 to %d", MaxKey)
	}
	return nil
}

// Ride sends f unreliably on the socket. While that is backed up or gone, only the
// newest frame of each key waits, and chunks are dropped.
func (s *State) Ride(key int, f *musterv1.Frame, now time.Duration) *musterv1.Error {
	if err := checkKey(key, f); err != nil {
		return err
	}
	if proto.Size(f) > MaxUnreliable {
		return unreliableTooLarge()
	}
	s.serial++
	st, k := stamp{key: uint64(key), serial: s.serial}, &s.socket
	defer s.probeIfDue(now)
	switch {
	case key > MaxKey && k.inFlight() > socketWindow*3/4: // the rest is the game's
		return nil
	case k.open && k.inFlight() < socketWindow:
		return s.write(f, st)
	case key > MaxKey:
		return nil
	}
	stream, err := appendStamped(nil, s.codec, f, st, s.limit())
	if err == nil {
		k.held = slices.DeleteFunc(k.held, func(h heldFrame) bool { return h.key == st.key })
		k.held = append(k.held, heldFrame{st.key, stream})
	}
	return err
}

func (s *State) release() {
	if k := &s.socket; k.inFlight() < socketWindow {
		for _, h := range k.held {
			s.put(h.stream)
		}
		k.held = nil
	}
}

// fresh reports whether an unreliable frame is the newest of its key, and notes it if so.
func (s *State) fresh(f *musterv1.Frame, size int) (bool, *musterv1.Error) {
	switch f.GetBody().(type) {
	case *musterv1.Frame_Request, *musterv1.Frame_Response, *musterv1.Frame_Event, *musterv1.Frame_Delta,
		*musterv1.Frame_Chunk, *musterv1.Frame_Report, nil:
	default:
		return false, badFrame("a frame of this kind cannot have a key")
	}
	key := int(min(f.GetKey(), 1<<16))
	if err := checkKey(key, f); err != nil {
		return false, badFrame("%s", err.GetMessage())
	}
	// A mode that relayed a larger one would end its battle as a fault.
	if len(f.GetChunk().GetData()) > MaxUnreliableChunk {
		return false, musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "an unreliable chunk may hold at most %d bytes", MaxUnreliableChunk)
	}
	// Only a frame that is too large as it came needs measuring as protobuf.
	if size > MaxDatagram && proto.Size(f) > MaxDatagram {
		return false, unreliableTooLarge()
	}
	return s.newest.raise(key, f.GetSerial()), nil
}

// serials holds, by key, the highest serial received. Most links use only key 1.
type serials struct {
	first uint64
	rest  []uint64 // from key 2
}

// raise reports whether serial is the highest yet.
func (s *serials) raise(key int, serial uint64) bool {
	highest := &s.first
	if key > 1 {
		s.rest = append(s.rest, make([]uint64, max(0, key-1-len(s.rest)))...)
		highest = &s.rest[key-2]
	}
	higher := serial > *highest
	*highest = max(*highest, serial)
	return higher
}

func unreliableTooLarge() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "an unreliable frame may hold at most %d bytes; send it reliably", MaxUnreliable)
}

// Enqueue appends an unreliable arrival to a queue in which the oldest gives way.
func Enqueue[T any](queue []T, v T) []T {
	if len(queue) >= MaxQueuedUnreliable {
		queue = slices.Delete(queue, 0, 1)
	}
	return append(queue, v)
}
