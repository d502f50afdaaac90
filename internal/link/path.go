package link

import (
	"net/netip"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// PathProbe is the time between a client's Pings on a working path.
	PathProbe = time.Second
	// PathRetry is how soon it repeats an unanswered one.
	PathRetry = 200 * time.Millisecond
	// PathRetryBlocked is the same once UDP seems blocked.
	PathRetryBlocked = 2 * time.Second
	// PathLife is how long a path counts as working after its last proof.
	PathLife = 3 * time.Second

	// pingPadding makes a Ping at least as large as any Pong.
	pingPadding = 32
	// challengePause is the least time between challenges that no Ping asked for.
	challengePause = 100 * time.Millisecond
)

// Path is one end of a link's way over UDP. It is never saved or moved.
//
// The client pings. The server's Pong tells the client that both directions work,
// and holds a challenge; the client's echo of that tells the server the same, and
// that the address is the client's own. Until then an address gets nothing but
// Pongs, each no larger than the datagram that caused it. A path that is not
// proved again within PathLife is down, and frames ride the socket.
type Path struct {
	sealer
	upUntil  time.Duration
	peerLoss uint32

	// The server's: the confirmed address, and the challenges that are out. They count
	// up from a random number, so that any of them can be answered and the last be timed.
	addr, challenged              netip.AddrPort
	firstChallenge, lastChallenge uint64
	challengedAt                  time.Duration

	// The client's: its last Ping, and how many in a row had no answer.
	pingedAt   time.Duration
	unanswered int
}

// NewPath returns a path for the link that s is an end of. It is down at first.
func (s *State) NewPath(keys *musterv1.DatagramKeys) (*Path, *musterv1.Error) {
	sealer, err := newSealer(keys, s.server)
	if err != nil {
		return nil, badFrame("the UDP keys are unusable: %v", err)
	}
	return &Path{sealer: sealer}, nil
}

// Up reports whether datagrams get through. A nil path is down.
func (p *Path) Up(now time.Duration) bool { return p != nil && now < p.upUntil }

// Addr is the client's confirmed address.
func (p *Path) Addr() netip.AddrPort { return p.addr }

// Seal returns the datagram of an unreliable frame, in buffer's memory if that
// has room for MaxDatagram.
func (s *State) Seal(p *Path, buffer []byte, key int, f *musterv1.Frame) ([]byte, *musterv1.Error) {
	if err := checkKey(key, f); err != nil {
		return nil, err
	}
	st := stamp{key: uint64(key), serial: s.serial + 1}
	plain, err := p.encode(buffer, f, st)
	if err != nil {
		return nil, unencodable(err)
	}
	const tags = 2
	if len(plain)-datagramHeader-tags-protowire.SizeVarint(st.key)-protowire.SizeVarint(st.serial) > MaxUnreliable {
		return nil, unreliableTooLarge()
	}
	s.serial++
	return s.seal(p, plain), nil
}

func (s *State) seal(p *Path, plain []byte) []byte {
	datagram := p.seal(plain)
	s.traffic.countOut(len(datagram))
	return datagram
}

// Open is Unseal and then Accept.
func (s *State) Open(p *Path, datagram []byte) *musterv1.Frame {
	return s.Accept(s.Unseal(p, datagram))
}

// Unseal decrypts a datagram in place. It returns nil for one that is forged or repeated.
func (s *State) Unseal(p *Path, datagram []byte) []byte {
	plain, ok := p.open(datagram)
	if ok {
		s.traffic.countIn(len(datagram))
	}
	return plain
}

// Accept decodes an unsealed datagram. It returns nil for one that is empty, stale or
// malformed, and otherwise a Ping, a Pong or an unreliable frame.
func (s *State) Accept(plain []byte) *musterv1.Frame {
	var ok bool
	f, err := Proto.Decode(plain)
	switch {
	case err != nil:
		return nil
	case f.GetKey() != 0:
		ok, _ = s.fresh(f, len(plain))
	default:
		ok = f.GetPing() != nil || f.GetPong() != nil
	}
	if !ok {
		return nil
	}
	return f
}

func (p *Path) lossPercent() uint32 { return uint32(100*p.window.loss() + 0.5) }

// Arrival is a datagram that the server has opened.
type Arrival struct {
	Frame *musterv1.Frame // nil if it was skimmed
	Size  int
	From  netip.AddrPort
}

// Serve is the server's part in proving a path. It returns a datagram to send to
// a.From, or nil. random makes challenges, and clock reads the server's clock.
func (s *State) Serve(p *Path, a Arrival, now time.Duration, random func() uint64, clock func() time.Time) []byte {
	if pong := a.Frame.GetPong(); pong != nil {
		if a.From == p.challenged && pong.GetToken()-p.firstChallenge <= p.lastChallenge-p.firstChallenge {
			if pong.GetToken() == p.lastChallenge {
				s.traffic.timeRoundTrip(now - p.challengedAt)
			}
			p.addr, p.challenged = a.From, netip.AddrPort{}
			p.upUntil, p.peerLoss = now+PathLife, min(pong.GetLossPercent(), 100)
		}
		return nil
	}
	ping := a.Frame.GetPing()
	if ping == nil && (a.From == p.addr || now-p.challengedAt < challengePause) {
		return nil
	}
	pong := &musterv1.Pong{Token: ping.GetToken(), Challenge: p.lastChallenge + 1, LossPercent: p.lossPercent()}
	renew := a.From != p.challenged
	if renew {
		pong.Challenge = random()
	}
	if ping != nil {
		pong.ClockUs = uint64(clock().UnixMicro())
	}
	plain, _ := p.encode(nil, PongFrame(pong), stamp{})
	if len(plain)-datagramHeader+datagramOverhead > a.Size {
		return nil
	}
	if renew {
		p.challenged, p.firstChallenge = a.From, pong.GetChallenge()
	}
	p.lastChallenge, p.challengedAt = pong.GetChallenge(), now
	return s.seal(p, plain)
}

// Tend is the client's part in proving a path. It returns a Ping if one is due, and
// how long to wait before calling again.
func (s *State) Tend(p *Path, now time.Duration) (datagram []byte, wait time.Duration) {
	retry := min(max(PathRetry, 2*s.traffic.RTT), PathProbe)
	due := p.pingedAt + retry
	if p.unanswered == 0 {
		due = p.pingedAt + PathProbe
	} else if time.Duration(p.unanswered)*retry > PathLife {
		due = p.pingedAt + PathRetryBlocked
	}
	if now < due && p.counter > 0 {
		return nil, due - now
	}
	p.pingedAt = now
	p.unanswered++
	ping := &musterv1.Ping{Token: TimeToken(now), Padding: make([]byte, pingPadding)}
	plain, _ := p.encode(nil, &musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: ping}}, stamp{})
	return s.seal(p, plain), retry
}

// Echo takes a Pong that came to the client in a datagram, and returns the answer to its challenge.
func (s *State) Echo(p *Path, pong *musterv1.Pong, clock *Clock, now time.Duration) []byte {
	p.upUntil, p.unanswered, p.peerLoss = now+PathLife, 0, min(pong.GetLossPercent(), 100)
	s.Time(pong, clock, now)
	plain, _ := p.encode(nil, PongFrame(&musterv1.Pong{Token: pong.GetChallenge(), LossPercent: p.lossPercent()}), stamp{})
	return s.seal(p, plain)
}
