package link_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var codecs = []link.Codec{link.Proto, link.JSON}

func pack(t testing.TB, m proto.Message) *anypb.Any {
	t.Helper()
	packed, err := musterv1.Pack(m)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func request(t testing.TB, seq uint64, m proto.Message) *musterv1.Frame {
	return &musterv1.Frame{Seq: seq, Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: 7, Message: pack(t, m)}}}
}

func ping(seq, ack uint64) *musterv1.Frame {
	return &musterv1.Frame{Seq: seq, Ack: ack, Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{}}}
}

func wantCode(t *testing.T, err *musterv1.Error, code musterv1.Code) {
	t.Helper()
	if err.GetCode() != code {
		t.Errorf("got %v, want %v", err, code)
	}
}

func connected(s link.State) *link.State {
	s.Connect(nil, 0)
	return &s
}

func read(s *link.State, f *musterv1.Frame) *musterv1.Error {
	_, err := s.Read(f, proto.Size(f), 0)
	return err
}

const fine = musterv1.Code_CODE_UNSPECIFIED

func TestAHelloIsItsLengthAndThenProtobuf(t *testing.T) {
	hello := &musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: 1}}}
	got, _ := link.Append(nil, link.Proto, hello, link.MaxHello)
	if want := []byte{0, 0, 0, 4, 0x1a, 2, 8, 1}; !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
}

func TestOnlyReliableFramesThatFitAreNumbered(t *testing.T) {
	for _, codec := range codecs {
		s := connected(link.NewClient(codec))
		write := func(f *musterv1.Frame) *musterv1.Error { return s.Send(f, 0) }
		shared := request(t, 0, &musterv1.JoinQueue{Mode: "duel"})
		wantCode(t, write(shared), fine)
		wantCode(t, read(s, request(t, 1, &musterv1.GetProfile{})), fine)
		wantCode(t, write(ping(0, 0)), fine)
		wantCode(t, write(request(t, 0, &musterv1.JoinQueue{Mode: strings.Repeat("x", link.MaxClientFrame)})), musterv1.Code_CODE_TOO_LARGE)
		wantCode(t, write(shared), fine)

		var got [][2]uint64
		for data := range link.Frames(s.TakeOutput()) {
			f, err := codec.Decode(data)
			wantCode(t, err, fine)
			got = append(got, [2]uint64{f.GetSeq(), f.GetAck()})
		}
		if want := [][2]uint64{{1, 0}, {0, 1}, {2, 1}}; !slices.Equal(got, want) {
			t.Errorf("%s: seq and ack are %v, want %v", codec, got, want)
		}
		if shared.GetSeq() != 0 {
			t.Error("Send changed its frame")
		}
	}
}

func TestFramesOutOfSequenceAreRefused(t *testing.T) {
	m := &musterv1.GetProfile{}
	for name, frames := range map[string][]*musterv1.Frame{
		"gap":                 {request(t, 1, m), request(t, 3, m)},
		"repeat":              {request(t, 1, m), request(t, 1, m)},
		"unnumbered request":  {request(t, 0, m)},
		"numbered ping":       {ping(1, 0)},
		"ack of nothing sent": {ping(0, 1), ping(0, 2)},
		"credit for nothing":  {{Seq: 1, Body: &musterv1.Frame_Credit{Credit: &musterv1.Credit{Bytes: link.MinChunkCost}}}},
		"numbered and keyed":  {{Seq: 1, Key: 1, Serial: 1}},
		"keyed ping":          {{Key: 1, Serial: 1, Body: ping(0, 0).GetBody()}},
		"key of a channel":    {{Key: link.MaxKey + 1, Serial: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := connected(link.NewClient(link.Proto))
			_ = s.Send(request(t, 0, m), 0)
			for _, f := range frames[:len(frames)-1] {
				wantCode(t, read(s, f), fine)
			}
			wantCode(t, read(s, frames[len(frames)-1]), musterv1.Code_CODE_BAD_FRAME)
		})
	}
}

func TestASilentPeerIsPingedAndThenTimesOut(t *testing.T) {
	s := connected(link.NewClient(link.Proto))
	for range 2 {
		wantCode(t, read(s, ping(0, 0)), fine)
		for beat := range link.PatientBeats {
			if quiet, err := s.Beat(); err != nil || quiet != (beat > 0) {
				t.Fatalf("beat %d: quiet is %v, error %v", beat, quiet, err)
			}
		}
	}
	_, err := s.Beat()
	wantCode(t, err, musterv1.Code_CODE_TIMED_OUT)
}

func TestAPeerThatTalksButNeverAcknowledgesIsTooSlow(t *testing.T) {
	s := connected(link.NewClient(link.Proto))
	beat := func(ack uint64) *musterv1.Error {
		_ = s.Send(request(t, 0, &musterv1.GetProfile{}), 0)
		wantCode(t, read(s, ping(0, ack)), fine)
		_, err := s.Beat()
		return err
	}
	for ack := range uint64(10) { // always behind, but moving
		wantCode(t, beat(ack), fine)
	}
	for range link.PatientBeats {
		wantCode(t, beat(9), fine)
	}
	wantCode(t, beat(9), musterv1.Code_CODE_TOO_SLOW)
}

func TestAHeaderIsCheckedBeforeItsFrameIsRead(t *testing.T) {
	for header, code := range map[[4]byte]musterv1.Code{
		{0, 1, 0, 0}:             fine,
		{0, 1, 0, 1}:             musterv1.Code_CODE_TOO_LARGE,
		{0xff, 0xff, 0xff, 0xff}: musterv1.Code_CODE_TOO_LARGE,
		{'G', 'E', 'T', ' '}:     musterv1.Code_CODE_BAD_FRAME,
	} {
		_, err := link.Size(header, link.MaxClientFrame)
		wantCode(t, err, code)
	}
}

func TestABadJSONPayloadCostsOnlyItsRequest(t *testing.T) {
	for message, code := range map[string]musterv1.Code{
		`{"@type":"/muster.v1.JoinQueue","mode":"duel","newer":[1]}`: fine,
		`{"@type":"type.googleapis.com/muster.v1.GetProfile"}`:       fine,
		`{"@type":"/no.Such","mode":{"a":1}}`:                        musterv1.Code_CODE_UNKNOWN_MESSAGE,
		`{"@type":"/muster.v1.JoinQueue","mode":5}`:                  musterv1.Code_CODE_INVALID,
	} {
		f, err := link.JSON.Decode([]byte(`{"seq":1,"request":{"id":7,"message":` + message + `}}`))
		wantCode(t, err, code)
		if f.GetSeq() != 1 || f.GetRequest().GetId() != 7 {
			t.Errorf("%s: the frame is %v", message, f)
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(lists int) *anypb.Any {
		v := structpb.NewNullValue()
		for range lists {
			v = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{v}})
		}
		return pack(t, v)
	}
	// Each list is two messages deep.
	_, err := link.Unpack(nested(link.MaxDepth/2 - 1))
	wantCode(t, err, fine)
	_, err = link.Unpack(nested(link.MaxDepth / 2))
	wantCode(t, err, musterv1.Code_CODE_INVALID)

	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	for _, text := range []string{
		`{"newer":` + deep + `}`,
		`{"request":{"message":{"@type":"/google.protobuf.Value","value":` + deep + `}}}`,
	} {
		_, err = link.JSON.Decode([]byte(text))
		wantCode(t, err, musterv1.Code_CODE_BAD_FRAME)
	}
}

// Whatever arrives, the outcome is a frame that can be sent on, or an error that can.
func FuzzDecode(f *testing.F) {
	for _, codec := range codecs {
		for _, frame := range []*musterv1.Frame{ping(0, 1), request(f, 1, &musterv1.JoinQueue{Mode: "duel"})} {
			stream, _ := link.Append(nil, codec, frame, link.MaxClientFrame)
			f.Add(stream[link.HeaderSize:])
		}
	}
	f.Add([]byte(`{"request":{"message":{"@type":"/no.Such"}}}`))
	f.Add([]byte("{\"\xff\":\xfe"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, codec := range codecs {
			frame, err := codec.Decode(data)
			if frame == nil && err.GetCode() != musterv1.Code_CODE_BAD_FRAME {
				t.Fatalf("%s: no frame, and the error %v", codec, err)
			}
			if err == nil && frame.GetRequest() != nil {
				_, err = link.Unpack(frame.GetRequest().GetMessage())
			}
			if err != nil {
				frame = &musterv1.Frame{Body: &musterv1.Frame_Close{Close: err}}
			}
			stream, err := link.Append(nil, link.Proto, frame, 2*len(data)+link.MaxClientFrame)
			if err != nil {
				t.Fatalf("%s: cannot encode %v: %v", codec, frame, err)
			}
			if again, err := link.Proto.Decode(stream[link.HeaderSize:]); err != nil || !proto.Equal(again, frame) {
				t.Fatalf("%s: %v came back as %v, %v", codec, frame, again, err)
			}
		}
	})
}

// Whatever frames arrive, the state takes them or names a reason to close.
func FuzzRead(f *testing.F) {
	for _, frame := range []*musterv1.Frame{
		ping(0, 1), request(f, 1, &musterv1.GetProfile{}), {Key: 1, Serial: 1},
		{Seq: 1, Body: &musterv1.Frame_Credit{Credit: &musterv1.Credit{Bytes: link.MinChunkCost}}},
		{Seq: 1, Body: &musterv1.Frame_Chunk{Chunk: &musterv1.Chunk{Channel: 1}}},
	} {
		data, _ := proto.Marshal(frame)
		f.Add(data, data)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		s := connected(link.NewServer(link.Proto))
		_ = s.SendChunk(&musterv1.Chunk{}, 0)
		for _, data := range [][]byte{first, second} {
			frame, err := link.Proto.Decode(data)
			if err == nil {
				_, err = s.Read(frame, len(data), 0)
			}
			if err != nil && (err.GetCode() == fine || err.GetMessage() == "") || s.Unacked() < 0 || s.Unacked() > 1 || s.Received() > 2 {
				t.Fatalf("after %v: error %v, %d unacknowledged", frame, err, s.Unacked())
			}
		}
	})
}
