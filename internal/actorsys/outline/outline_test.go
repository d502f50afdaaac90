package outline

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAnOutlineReadsWellAndHidesSecrets(t *testing.T) {
	data, _ := proto.Marshal(&pb.Tally{Value: 7})
	packed, _ := anypb.New(&musterv1.Assigned{Battle: &musterv1.Hop{NodeId: "n", Pass: "p", WebsocketUrl: "ws://p"}, StreamUrl: "http://p"})
	for want, m := range map[string]proto.Message{
		`{"ballast":"(3 bytes)","last":{"a":-1},"notes":["x"],"value":"9007199254740993"}`: &pb.Tally{
			Value: 1<<53 + 1, Last: map[string]int64{"a": -1}, Notes: []string{"x"}, Ballast: []byte("abc"),
		},
		`{"data":{"value":7},"session":{"saved_link":{"secret":"(hidden)"}}}`: &nodev1.Player{
			Data: data, Session: &nodev1.Session{SavedLink: &nodev1.SavedLink{Secret: "s"}},
		},
		`{"muster.v1.Assigned":{"battle":{"node_id":"n","pass":"(hidden)","websocket_url":"(hidden)"},"stream_url":"(hidden)"}}`: packed,

		`{"type_url":"no.Such","value":"(1 bytes)"}`: &anypb.Any{TypeUrl: "no.Such", Value: []byte{1}},
		`{"code":"CODE_FULL","message":"a�"}`:        &musterv1.Error{Code: musterv1.Code_CODE_FULL, Message: "a\xff"},
		`{"value":0.1}`:                              wrapperspb.Float(0.1),
		`{"value":"NaN"}`:                            wrapperspb.Double(math.NaN()),
		`null`:                                       nil,
	} {
		w := Writer{Embedded: map[protoreflect.FullName]protoreflect.MessageType{"node.v1.Player.data": new(pb.Tally).ProtoReflect().Type()}}
		if got, err := json.Marshal(w.Message(m).AsInterface()); string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestAnOutlineOfAHugeStateIsBoundedAndSaysSo(t *testing.T) {
	long := strings.Repeat("é", 3*maxText)
	keyed := &pb.Tally{Last: map[string]int64{}}
	for i := range 3 * MaxItems {
		keyed.Last[fmt.Sprint(i, long)] = 1
	}
	nest := func(depth, width int) proto.Message {
		v := structpb.NewBoolValue(true)
		for range depth {
			v = structpb.NewListValue(&structpb.ListValue{Values: slices.Repeat([]*structpb.Value{v}, width)})
		}
		return v
	}
	for name, m := range map[string]proto.Message{
		"list": &pb.Tally{Notes: slices.Repeat([]string{long}, 1000), Faults: slices.Repeat([]string{long}, 1000)},
		"map":  keyed, "deep": nest(1000, 1), "wide": nest(6, 90),
	} {
		encoded, err := proto.Marshal(new(Writer).Message(m))
		if err != nil || len(encoded) > budget+4*maxText || !strings.Contains(string(encoded), Cut) {
			t.Errorf("%s: %d bytes, %v", name, len(encoded), err)
		}
	}
}
