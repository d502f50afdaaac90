package link

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A worker takes a Report and sends a Delta for each player and tick. This file
// does that without reflection or garbage, and leaves anything unusual to package proto.

// The tags of fields, as they are encoded.
const (
	varintTag  = uint64(protowire.VarintType)
	bytesTag   = uint64(protowire.BytesType)
	fixed32Tag = uint64(protowire.Fixed32Type)

	frameDelta  = 11<<3 | bytesTag
	frameKey    = 12<<3 | varintTag
	frameSerial = 13<<3 | varintTag
	frameReport = 16<<3 | bytesTag
)

// isPlainDelta is true of a frame that holds only what appendDelta writes.
func isPlainDelta(f *musterv1.Frame) bool {
	d := f.GetDelta()
	return d != nil && len(d.GetEvents()) == 0 && f.GetSeq()|f.GetAck()|f.GetSerial()|uint64(f.GetKey()) == 0 &&
		len(f.ProtoReflect().GetUnknown())+len(d.ProtoReflect().GetUnknown()) == 0
}

// appendDelta appends the frame of a delta that has no events.
func appendDelta(dst []byte, d *musterv1.Delta) []byte {
	var room [32]byte
	head := room[:0]
	for i, v := range [...]uint32{d.GetTick(), d.GetSerial(), d.GetReliable(), d.GetInput()} {
		if v != 0 {
			head = binary.AppendUvarint(append(head, byte(i+1)<<3), uint64(v))
		}
	}
	if len(d.GetChanges()) > 0 {
		head = binary.AppendUvarint(append(head, byte(5<<3|bytesTag)), uint64(len(d.GetChanges())))
	}
	dst = binary.AppendUvarint(append(dst, byte(frameDelta)), uint64(len(head)+len(d.GetChanges())))
	return append(append(dst, head...), d.GetChanges()...)
}

// fields reads a message in the order of its field numbers. A field that is not next reads as zero.
type fields []byte

func (f *fields) next(tag uint64) ([]byte, bool) {
	if got, n := protowire.ConsumeVarint(*f); n > 0 && got == tag {
		return (*f)[n:], true
	}
	return nil, false
}

func (f *fields) varint(tag uint64) uint64 {
	rest, _ := f.next(tag)
	v, n := protowire.ConsumeVarint(rest)
	if n > 0 {
		*f = rest[n:]
	}
	return v
}

func (f *fields) fixed32(tag uint64) uint32 {
	rest, _ := f.next(tag)
	v, n := protowire.ConsumeFixed32(rest)
	if n > 0 {
		*f = rest[n:]
	}
	return v
}

func (f *fields) bytes(tag uint64) ([]byte, bool) {
	rest, _ := f.next(tag)
	v, n := protowire.ConsumeBytes(rest)
	if n > 0 {
		*f = rest[n:]
	}
	return v, n > 0
}

// Skim is Accept for the usual frame of a report. It returns the Report, still
// encoded, or false for a frame that is stale or anything else.
func (s *State) Skim(plain []byte) ([]byte, bool) {
	f := fields(plain)
	key, serial := f.varint(frameKey), f.varint(frameSerial)
	report, ok := f.bytes(frameReport)
	return report, ok && len(f) == 0 && key >= 1 && key <= MaxKey && s.newest.raise(int(key), serial)
}

// Reports holds encoded Reports that wait to be taken. The oldest gives way.
type Reports struct {
	stream []byte
	count  int
}

// Add keeps a copy of report.
func (q *Reports) Add(report []byte) {
	if q.count >= MaxQueuedUnreliable {
		q.stream, q.count = q.stream[HeaderSize+binary.BigEndian.Uint32(q.stream):], q.count-1
	}
	q.stream, q.count = append(binary.BigEndian.AppendUint32(q.stream, uint32(len(report))), report...), q.count+1
}

// Take empties the queue onto the end of a stream for Frames.
func (q *Reports) Take(stream []byte) []byte {
	stream = append(stream, q.stream...)
	q.stream, q.count = q.stream[:0], 0
	return stream
}

// ReportDecoder decodes one Report after another into the same memory.
type ReportDecoder struct {
	report musterv1.Report
	calls  []*musterv1.Call
}

// Decode returns nil if data is no Report. The result shares memory with data, and
// is valid until the next call.
func (d *ReportDecoder) Decode(data []byte) *musterv1.Report {
	if d.decodeUsual(data) {
		return &d.report
	}
	r := new(musterv1.Report)
	if (proto.UnmarshalOptions{RecursionLimit: frameDepth}).Unmarshal(data, r) != nil {
		return nil
	}
	return r
}

func (d *ReportDecoder) decodeUsual(f fields) bool {
	number := func(f *fields, field uint64) uint32 { return uint32(f.varint(field<<3|varintTag) & math.MaxUint32) }
	r := &d.report
	r.Delta, r.Earlier, r.Reliable = number(&f, 1), f.fixed32(2<<3|fixed32Tag), number(&f, 3)
	count := 0
	for ; len(f) > 0; count++ {
		if count == len(d.calls) {
			d.calls = append(d.calls, &musterv1.Call{Message: new(anypb.Any)})
		}
		data, _ := f.bytes(4<<3 | bytesTag)
		c, call := d.calls[count], fields(data)
		c.Input, c.Entity = number(&call, 1), number(&call, 2)
		data, found := call.bytes(3<<3 | bytesTag)
		c.SeenTick = number(&call, 4)
		packed := fields(data)
		url, _ := packed.bytes(1<<3 | bytesTag)
		c.Message.Value, _ = packed.bytes(2<<3 | bytesTag)
		if !found || len(call) > 0 || len(packed) > 0 {
			return false
		}
		if string(url) != c.Message.GetTypeUrl() {
			if !utf8.Valid(url) {
				return false
			}
			c.Message.TypeUrl = string(url)
		}
	}
	r.Calls = d.calls[:count]
	return true
}
