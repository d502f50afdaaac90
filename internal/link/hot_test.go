package link_test

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func usualReport(t testing.TB) []byte {
	call := &musterv1.Call{Input: 7, Entity: 300, SeenTick: 9, Message: pack(t, &musterv1.Member{Name: "a"})}
	data, err := proto.Marshal(&musterv1.Report{Delta: 200, Earlier: 5, Reliable: 1, Calls: []*musterv1.Call{call, call}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func FuzzReportDecoder(f *testing.F) {
	usual := usualReport(f)
	for i := range usual {
		damaged := bytes.Clone(usual)
		damaged[i] ^= 0x88
		f.Add(damaged)
		f.Add(usual[:i])
		f.Add(usual[i:])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var d link.ReportDecoder
		d.Decode(usual) // so that anything left over shows
		want := new(musterv1.Report)
		if proto.Unmarshal(data, want) != nil {
			want = nil
		}
		if got := d.Decode(data); !proto.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAUsualReportIsQueuedAndDecodedWithoutGarbage(t *testing.T) {
	var (
		usual, stream = usualReport(t), []byte(nil)
		queue         link.Reports
		decoder       link.ReportDecoder
		calls         int
	)
	allocations := testing.AllocsPerRun(10, func() {
		queue.Add(usual)
		stream = queue.Take(stream[:0])
		for data := range link.Frames(stream) {
			calls = len(decoder.Decode(data).GetCalls())
		}
	})
	if allocations != 0 || calls != 2 {
		t.Errorf("%v allocations for %d calls", allocations, calls)
	}
}

func TestADeltaIsEncodedAsProtobufWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint32()
		f := &musterv1.Frame{Body: &musterv1.Frame_Delta{Delta: &musterv1.Delta{
			Tick: n.Draw(t, "tick"), Serial: n.Draw(t, "serial"), Reliable: n.Draw(t, "reliable"), Input: n.Draw(t, "input"),
			Changes: make([]byte, rapid.IntRange(0, 20_000).Draw(t, "size")),
		}}}
		want, _ := proto.Marshal(f)
		if got, err := link.Append(nil, link.Proto, f, link.MaxServerFrame); err != nil || !bytes.Equal(got[link.HeaderSize:], want) {
			t.Fatalf("got %x and %v, want %x", got, err, want)
		}
	})
}
