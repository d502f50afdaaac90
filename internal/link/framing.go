package link

import (
	"encoding/binary"
	"iter"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// HeaderSize is the size of the big-endian length before each frame of a stream.
const HeaderSize = 4

// Append encodes f behind its length and appends both to stream. On an error,
// stream is returned as it was.
func Append(stream []byte, c Codec, f *musterv1.Frame, limit int) ([]byte, *musterv1.Error) {
	return appendStamped(stream, c, f, stamp{}, limit)
}

func appendStamped(stream []byte, c Codec, f *musterv1.Frame, s stamp, limit int) ([]byte, *musterv1.Error) {
	longer, err := c.encode(append(stream, make([]byte, HeaderSize)...), f, s)
	if err != nil {
		return stream, unencodable(err)
	}
	size := len(longer) - len(stream) - HeaderSize
	if size > limit {
		return stream, TooLarge(limit)
	}
	binary.BigEndian.PutUint32(longer[len(stream):], uint32(size))
	return longer, nil
}

// Frames yields the frames of a stream that Append made, without their lengths.
func Frames(stream []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := stream; len(rest) > 0; {
			end := HeaderSize + int(binary.BigEndian.Uint32(rest))
			if !yield(rest[HeaderSize:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Size returns the length that a peer's header announces, if it is within limit.
func Size(header [HeaderSize]byte, limit int) (int, *musterv1.Error) {
	size := binary.BigEndian.Uint32(header[:])
	if int64(size) <= int64(limit) {
		return int(size), nil
	}
	for _, b := range header {
		if b < ' ' || b > '~' {
			return 0, TooLarge(limit)
		}
	}
	return 0, badFrame("got the text %q instead of a frame; a door's TCP port takes frames, and its HTTP port takes browsers and WebSockets", header[:])
}

// TooLarge is the error for a frame past limit.
func TooLarge(limit int) *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a frame may hold at most %d bytes", limit)
}

func badFrame(format string, args ...any) *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, format, args...)
}

func unencodable(err error) *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, "a frame cannot be encoded: %v", err)
}
