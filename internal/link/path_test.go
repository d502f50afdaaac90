package link_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"pgregory.net/rapid"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var (
	home, away = netip.MustParseAddrPort("192.0.2.1:1000"), netip.MustParseAddrPort("192.0.2.2:2000")
	// The server's clock at the time 0.
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	keys  = &musterv1.DatagramKeys{Id: 0x0102030405060708, ClientKey: bytes.Repeat([]byte{0x11}, 32), ServerKey: bytes.Repeat([]byte{0x22}, 32)}
)

// pair is both ends of a link with UDP, and their common time.
type pair struct {
	client, server *link.State
	near, far      *link.Path
	clock          link.Clock
	now            time.Duration
}

func newPair() *pair {
	p := &pair{client: connected(link.NewClient(link.Proto)), server: connected(link.NewServer(link.Proto)), now: time.Second}
	p.near, _ = p.client.NewPath(keys)
	p.far, _ = p.server.NewPath(keys)
	return p
}

// serve gives the server a datagram, and returns what it took and what it answered.
func (p *pair) serve(datagram []byte, from netip.AddrPort) (f *musterv1.Frame, answer []byte) {
	if f = p.server.Open(p.far, bytes.Clone(datagram)); f == nil {
		return nil, nil
	}
	clock := func() time.Time { return epoch.Add(p.now) }
	return f, p.server.Serve(p.far, link.Arrival{Frame: f, Size: len(datagram), From: from}, p.now, rand.Uint64, clock)
}

func (p *pair) echo(pong []byte) []byte {
	return p.client.Echo(p.near, p.client.Open(p.near, pong).GetPong(), &p.clock, p.now)
}

// prove takes the three steps, each of which lasts delay.
func (p *pair) prove(delay time.Duration) {
	ping, _ := p.client.Tend(p.near, p.now)
	p.now += delay
	_, pong := p.serve(ping, home)
	p.now += delay
	echo := p.echo(pong)
	p.now += delay
	p.serve(echo, home)
}

func (p *pair) input(f *musterv1.Frame) []byte {
	datagram, _ := p.client.Seal(p.near, nil, 1, f)
	return datagram
}

func sized(size int) *musterv1.Frame {
	m := &anypb.Any{Value: make([]byte, size)}
	f := &musterv1.Frame{Body: &musterv1.Frame_Event{Event: m}}
	m.Value = m.Value[proto.Size(f)-size:]
	return f
}

func TestAPathIsUpWhileItIsProvedAndMeasuresTheRoundTripAndTheClock(t *testing.T) {
	p := newPair()
	for range 2 {
		if p.near.Up(p.now) || p.far.Up(p.now) {
			t.Fatal("a path is up without proof")
		}
		p.prove(20 * time.Millisecond)
		for _, stats := range []link.Stats{p.client.Stats(p.near, p.now), p.server.Stats(p.far, p.now)} {
			if !stats.UDP || stats.RTT != 40*time.Millisecond {
				t.Errorf("got %+v", stats)
			}
		}
		p.now += link.PathLife
	}
	if got, _ := p.clock.Time(p.now); !got.Equal(epoch.Add(p.now)) {
		t.Errorf("the server's clock reads %v, want %v", got, epoch.Add(p.now))
	}
}

func TestLossIsMeasuredByTheReceiverAndToldToTheSender(t *testing.T) {
	p := newPair()
	for n := range uint32(200) {
		if datagram := p.input(numbered(n)); n%4 != 0 {
			p.serve(datagram, home)
		}
	}
	p.prove(0)
	in, out := p.server.Stats(p.far, p.now).LossIn, p.client.Stats(p.near, p.now).LossOut
	if math.Abs(in-0.25) > 0.02 || math.Abs(out-0.25) > 0.02 {
		t.Errorf("the server counts %v and the client %v, want a quarter", in, out)
	}
}

func TestABlockedPathIsProbedLessOftenButNeverGivenUp(t *testing.T) {
	p := newPair()
	pings := func(span time.Duration) (n int) {
		for end := p.now + span; p.now < end; {
			ping, wait := p.client.Tend(p.near, p.now)
			if p.now += wait; ping != nil {
				n++
			}
		}
		return n
	}
	if first, later := pings(link.PathLife), pings(time.Minute); first != int(link.PathLife/link.PathRetry) || later < 25 || later > 35 {
		t.Errorf("%d pings at first, and %d in the next minute", first, later)
	}
}

func TestANewAddressIsUsedOnlyOnceItHasAnsweredItsOwnChallenge(t *testing.T) {
	p := newPair()
	p.prove(0)
	p.now += time.Second / 2
	f, challenge := p.serve(p.input(sized(200)), away)
	if f == nil || challenge == nil {
		t.Fatal("an input from a new address was not taken, or not challenged")
	}
	pong := p.client.Open(p.near, challenge).GetPong()
	answer := func(token uint64, from netip.AddrPort) netip.AddrPort {
		p.serve(p.client.Echo(p.near, &musterv1.Pong{Challenge: token}, &p.clock, p.now), from)
		return p.far.Addr()
	}
	if answer(pong.GetChallenge()+1, away) != home || answer(pong.GetChallenge(), netip.MustParseAddrPort("192.0.2.3:1")) != home {
		t.Error("a guess, or an answer from elsewhere, moved the path")
	}
	if answer(pong.GetChallenge(), away) != away {
		t.Error("the right answer did not move the path")
	}
}

func TestUnderLossDuplicationAndReorderingNoFrameIsTakenTwiceOrAfterANewerOneOfItsKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPair()
		var datagrams [][]byte
		var riding []*musterv1.Frame
		for n := range uint32(100) {
			if key := 1 + int(n%3); rapid.Bool().Draw(t, "by UDP") {
				datagram, _ := p.client.Seal(p.near, nil, key, numbered(n+1))
				datagrams = append(datagrams, datagram)
			} else {
				_ = p.client.Ride(key, numbered(n+1), 0)
				f, _ := link.Proto.Decode(p.client.TakeOutput()[link.HeaderSize:])
				riding = append(riding, f)
			}
		}
		newest := map[uint32]uint32{}
		for range 150 {
			var f *musterv1.Frame
			if i := rapid.IntRange(0, len(datagrams)).Draw(t, "arrival"); i < len(datagrams) {
				f, _ = p.serve(datagrams[i], home)
			} else if len(riding) > 0 {
				if news, _ := p.server.Read(riding[0], 0, 0); news {
					f = riding[0]
				}
				riding = riding[1:]
			}
			if id := f.GetRequest().GetId(); f != nil && id <= newest[f.GetKey()] {
				t.Fatalf("took %d after %d", id, newest[f.GetKey()])
			}
			newest[f.GetKey()] = f.GetRequest().GetId()
		}
		if len(newest) < 2 {
			t.Fatal("nothing was taken")
		}
	})
}

func TestADatagramOpensOnceUnchangedAndOnlyInItsDirection(t *testing.T) {
	p := newPair()
	ping, _ := p.client.Tend(p.near, p.now)
	for i := range ping {
		changed := bytes.Clone(ping)
		changed[i] ^= 0x80
		if f, _ := p.serve(changed, home); f != nil {
			t.Fatalf("byte %d is not authenticated", i)
		}
	}
	if p.client.Open(p.near, bytes.Clone(ping)) != nil {
		t.Error("a reflected datagram was taken")
	}
	first, _ := p.serve(ping, home)
	if second, answer := p.serve(ping, away); first == nil || second != nil || answer != nil {
		t.Errorf("took %v, and then %v", first, second)
	}
}

func TestTheLargestUnreliableFrameFitsADatagramAndSealingAllocatesNothing(t *testing.T) {
	p, buffer, largest := newPair(), make([]byte, link.MaxDatagram), sized(link.MaxUnreliable)
	var datagram []byte
	if n := testing.AllocsPerRun(200, func() { datagram, _ = p.server.Seal(p.far, buffer, link.MaxKey, largest) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	if f := p.client.Open(p.near, datagram); !proto.Equal(f.GetEvent(), largest.GetEvent()) {
		t.Errorf("a datagram of %d bytes did not open", len(datagram))
	}
	_, err := p.server.Seal(p.far, buffer, 1, sized(link.MaxUnreliable+1))
	wantCode(t, err, musterv1.Code_CODE_TOO_LARGE)
	wantCode(t, p.server.Ride(1, sized(link.MaxUnreliable+1), 0), musterv1.Code_CODE_TOO_LARGE)
	wantCode(t, p.server.Ride(link.MaxKey+1, largest, 0), musterv1.Code_CODE_INVALID)
}

// Raw bytes never open. Sealed by a client, whatever they are, they draw no larger an answer.
func FuzzDatagram(f *testing.F) {
	input := numbered(1)
	input.Key, input.Serial = 1, 1
	padded := &musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{Token: math.MaxUint64, Padding: make([]byte, 32)}}}
	for _, frame := range []*musterv1.Frame{input, padded, link.PingFrame(1), link.PongFrame(&musterv1.Pong{}), {Key: math.MaxUint32, Serial: 1}} {
		plain, _ := proto.Marshal(frame)
		f.Add(plain, uint64(1))
	}
	aead, _ := chacha20poly1305.New(keys.GetClientKey())
	f.Fuzz(func(t *testing.T, data []byte, counter uint64) {
		p := newPair()
		header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, keys.GetId()), counter)
		if frame, _ := p.serve(slices.Concat(header, data), home); frame != nil {
			t.Fatalf("%v opened without the key", frame)
		}
		datagram := aead.Seal(bytes.Clone(header), header[4:], data, header)
		frame, answer := p.serve(datagram, home)
		if len(answer) > len(datagram) || p.far.Up(p.now) || link.Reliable(frame) {
			t.Fatalf("%d bytes were taken as %v and drew %d", len(datagram), frame, len(answer))
		}
	})
}
