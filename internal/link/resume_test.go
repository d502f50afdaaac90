package link_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// end is a State with the little that a shell does for it. Its messages count up from 1.
type end struct {
	*link.State
	incoming                 [][]byte // frames under way to this end
	sent, got                uint32
	chunksSent, chunksGot    int
	untaken                  []*musterv1.Chunk
	unreliableSent, newestUp uint32
}

func numbered(n uint32) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: n}}}
}

// step reads one frame.
func (e *end) step(t *rapid.T) {
	data := e.incoming[0]
	e.incoming = e.incoming[1:]
	f, _ := e.Codec().Decode(data)
	news, err := e.Read(f, len(data), 0)
	switch id := f.GetRequest().GetId(); {
	case err != nil:
		t.Fatal(err)
	case !news:
	case f.GetPing() != nil:
		_ = e.Send(link.PongFrame(&musterv1.Pong{Token: f.GetPing().GetToken()}), 0)
	case f.GetChunk() != nil:
		if e.chunksGot++; f.GetChunk().GetData()[0] != byte(e.chunksGot) {
			t.Fatalf("chunk %d is out of order", e.chunksGot)
		}
		e.untaken = append(e.untaken, f.GetChunk())
	case f.GetKey() != 0:
		if id <= e.newestUp {
			t.Fatalf("unreliable frame %d came after %d", id, e.newestUp)
		}
		e.newestUp = id
	case id != 0:
		if e.got++; id != e.got {
			t.Fatalf("frame %d came where %d was due", id, e.got)
		}
	}
}

func (e *end) writeTo(peer *end) {
	peer.incoming = slices.AppendSeq(peer.incoming, link.Frames(e.TakeOutput()))
}

func (e *end) consume() {
	e.Consumed(e.untaken, 0)
	e.untaken = nil
}

func TestWhereverSocketsBreakEachReliableFrameAndChunkArrivesOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codec := rapid.SampledFrom(codecs).Draw(t, "codec")
		ends := []*end{{State: connected(link.NewClient(codec))}, {State: connected(link.NewServer(codec))}}
		pick := func() (e, peer *end) {
			i := rapid.IntRange(0, 1).Draw(t, "end")
			return ends[i], ends[1-i]
		}
		cut := func(*rapid.T) {
			for _, e := range ends {
				e.Disconnect()
				e.incoming = nil
			}
		}
		resume := func(t *rapid.T) {
			cut(t)
			for i, e := range ends {
				if err := e.CheckAck(ends[1-i].Received()); err != nil {
					t.Fatal(err)
				}
				e.Connect(nil, ends[1-i].Received())
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"cut": cut, "resume": resume,
			"send": func(*rapid.T) {
				e, _ := pick()
				e.sent++
				_ = e.Send(numbered(e.sent), 0)
			},
			"ride": func(*rapid.T) {
				e, _ := pick()
				e.unreliableSent++
				_ = e.Ride(1, numbered(e.unreliableSent), 0)
			},
			"chunks": func(t *rapid.T) {
				e, _ := pick()
				data := make([]byte, rapid.SampledFrom([]int{1, link.MaxChunk}).Draw(t, "size"))
				for range 3 {
					data[0] = byte(e.chunksSent + 1)
					if c, _ := link.NewChunk(0, data, true); e.SendChunk(c, 0) == nil {
						e.chunksSent++
					}
				}
			},
			"consume": func(*rapid.T) {
				e, _ := pick()
				e.consume()
			},
			"read": func(t *rapid.T) {
				e, peer := pick()
				peer.writeTo(e)
				for range rapid.IntRange(0, len(e.incoming)).Draw(t, "frames") {
					e.step(t)
				}
			},
		})
		resume(t)
		for busy := true; busy; {
			busy = false
			for i, e := range ends {
				for ends[1-i].writeTo(e); len(e.incoming) > 0; busy = true {
					e.step(t)
				}
				busy = busy || len(e.untaken) > 0
				e.consume()
			}
		}
		for i, e := range ends {
			if peer := ends[1-i]; e.got != peer.sent || e.chunksGot != peer.chunksSent {
				t.Fatalf("%d of %d frames and %d of %d chunks arrived", e.got, peer.sent, e.chunksGot, peer.chunksSent)
			}
		}
	})
}

func output(t *testing.T, s *link.State) (frames []*musterv1.Frame) {
	for data := range link.Frames(s.TakeOutput()) {
		f, err := s.Codec().Decode(data)
		wantCode(t, err, fine)
		frames = append(frames, f)
	}
	return frames
}

func TestABackedUpSocketKeepsOnlyTheNewestUnreliableFrameOfEachKey(t *testing.T) {
	s := connected(link.NewServer(link.Proto))
	const last = 20_000
	for n := range uint32(last) {
		wantCode(t, s.Ride(1+int(n%2), numbered(n+1), 0), fine)
	}
	written := output(t, s)
	if len(written) > last/2 {
		t.Fatalf("%d frames were written to a peer that reads nothing", len(written))
	}
	// The peer catches up, and answers each probe as it meets it.
	var released []uint32
	for caughtUp := false; !caughtUp; {
		probe := slices.IndexFunc(written, func(f *musterv1.Frame) bool { return f.GetPing() != nil })
		if caughtUp = probe < 0; !caughtUp {
			wantCode(t, read(s, link.PongFrame(&musterv1.Pong{Token: written[probe].GetPing().GetToken()})), fine)
			written = output(t, s)
			for _, f := range written {
				if f.GetKey() != 0 {
					released = append(released, f.GetRequest().GetId())
				}
			}
		}
	}
	if want := []uint32{last - 1, last}; !slices.Equal(released, want) {
		t.Errorf("released %v, want %v", released, want)
	}
}

func TestAGameFrameWaitsBehindAtMostOneWindowOfChunks(t *testing.T) {
	s := connected(link.NewServer(link.Proto))
	chunk, _ := link.NewChunk(0, make([]byte, link.MaxChunk), true)
	for range (link.MaxQueuedChunks + link.ChunkWindow) / link.MaxChunk {
		wantCode(t, s.SendChunk(chunk, 0), fine)
	}
	wantCode(t, s.SendChunk(chunk, 0), musterv1.Code_CODE_RATE_LIMITED)
	voice, _ := link.NewChunk(1, make([]byte, link.MaxUnreliableChunk), false)
	for range 1000 {
		wantCode(t, s.Ride(link.ChannelKey(1), link.ChunkFrame(voice), 0), fine)
	}
	wantCode(t, s.Ride(1, numbered(1), 0), fine)
	wantCode(t, s.Send(numbered(2), 0), fine)
	ahead := s.Backlog()
	frames := output(t, s)
	if last := frames[len(frames)-2:]; ahead > 2*link.ChunkWindow || last[0].GetRequest().GetId() != 1 || last[1].GetRequest().GetId() != 2 {
		t.Errorf("the output has %d bytes, and ends with %.100v", ahead, last)
	}
}
