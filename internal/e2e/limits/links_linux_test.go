package limits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// sendPadded fills a frame up to size with what its codec ignores.
func sendPadded(w *rig.Wire, codec link.Codec, f *musterv1.Frame, size int) {
	body := w.Encode(f)[link.HeaderSize:]
	if codec == link.JSON {
		body = append(body, bytes.Repeat([]byte(" "), size-len(body))...)
	} else {
		body = protowire.AppendTag(body, 1000, protowire.BytesType)
		n := size - len(body) - 3 // after a length of three bytes
		body = append(append(body, byte(n)|0x80, byte(n>>7)|0x80, byte(n>>14)), make([]byte, n)...)
	}
	_ = w.Write(framed(body)) // the answer tells
}

func want(t *testing.T, what string, err error, code musterv1.Code) {
	t.Helper()
	if err == nil || musterv1.CodeOf(err) != code {
		t.Errorf("%s: got %v, want %v", what, err, code)
	}
}

func (s *site) frames(t *testing.T) {
	for carrier, door := range s.loginDoors() {
		edge(t, carrier+" hello", link.MaxHello, tooLarge, func(n int) error {
			w := door.Dial(t)
			sendPadded(w, door.Codec, &musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version}}}, n)
			return second(w.Welcome())
		})
		lobby, _ := s.lobby(t, carrier)
		_, assigned := s.assign(t, "solo")
		battle := enter(t, rig.Doors(assigned.GetBattle(), nil)[carrier], assigned.GetBattle().GetPass())
		for w, request := range map[*rig.Wire]func() *musterv1.Frame{
			enter(t, door, ""): func() *musterv1.Frame { return rig.Request(&musterv1.ListZones{}) },
			lobby:              func() *musterv1.Frame { return rig.Request(&musterv1.GetProfile{}) },
			battle:             func() *musterv1.Frame { return rig.Request(sized(0)) },
		} {
			edge(t, carrier+" frame", link.MaxClientFrame, tooLarge, func(n int) error {
				sendPadded(w, door.Codec, request(), n)
				return w.Answer(nil)
			})
		}

		claim := []byte{0xff, 0xff, 0xff, 0xff} // 4 GiB
		if carrier != "tcp" {
			claim = slices.Concat([]byte{0x82, 0xff, 0x40}, make([]byte, 7+4+2*link.MaxClientFrame)) // 2^62 bytes, a mask, and a beginning
		}
		for _, w := range []*rig.Wire{door.Dial(t), enter(t, door, "")} {
			_, _ = w.Conn.Write(claim) // the answer tells
			want(t, carrier+" frame that claims a huge size", w.Reason(), tooLarge)
		}
	}
}

// nested returns this many messages, each inside the one before.
func nested(depth int) *structpb.ListValue {
	switch depth {
	case 1:
		return &structpb.ListValue{}
	case 2:
		return &structpb.ListValue{Values: []*structpb.Value{structpb.NewNullValue()}}
	}
	return &structpb.ListValue{Values: []*structpb.Value{structpb.NewListValue(nested(depth - 2))}}
}

func (s *site) nesting(t *testing.T) {
	for _, carrier := range []string{"tcp", "json"} {
		w, _ := s.lobby(t, carrier)
		edge(t, carrier+" nesting", link.MaxDepth, invalid, func(n int) error { return w.Ask(nested(n), nil) })
		check(t, w.Ask(nested(1), nil))
	}
	const deep = 20_000
	for carrier, body := range map[string]string{
		"json": `{"seq":"1","request":{"message":{"@type":"/google.protobuf.ListValue","value":` + strings.Repeat("[", deep) + strings.Repeat("]", deep) + "}}}",
		"tcp":  strings.Repeat("\xa3\x06", deep), // groups that are never closed
	} {
		w := enter(t, s.loginDoors()[carrier], "")
		check(t, w.Write(framed([]byte(body))))
		want(t, carrier+" frame that is all nesting", w.Reason(), musterv1.Code_CODE_BAD_FRAME)
	}
}

// A rate refills while the test runs, so each flood is several times its burst.
func (s *site) floods(t *testing.T) {
	flood := func(frames int) error {
		w := enter(t, s.loginDoors()["tcp"], "")
		_ = w.Write(bytes.Repeat(w.Encode(link.PongFrame(&musterv1.Pong{})), frames-1)) // the answer tells
		return w.Ask(&musterv1.ListZones{}, nil)
	}
	check(t, flood(link.FrameBurst))
	want(t, "a flood of frames", flood(10*link.FrameBurst), musterv1.Code_CODE_RATE_LIMITED)

	in, burst := s.signIn(t), limit(t, "gate.resumeBurst")
	door := rig.Doors(in.GetLobby(), nil)["tcp"]
	secret := must(door.Dial(t).Hello(&musterv1.Hello{Pass: in.GetLobby().GetPass()}))(t).GetResume()
	var sockets []*rig.Wire
	for range 3 * burst {
		w := door.Dial(t)
		w.Send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version, Resume: secret}}})
		sockets = append(sockets, w)
	}
	refused := 0
	for _, w := range sockets {
		if data, err := w.Read(link.MaxServerFrame); err == nil { // or else a later socket has taken over
			if f, _ := link.Proto.Decode(data); f.GetClose().GetCode() == musterv1.Code_CODE_RATE_LIMITED {
				refused++
			}
		}
	}
	if refused == 0 || len(sockets)-refused < burst {
		t.Errorf("%d of %d resumes were refused", refused, len(sockets))
	}
}

func (s *site) chunks(t *testing.T) {
	try := func(send func(*rig.Wire)) error {
		_, assigned := s.assign(t, "solo")
		w := enter(t, rig.Doors(assigned.GetBattle(), nil)["tcp"], assigned.GetBattle().GetPass())
		send(w)
		return w.Ask(sized(0), nil)
	}
	chunk := func(c *musterv1.Chunk) error {
		f := link.ChunkFrame(c)
		if c.GetUnreliable() {
			f.Key, f.Serial = uint32(link.ChannelKey(0)), 1
		}
		return try(func(w *rig.Wire) { w.Send(f) })
	}
	edge(t, "a chunk", link.MaxChunk, tooLarge, func(n int) error { return chunk(&musterv1.Chunk{Data: make([]byte, n)}) })
	edge(t, "an unreliable chunk", link.MaxUnreliableChunk, tooLarge, func(n int) error { return chunk(&musterv1.Chunk{Data: make([]byte, n), Unreliable: true}) })
	edge(t, "a channel", link.MaxChannel, musterv1.Code_CODE_BAD_FRAME, func(n int) error { return chunk(&musterv1.Chunk{Channel: uint32(n)}) })
	edge(t, "an unreliable frame on a socket", link.MaxDatagram, tooLarge, func(n int) error {
		return try(func(w *rig.Wire) {
			sendPadded(w, link.Proto, &musterv1.Frame{Key: 1, Serial: 1, Body: &musterv1.Frame_Report{Report: &musterv1.Report{}}}, n)
		})
	})
}

// expansion has many strangers send at once what takes a hundred times its size once it is decoded.
func (s *site) expansion(t *testing.T) {
	results := func(each int) *musterv1.Frame {
		return rig.Request(&musterv1.Profile{Results: slices.Repeat([]*musterv1.Result{{}}, link.MaxClientFrame/each-100)})
	}
	for carrier, bomb := range map[string]*musterv1.Frame{"tcp": results(2), "json": results(4)} {
		var wires []*rig.Wire
		for range 64 {
			wires = append(wires, enter(t, s.loginDoors()[carrier], ""))
		}
		frame := wires[0].Encode(bomb) // the first of each link
		for _, w := range wires {
			check(t, w.Write(frame))
		}
		for _, w := range wires {
			want(t, "a message that is no request", w.Answer(nil), musterv1.Code_CODE_UNKNOWN_MESSAGE)
		}
	}
}

func (s *site) sdkQueues(t *testing.T) {
	p, assigned := s.assign(t, "solo")
	b := must(p.Join(t.Context(), assigned))(t)
	defer b.Close()
	want(t, "too large an input", b.Input(0, sized(limit(t, "client.maxCallBytes"))), tooLarge)
	for len(client.Entities[blob](b)) == 0 {
		must(b.Next(t.Context()))(t)
	}
	own := client.Entities[blob](b)[0].ID
	check(t, b.Input(own, sized(1000)))
	for range limit(t, "client.maxInputs") - 1 { // on an entity, none counts as answered before Next
		check(t, b.Input(own, sized(0)))
	}
	want(t, "one input too many", b.Input(own, sized(0)), musterv1.Code_CODE_RATE_LIMITED)

	p = s.player(t)
	check(t, p.Call(t.Context(), &pushes{Value: int64(limit(t, "client.maxEvents") + 1)}, nil))
	if oldest, ok := must(p.Next(t.Context()))(t).(*pushes); !ok || oldest.GetValue() != 1 || p.Missed() == 0 {
		t.Errorf("the oldest event is %v, and %d were missed", oldest, p.Missed())
	}
}

// crowdedBattle has as many entities as a battle may, and so a checkpoint near its limit.
func (s *site) crowdedBattle(t *testing.T) {
	p, assigned := s.assign(t, "crowded")
	defer must(p.Join(t.Context(), assigned))(t).Close()
	written := regexp.MustCompile(`muster_battle_checkpoint_bytes_total\{mode="crowded".*\} ([5-9]\d{5}|\d\.\d+e\+0[6-9])`)
	testenv.Eventually(t, rig.Patience, func() error {
		for _, addr := range s.opsOf(cluster.Battle) {
			if _, metrics := rig.Get(t, "http://"+addr+"/metrics"); written.MatchString(metrics) {
				return nil
			}
		}
		time.Sleep(200 * time.Millisecond)
		return errors.New("no checkpoint of it has been written")
	})
}

func (s *site) watching(t *testing.T) {
	var battles []string
	for range limit(t, "player.maxWatched") + 1 {
		_, assigned := s.assign(t, "solo")
		battles = append(battles, assigned.GetBattleId())
	}
	w, _ := s.lobby(t, "tcp")
	var first *rig.Wire
	for i, id := range battles {
		var place musterv1.Assigned
		if i == len(battles)-1 {
			if err := first.Ask(sized(0), nil); musterv1.CodeOf(err) == musterv1.Code_CODE_REPLACED {
				t.Fatalf("at the limit: %v", err)
			}
		}
		if check(t, w.Ask(&musterv1.WatchBattle{BattleId: id}, &place)); first == nil {
			first = enter(t, rig.Doors(place.GetBattle(), nil)["tcp"], place.GetBattle().GetPass())
		}
	}
	want(t, fmt.Sprint("the oldest of ", len(battles)), first.Reason(), musterv1.Code_CODE_REPLACED)
}
