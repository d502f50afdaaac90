package gate

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// udpPeer is a peer with keys to the UDP port.
type udpPeer struct {
	*peer
	session *session
	udp     net.Conn
	state   link.State
	path    *link.Path
	now     time.Duration
}

func joinOverUDP(f *fixture) *udpPeer {
	if err := f.gate.ListenUDP(0, "battle.udp_port"); err != nil {
		f.Fatal(err)
	}
	f.serve()
	p := &udpPeer{peer: f.dial(), state: link.NewClient(link.Proto)}
	p.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version, Udp: true}}})
	p.wantWelcome()
	p.session = await(f.T, f.sessions)
	var fault *musterv1.Error
	if p.path, fault = p.state.NewPath(p.welcome.GetUdp()); fault != nil {
		f.Fatal(fault)
	}
	p.move()
	return p
}

// move takes a new address.
func (p *udpPeer) move() {
	udp, err := net.Dial("udp", fmt.Sprintf("127.0.0.1:%d", p.gate.UDPPort()))
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = udp.Close() })
	p.udp = udp
}

func (p *udpPeer) readDatagram() *musterv1.Frame {
	p.Helper()
	buffer := make([]byte, link.MaxDatagram)
	_ = p.udp.SetReadDeadline(time.Now().Add(patience))
	n, err := p.udp.Read(buffer)
	if err != nil {
		p.Fatal(err)
	}
	return p.state.Open(p.path, buffer[:n])
}

// prove returns once the gate sends to the peer's present address.
func (p *udpPeer) prove() {
	p.Helper()
	p.now += time.Minute
	ping, _ := p.state.Tend(p.path, p.now)
	_, _ = p.udp.Write(ping)
	_, _ = p.udp.Write(p.state.Echo(p.path, p.readDatagram().GetPong(), new(link.Clock), p.now))
	testenv.Eventually(p, patience, func() error {
		l := p.session.link
		l.mu.Lock()
		defer l.mu.Unlock()
		if int(l.path().Addr().Port()) != p.udp.LocalAddr().(*net.UDPAddr).Port {
			return errors.New("the address is not confirmed")
		}
		return nil
	})
}

func (p *udpPeer) sealed(id uint32) []byte {
	datagram, err := p.state.Seal(p.path, nil, 1, reportFrame(id))
	if err != nil {
		p.Fatal(err)
	}
	return datagram
}

func reportFrame(id uint32) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Report{Report: &musterv1.Report{Delta: id}}}
}

// takeUpTo returns the ids of the reports that came, up to this one.
func (s *session) takeUpTo(last uint32) (ids []uint32) {
	testenv.Eventually(s.f, patience, func() error {
		for report := range link.Frames(s.link.TakeReports(nil)) {
			ids = append(ids, new(link.ReportDecoder).Decode(report).GetDelta())
		}
		if !slices.Contains(ids, last) {
			return fmt.Errorf("only %v came", ids)
		}
		return nil
	})
	return ids
}

func tickFrame(tick uint32) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Delta{Delta: &musterv1.Delta{Tick: tick}}}
}

func TestUnreliableFramesRideTheSocketUntilAnAddressIsProvedAndThenFollowTheClient(t *testing.T) {
	p := joinOverUDP(newFixture(t))
	_ = p.session.link.SendUnreliable(1, tickFrame(1))
	if f := p.read(); f.GetDelta().GetTick() != 1 || f.GetKey() != 1 {
		t.Fatalf("got %v on the socket", f)
	}
	for tick := uint32(2); tick <= 3; tick++ {
		p.prove()
		_ = p.session.link.SendUnreliable(1, tickFrame(tick))
		if f := p.readDatagram(); f.GetDelta().GetTick() != tick {
			t.Fatalf("got %v, want tick %d", f, tick)
		}
		p.move()
	}
}

func TestGarbageRepeatsAndStaleDatagramsAreDroppedUnanswered(t *testing.T) {
	p := joinOverUDP(newFixture(t))
	p.prove()
	first, stale, newer, forged := p.sealed(1), p.sealed(2), p.sealed(3), p.sealed(4)
	forged[len(forged)-1]++
	for _, datagram := range [][]byte{first, first, {}, []byte("hello"), make([]byte, 100), make([]byte, 9000), newer, stale, forged, p.sealed(5)} {
		_, _ = p.udp.Write(datagram)
	}
	if ids := p.session.takeUpTo(5); !slices.Equal(ids, []uint32{1, 3, 5}) {
		t.Errorf("took %v", ids)
	}
	for reason, want := range map[dropReason]float64{dropForged: 2, dropStale: 1, dropTooMany: 0} {
		if got := testutil.ToFloat64(p.gate.metrics.drops[reason]); got != want {
			t.Errorf("%v were dropped as %s, want %v", got, dropNames[reason], want)
		}
	}
	if got := testutil.ToFloat64(p.gate.metrics.drops[dropNoLink]); got < 2 { // not every system hands over the empty and the huge one
		t.Errorf("%v were dropped for naming no link", got)
	}
	p.prove() // which fails if anything came before its Pong
	p.wantEcho()
}

func TestABusyPortTakesEveryDatagramInOrderAndKnowsItsSender(t *testing.T) {
	p := joinOverUDP(newFixture(t))
	const burst = 100
	for round := range uint32(3) {
		for n := range uint32(burst) {
			_, _ = p.udp.Write(p.sealed(round*burst + n + 1))
		}
		_, _ = p.udp.Write(make([]byte, 9000))
		if ids := p.session.takeUpTo((round + 1) * burst); len(ids) != burst || !slices.IsSorted(ids) {
			t.Fatalf("took %v", ids)
		}
		if round == 0 {
			p.move() // so that challenges to the unproved address are left behind
			p.prove()
		}
	}
	p.prove() // which fails if an address was misread, and so challenged
}

func TestWhatNobodyTakesIsBoundedAndChunksCannotPushInputsOut(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		const sent = 3 * link.MaxQueuedUnreliable
		for n := range uint32(sent) {
			input := reportFrame(n + 1)
			input.Key, input.Serial = 1, uint64(n+1)
			p.send(input)
		}
		for n := range uint64(link.FrameBurst - 1) { // with the inputs, past the frame limit
			voice := link.ChunkFrame(&musterv1.Chunk{Unreliable: true})
			voice.Key, voice.Serial = uint32(link.ChannelKey(0)), sent+n+1
			p.send(voice)
		}
		p.wantEcho()
		if ids := s.takeUpTo(sent); len(ids) != link.MaxQueuedUnreliable || len(s.link.TakeChunks(nil)) != link.MaxQueuedUnreliable {
			f.Errorf("%d inputs waited, or as wrong a number of chunks", len(ids))
		}
	})
}

func TestChunksPastTheirWindowCloseTheLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, _ := f.join()
		for range link.ChunkWindow/link.MaxChunk + 1 {
			p.send(link.ChunkFrame(&musterv1.Chunk{Data: make([]byte, link.MaxChunk)}))
		}
		p.wantClose(musterv1.Code_CODE_RATE_LIMITED)
	})
}

func TestATakenUDPPortIsNeverShared(t *testing.T) {
	first := joinOverUDP(newFixture(t)).gate
	if err := newFixture(t).gate.ListenUDP(first.UDPPort(), "battle.udp_port"); !errors.Is(err, ErrPortTaken) || !strings.Contains(err.Error(), "battle.udp_port=") {
		t.Errorf("got %v", err)
	}
}

func TestASimulatedNetworkDelaysReliableFramesAndLosesUnreliableOnes(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		const latency = 40 * time.Millisecond
		f.gate.impairment = Impairment{Latency: latency, Jitter: latency / 4, Loss: 50}
		f.serve()
		p, s := f.join()
		start := time.Now()
		if p.wantEcho(); time.Since(start) < latency {
			f.Errorf("a round trip took %v", time.Since(start))
		}
		const sent = 200
		for n := range uint32(sent) {
			_ = s.link.SendUnreliable(1, tickFrame(n))
		}
		s.link.Event(note("last"))
		s.link.Close(nil)
		came := 0
		for p.read().GetKey() != 0 {
			came++
		}
		if came == 0 || came == sent {
			f.Errorf("%d of %d unreliable frames came", came, sent)
		}
		p.wantClose(musterv1.Code_CODE_LEFT)
		p.wantHangUp()
	})
}

func TestASimulatedNetworkDelaysDatagrams(t *testing.T) {
	f := newFixture(t)
	f.gate.impairment.Latency = 40 * time.Millisecond
	p := joinOverUDP(f)
	if p.prove(); p.session.link.Stats().RTT < f.gate.impairment.Latency {
		t.Errorf("the round trip is %v", p.session.link.Stats().RTT)
	}
}
