package link

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Codec is an encoding of frames. Its value is its WebSocket subprotocol.
type Codec string

const (
	// Proto is binary protobuf, the only codec on TCP.
	Proto Codec = "muster.v1.proto"
	// JSON is protobuf's JSON form.
	JSON Codec = "muster.v1.json"
)

// frameDepth leaves room for the messages and lists that wrap a payload.
const frameDepth = MaxDepth + 8

// stamp holds the fields of a frame that the link fills in.
type stamp struct{ seq, ack, key, serial uint64 }

// encode appends f with s added. It leaves f alone, since many links may share it.
func (c Codec) encode(dst []byte, f *musterv1.Frame, s stamp) ([]byte, error) {
	if c == JSON {
		stamped := &musterv1.Frame{Seq: s.seq, Ack: s.ack, Key: uint32(s.key), Serial: s.serial}
		f.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
			stamped.ProtoReflect().Set(field, v)
			return true
		})
		return protojson.MarshalOptions{}.MarshalAppend(dst, stamped)
	}
	// Encodings that follow one another merge.
	for _, field := range [...][2]uint64{{1, s.seq}, {2, s.ack}, {12, s.key}, {13, s.serial}} {
		if field[1] != 0 {
			dst = protowire.AppendTag(dst, protowire.Number(field[0]), protowire.VarintType)
			dst = protowire.AppendVarint(dst, field[1])
		}
	}
	if isPlainDelta(f) {
		return appendDelta(dst, f.GetDelta()), nil
	}
	return proto.MarshalOptions{}.MarshalAppend(dst, f)
}

// Decode reads one frame, ignoring unknown fields. The frame keeps none of data.
//
// It returns both a frame and an error for a sound request whose JSON message
// is of an unknown type or does not fit its type. That costs the request and
// not the link, as on Proto, where Unpack finds the same faults later.
func (c Codec) Decode(data []byte) (*musterv1.Frame, *musterv1.Error) {
	f := new(musterv1.Frame)
	if c == Proto {
		if err := (proto.UnmarshalOptions{RecursionLimit: frameDepth}).Unmarshal(data, f); err != nil {
			return nil, badFrame("a frame is not protobuf: %.200v", err)
		}
		return f, nil
	}
	options := protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: frameDepth}
	err := options.Unmarshal(data, f)
	if err == nil {
		return f, nil
	}
	options.Resolver = opaqueTypes{}
	if options.Unmarshal(data, f) != nil || f.GetRequest() == nil {
		return nil, badFrame("a frame is not the JSON form of muster.v1.Frame: %.200v", err)
	}
	packed := f.GetRequest().GetMessage()
	if _, unknown := typeOf(packed); unknown != nil {
		return f, unknown
	}
	return f, misfit(packed, err)
}

// opaqueTypes resolves every name to a message without fields, so that the
// frame around a payload can be read whatever the payload holds.
type opaqueTypes struct{ *protoregistry.Types }

func (opaqueTypes) FindMessageByURL(string) (protoreflect.MessageType, error) {
	return (*musterv1.ListZones)(nil).ProtoReflect().Type(), nil
}

// Unpack decodes a payload. It fails with CODE_UNKNOWN_MESSAGE for a type that
// this program lacks, and with CODE_INVALID for one that is missing, malformed
// or nested past MaxDepth.
func Unpack(packed *anypb.Any) (proto.Message, *musterv1.Error) {
	typ, unknown := typeOf(packed)
	if unknown != nil {
		return nil, unknown
	}
	m := typ.New().Interface()
	if err := (proto.UnmarshalOptions{RecursionLimit: MaxDepth}).Unmarshal(packed.GetValue(), m); err != nil {
		return nil, misfit(packed, err)
	}
	return m, nil
}

func typeOf(packed *anypb.Any) (protoreflect.MessageType, *musterv1.Error) {
	if packed.GetTypeUrl() == "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "the message or its type is missing")
	}
	typ, err := protoregistry.GlobalTypes.FindMessageByURL(packed.GetTypeUrl())
	if err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE,
			"there is no message type %.100q; check its name, and that client and server are the same game", packed.GetTypeUrl())
	}
	return typ, nil
}

func misfit(packed *anypb.Any, err error) *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, "not a valid %s: %.200v", packed.MessageName(), err)
}
