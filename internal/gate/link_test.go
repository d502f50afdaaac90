package gate

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (f *fixture) wantNoLinks() {
	f.Helper()
	testenv.Eventually(f, patience, func() error {
		if n := f.gate.Links(); n != 0 {
			return fmt.Errorf("%d links remain", n)
		}
		return nil
	})
}

func TestWhatAdmitSendsFollowsTheWelcome(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.onAdmit = func(_ context.Context, l *Link, pass string) error {
			l.Event(note(pass))
			return nil
		}
		f.serve()
		p := f.dial()
		p.hello("the pass")
		p.request(1, note("sent before the Welcome"))
		p.wantWelcome()
		p.wantEvent(note("the pass"))
		if r := p.read().GetResponse(); r.GetId() != 1 {
			f.Errorf("got %v, want the answer to the early request", r)
		}
		if got := await(f.T, f.sessions).link.RemoteAddr(); got != p.raw.LocalAddr().String() {
			f.Errorf("the remote address is %s, want %s", got, p.raw.LocalAddr())
		}
	})
}

func TestARefusedClientGetsOnlyThePublicReason(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.onAdmit = func(_ context.Context, l *Link, pass string) error {
			l.Event(note("dropped"))
			switch pass {
			case "old":
				return fmt.Errorf("secret: %w", musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "too old"))
			case "panic":
				panic("secret")
			}
			return errors.New("secret")
		}
		f.serve()
		for pass, code := range map[string]musterv1.Code{
			"old": musterv1.Code_CODE_PASS_EXPIRED, "panic": musterv1.Code_CODE_PANIC, "": musterv1.Code_CODE_INTERNAL,
		} {
			p := f.dial()
			p.hello(pass)
			if reason := p.wantClose(code); strings.Contains(reason.GetMessage(), "secret") {
				f.Errorf("the client was told %q", reason.GetMessage())
			}
			p.wantHangUp()
		}
		f.wantNoLinks()
	})
}

func TestASocketThatClosesDuringAdmitLeavesNothingBehind(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		entered := make(chan struct{})
		f.onAdmit = func(ctx context.Context, _ *Link, _ string) error {
			close(entered)
			<-ctx.Done()
			return nil // the check succeeded all the same
		}
		f.onReceive = func(context.Context, *Link, *musterv1.Request) { f.Error("Receive on a dead link") }
		f.serve()
		p := f.dial()
		p.hello("")
		p.request(1, note("never handled"))
		await(f.T, entered)
		p.socket.Close()
		await(f.T, f.sessions).wantClosed(musterv1.Code_CODE_CONNECTION_LOST)
		f.wantNoLinks()
	})
}

func TestAdmitMaySendAndCloseAtOnce(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.onAdmit = func(_ context.Context, l *Link, _ string) error {
			l.Event(note("the result"))
			l.Close(musterv1.Errorf(musterv1.Code_CODE_FINISHED, "over"))
			return nil
		}
		f.serve()
		p, s := f.join()
		p.wantEvent(note("the result"))
		p.wantClose(musterv1.Code_CODE_FINISHED)
		s.wantClosed(musterv1.Code_CODE_FINISHED)
	})
}

func TestRequestsAreHandledInOrderAndABlockedOneHoldsUpNoOtherLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		release := make(chan struct{})
		f.onReceive = func(_ context.Context, l *Link, r *musterv1.Request) {
			if r.GetId() == 1 {
				<-release
			}
			l.Reply(r, note("echo"), nil)
		}
		f.serve()
		blocked, _ := f.join()
		for id := range uint32(500) {
			blocked.request(id+1, note(""))
		}
		for range 4 { // so that one shares its event loop
			other, _ := f.join()
			other.wantEcho()
		}
		close(release)
		for id := range uint32(500) {
			if got := blocked.read().GetResponse().GetId(); got != id+1 {
				f.Fatalf("answer %d came where %d was due", got, id+1)
			}
		}
	})
}

func TestARequestWithoutAnIDIsAnsweredOnlyWhenItFails(t *testing.T) {
	f := newFixture(t)
	f.serve()
	p, s := f.join()
	s.link.Reply(&musterv1.Request{}, note("unwanted"), nil)
	s.link.Reply(&musterv1.Request{}, nil, musterv1.Errorf(musterv1.Code_CODE_REJECTED, "no"))
	p.wantRefusal(0, musterv1.Code_CODE_REJECTED)
}

func TestAHealthyClientSent500MessagesAtOnceGetsThemAll(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		padding := strings.Repeat("x", 1000)
		for i := range 500 {
			s.link.Event(note(padding + strconv.Itoa(i)))
		}
		for i := range 500 {
			p.wantEvent(note(padding + strconv.Itoa(i)))
		}
		p.wantEcho()
	})
}

func TestManySendersShareALinkAndAFrame(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		a, sa := f.join()
		b, sb := f.join()
		frame := &musterv1.Frame{Body: &musterv1.Frame_Event{Event: a.pack(note("shared"))}}
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() {
				for range 50 {
					sa.link.Send(frame)
					sb.link.Send(frame)
				}
			})
		}
		for range 200 { // read checks the numbering
			a.wantEvent(note("shared"))
			b.wantEvent(note("shared"))
		}
		senders.Wait()
	})
}

func TestAClientThatStopsReadingIsClosedAsTooSlowAndTheOthersGoOn(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		slow, slowSession := f.join()
		healthy, healthySession := f.join()
		const size = 128 << 10
		big := note(strings.Repeat("x", size))
		// The kernel's buffers take their share before ours fill.
		const bound = 2*link.MaxBacklog + 32<<20
		for sent := 0; slowSession.link.ctx.Err() == nil; sent += size {
			if sent > bound {
				f.Fatalf("still open after %d unread bytes", sent)
			}
			slowSession.link.Event(big)
			healthySession.link.Event(note("tick"))
			healthy.wantEvent(note("tick"))
		}
		slowSession.wantClosed(musterv1.Code_CODE_TOO_SLOW)
		healthy.wantEcho()

		last := slow.read()
		for last.GetEvent() != nil {
			last = slow.read()
		}
		if last.GetClose().GetCode() != musterv1.Code_CODE_TOO_SLOW {
			f.Errorf("the backlog ended with %v", last)
		}
	})
}

func TestCloseDeliversTheBacklogEvenWhileTheClientKeepsSending(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		big := note(strings.Repeat("x", 128<<10))
		for range 24 {
			s.link.Event(big)
		}
		s.link.Close(musterv1.Errorf(musterv1.Code_CODE_FINISHED, "over"))
		s.link.Event(note("too late"))
		s.link.Close(musterv1.Errorf(musterv1.Code_CODE_REPLACED, "too late"))
		for range 24 {
			p.request(0, note("unaware"))
			p.wantEvent(big)
		}
		p.wantClose(musterv1.Code_CODE_FINISHED)
		s.wantClosed(musterv1.Code_CODE_FINISHED)
	})
}

func TestASocketIsDroppedAfterTheLingerIfTheClientHoldsOn(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.gate.timing.linger = 10 * time.Millisecond
		f.serve()
		_, s := f.join()
		s.link.Close(nil)
		testenv.Eventually(f, patience, func() error {
			f.gate.mu.Lock()
			defer f.gate.mu.Unlock()
			if len(f.gate.open) > 0 {
				return errors.New("the socket is still open")
			}
			return nil
		})
	})
}

func TestAClientCannotChooseTheReasonThatItsSessionSees(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		p.send(&musterv1.Frame{Body: &musterv1.Frame_Close{Close: &musterv1.Error{Code: musterv1.Code_CODE_REPLACED}}})
		s.wantClosed(musterv1.Code_CODE_LEFT)
	})
}

func TestAPanicInReceiveClosesOnlyThatLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.onReceive = func(_ context.Context, l *Link, r *musterv1.Request) {
			if r.GetId() == 1 {
				panic("a bug")
			}
			l.Reply(r, note("echo"), nil)
		}
		f.serve()
		victim, s := f.join()
		other, _ := f.join()
		victim.request(1, note(""))
		victim.wantClose(musterv1.Code_CODE_PANIC)
		s.wantClosed(musterv1.Code_CODE_PANIC)
		other.wantEcho()
	})
}

func TestAnOversizedAnswerFailsItsRequestAndAnOversizedEventItsLink(t *testing.T) {
	f := newFixture(t)
	f.serve()
	p, s := f.join()
	huge := note(strings.Repeat("x", link.MaxServerFrame))
	s.link.Reply(&musterv1.Request{Id: 5}, huge, nil)
	p.wantRefusal(5, musterv1.Code_CODE_TOO_LARGE)
	s.link.Event(huge)
	p.wantClose(musterv1.Code_CODE_TOO_LARGE)
}
