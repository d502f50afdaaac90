package gate

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (f *fixture) serveWithGrace() {
	f.gate.timing.grace = time.Hour
	f.serve()
}

// again asks for p's link on a new socket.
func (p *peer) again() *peer {
	next := p.dial()
	next.sent, next.received, next.welcome = p.sent, p.received, p.welcome
	next.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version, Resume: p.welcome.GetResume()}}})
	return next
}

func (s *session) awaitSuspension() {
	s.f.Helper()
	testenv.Eventually(s.f, patience, func() error {
		if !s.link.Stats().Suspended {
			return errors.New("the link still has its socket")
		}
		return nil
	})
}

// expire makes the link's timer fire now.
func (s *session) expire() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	s.link.timer.Reset(0)
}

func TestAResumedLinkGetsWhatItMissedAndItsSessionSeesNoBreak(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		p, s := f.join()
		p.wantEcho()
		s.link.Event(note("unread"))
		p.socket.Close()
		s.awaitSuspension()
		s.link.Event(note("meanwhile"))

		p = p.again()
		if welcome := p.read(); welcome.GetWelcome() == nil || welcome.GetAck() != 1 {
			f.Fatalf("got %v, want a Welcome that acknowledges the request", welcome)
		}
		p.wantEvent(note("unread"))
		p.wantEvent(note("meanwhile"))
		p.wantEcho()
		if stats := s.link.Stats(); stats.Suspended || stats.Resumes != 1 || len(s.reason)+len(f.sessions) > 0 {
			f.Errorf("the session saw a break, or the stats are wrong: %+v", stats)
		}
	})
}

func TestAClientThatReconnectsBeforeItsDropIsNoticedHasOneLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		old, s := f.join()
		p := old.again()
		p.wantWelcome()
		old.wantHangUp()
		p.wantEcho()
		if f.gate.Links() != 1 || s.link.RemoteAddr() != p.raw.LocalAddr().String() {
			f.Errorf("%d links, the first at %s", f.gate.Links(), s.link.RemoteAddr())
		}
	})
}

func TestAClientThatReconnectsTwiceAtOnceHasOneLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		old, s := f.join()
		winner, loser := old.again(), old.again()
		testenv.Eventually(f, patience, func() error {
			if n := s.link.Stats().Resumes; n != 2 {
				return fmt.Errorf("%d resumes", n)
			}
			return nil
		})
		if s.link.RemoteAddr() != winner.raw.LocalAddr().String() {
			winner, loser = loser, winner
		}
		loser.socket.Discard()
		winner.wantWelcome()
		winner.wantEcho()
		if n := f.gate.Links(); n != 1 {
			f.Errorf("%d links", n)
		}
	})
}

func TestAClientThatReconnectsExactlyAtTheDeadlineHasOneLinkOrANamedRefusal(t *testing.T) {
	f := newFixture(t)
	f.serveWithGrace()
	for round := range 40 {
		p, s := f.join()
		p.socket.Close()
		s.awaitSuspension()
		s.link.mu.Lock()
		deadline := s.link.timer
		s.link.mu.Unlock()
		p = p.again()
		deadline.Reset(time.Duration(round) * 10 * time.Microsecond)
		if first := p.read(); first.GetWelcome() != nil {
			p.wantEcho()
			s.link.Close(nil)
			s.wantClosed(musterv1.Code_CODE_LEFT)
		} else if first.GetClose().GetCode() == musterv1.Code_CODE_RESUME_FAILED {
			s.wantClosed(musterv1.Code_CODE_CONNECTION_LOST)
		} else {
			t.Fatalf("got %v", first)
		}
	}
	f.wantNoLinks()
}

func TestALinkEndsWithItsGraceAndAtOnceWithAGoodbye(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		p, s := f.join()
		p.socket.Close()
		s.awaitSuspension()
		s.expire()
		s.wantClosed(musterv1.Code_CODE_CONNECTION_LOST)
		p.again().wantClose(musterv1.Code_CODE_RESUME_FAILED)

		p, s = f.join()
		p.send(link.CloseFrame(&musterv1.Error{}))
		s.wantClosed(musterv1.Code_CODE_LEFT)
		p.again().wantClose(musterv1.Code_CODE_RESUME_FAILED)
	})
}

func TestAHalfOpenSocketIsDroppedAndItsLinkCanStillResume(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		p, s := f.join()
		s.link.Event(note("into the void"))
		for range link.PatientBeats + 1 {
			s.beat()
		}
		p.socket.Discard()
		p = p.again()
		p.wantWelcome()
		p.wantEvent(note("into the void"))
	})
}

func TestAClientThatMissedTheEndOfItsLinkGetsItOnANewSocket(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serveWithGrace()
		p, s := f.join()
		p.socket.Close()
		s.awaitSuspension()
		s.link.Event(note("the result"))
		s.link.Close(musterv1.Errorf(musterv1.Code_CODE_FINISHED, "over"))
		s.wantClosed(musterv1.Code_CODE_FINISHED)
		late := p.again()
		late.wantWelcome()
		late.wantEvent(note("the result"))
		late.wantClose(musterv1.Code_CODE_FINISHED)
	})
}

func TestASuspendedLinkKeepsABoundedBacklog(t *testing.T) {
	f := newFixture(t)
	f.serveWithGrace()
	p, s := f.join()
	p.socket.Close()
	s.awaitSuspension()
	const size = 128 << 10
	for range link.MaxBacklog/size + 1 {
		s.link.Event(note(strings.Repeat("x", size)))
	}
	s.wantClosed(musterv1.Code_CODE_TOO_SLOW)
	p.again().wantClose(musterv1.Code_CODE_TOO_SLOW)
}

func TestAnImpossibleResumeIsRefusedAndLeavesTheLinkAlone(t *testing.T) {
	f := newFixture(t)
	f.serveWithGrace()
	p, _ := f.join()
	p.wantEcho()
	p.wantEcho()
	for name, spoil := range map[string]func(*peer){
		"another secret":         func(p *peer) { p.welcome = &musterv1.Welcome{Resume: "guess"} },
		"an ack of nothing sent": func(p *peer) { p.received += 10 },
		"an ack taken back":      func(p *peer) { p.received = 0 },
		"another codec": func(p *peer) {
			p.fixture = &fixture{T: t, gate: f.gate, registry: f.registry, web: true, codec: link.JSON}
		},
	} {
		t.Log(name)
		other := *p
		spoil(&other)
		other.again().wantClose(musterv1.Code_CODE_RESUME_FAILED)
		p.wantEcho()
	}
}

func TestAStoppingGateEndsItsSuspendedLinks(t *testing.T) {
	f := newFixture(t)
	f.serveWithGrace()
	p, s := f.join()
	p.socket.Close()
	s.awaitSuspension()
	f.closeGate()
	s.wantClosed(musterv1.Code_CODE_SHUTTING_DOWN)
}
