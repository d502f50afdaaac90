package gate

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestBadFramesCloseTheirLinkWithANamedReason(t *testing.T) {
	const bad, large = musterv1.Code_CODE_BAD_FRAME, musterv1.Code_CODE_TOO_LARGE
	cases := []struct {
		name     string
		admitted bool
		code     musterv1.Code
		act      func(*peer)
	}{
		{"garbled first frame", false, bad, func(p *peer) { p.sendBytes("\xff\xff\xff") }},
		{"empty first frame", false, bad, func(p *peer) { p.sendBytes("") }},
		{"request before Hello", false, bad, func(p *peer) { p.request(1, note("")) }},
		{"oversized Hello", false, large, func(p *peer) { p.hello(strings.Repeat("x", link.MaxHello)) }},
		{"other version", false, musterv1.Code_CODE_VERSION_MISMATCH, func(p *peer) {
			p.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: link.Version + 1}}})
		}},
		{"garbled frame", true, bad, func(p *peer) { p.sendBytes("{\xff\xff") }},
		{"oversized frame", true, large, func(p *peer) { p.sendBytes(strings.Repeat("x", 4*link.MaxClientFrame)) }},
		{"second Hello", true, bad, func(p *peer) { p.hello("") }},
		{"a server's frame", true, bad, func(p *peer) { p.send(&musterv1.Frame{Body: &musterv1.Frame_Delta{Delta: &musterv1.Delta{}}}) }},
		{"gap in the numbers", true, bad, func(p *peer) {
			p.encode(requestFrame(1, p.pack(note("lost"))))
			p.request(2, note(""))
		}},
	}
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		bystander, _ := f.join()
		for _, c := range cases {
			f.Log(c.name)
			var (
				p *peer
				s *session
			)
			if c.admitted {
				p, s = f.join()
			} else {
				p = f.dial()
			}
			c.act(p)
			p.wantClose(c.code)
			p.wantHangUp()
			if s != nil {
				s.wantClosed(c.code)
			}
			bystander.wantEcho()
		}
	})
}

func TestABrowserOnTheTCPPortIsClosedAtOnce(t *testing.T) {
	f := newFixture(t)
	f.serve()
	p := f.dial()
	if _, err := p.raw.Write([]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")); err != nil {
		t.Fatal(err)
	}
	if reason := p.wantClose(musterv1.Code_CODE_BAD_FRAME); !strings.Contains(reason.GetMessage(), "HTTP port") {
		t.Errorf("the reason is %q, want it to point to the HTTP port", reason.GetMessage())
	}
	p.wantHangUp()
}

func TestFramesSurviveBeingSplitAnywhere(t *testing.T) {
	f := newFixture(t)
	f.serve()
	p, _ := f.join()
	text := note("split in two")
	for cut := 1; cut < 40; cut++ {
		// The Pong shows that the gate has read the first part by itself.
		ping, request := p.encode(link.PingFrame(1)), p.encode(requestFrame(1, p.pack(text)))
		_ = p.socket.Write(append(ping, request[:cut]...))
		if got := p.read(); got.GetPong().GetToken() != 1 {
			t.Fatalf("got %v, want the Pong", got)
		}
		_ = p.socket.Write(request[cut:])
		if got := p.read().GetResponse().GetMessage(); string(got.GetValue()) != string(p.pack(text).GetValue()) {
			t.Fatalf("cut at %d: the echo is %v", cut, got)
		}
	}
}

func TestABadMessageFailsItsRequestAndNotItsLink(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, _ := f.join()
		if f.codec == link.JSON {
			p.sendBytes(`{"seq":1,"request":{"id":1,"message":{"@type":"/no.Such","x":1}}}`)
			p.sendBytes(`{"seq":2,"request":{"id":2,"message":{"@type":"/muster.v1.Member","name":5}}}`)
			p.encode(requestFrame(1, nil)) // count those two
			p.encode(requestFrame(2, nil))
		} else {
			p.send(requestFrame(1, &anypb.Any{TypeUrl: "/no.Such"}))
			p.send(requestFrame(2, &anypb.Any{TypeUrl: "/muster.v1.Member", Value: []byte{0xff}}))
		}
		p.send(requestFrame(3, nil))
		if refusal := p.wantRefusal(1, musterv1.Code_CODE_UNKNOWN_MESSAGE); !strings.Contains(refusal, "no.Such") {
			f.Errorf("the refusal %q does not name the type", refusal)
		}
		p.wantRefusal(2, musterv1.Code_CODE_INVALID)
		p.wantRefusal(3, musterv1.Code_CODE_INVALID)
		p.wantEcho()
	})
}

func TestAFloodOfFramesIsRateLimited(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		for range link.FrameBurst - 2 { // the Hello and the echo are the other two
			p.send(&musterv1.Frame{})
		}
		p.wantEcho()
		for range 3 * link.FrameBurst {
			p.send(&musterv1.Frame{})
		}
		p.wantClose(musterv1.Code_CODE_RATE_LIMITED)
		s.wantClosed(musterv1.Code_CODE_RATE_LIMITED)
	})
}

func TestRequestsCannotPileUpBehindABlockedHandler(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.onReceive = func(ctx context.Context, _ *Link, _ *musterv1.Request) { <-ctx.Done() }
		f.serve()
		p, s := f.join()
		const size = link.MaxClientFrame / 2
		for range link.MaxQueuedBytes/size + 2 {
			p.request(1, note(strings.Repeat("x", size)))
		}
		p.wantClose(musterv1.Code_CODE_RATE_LIMITED)
		s.wantClosed(musterv1.Code_CODE_RATE_LIMITED)
	})
}

func TestASocketWithoutHelloTimesOut(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		f.gate.mu.Lock()
		f.gate.timing.hello = 10 * time.Millisecond // after Serve, so that the HTTP request has time
		f.gate.mu.Unlock()
		p := f.dial()
		p.wantClose(musterv1.Code_CODE_TIMED_OUT)
		p.wantHangUp()
	})
}

func TestASilentClientIsPingedAndThenTimesOut(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.serve()
		p, s := f.join()
		for range 3 { // a Pong buys more time
			for range link.PatientBeats {
				s.beat()
			}
			for range link.PatientBeats - 1 {
				if got := p.read(); got.GetPing() == nil {
					f.Fatalf("got %v, want a Ping", got)
				}
			}
			p.send(&musterv1.Frame{Body: &musterv1.Frame_Pong{Pong: &musterv1.Pong{}}})
			p.wantEcho()
			p.send(link.PingFrame(1)) // acknowledges the echo
			p.read()
		}
		// From here the link's own timer beats.
		s.link.mu.Lock()
		f.gate.timing.heartbeat = time.Millisecond
		s.link.timer.Reset(0)
		s.link.mu.Unlock()
		s.wantClosed(musterv1.Code_CODE_TIMED_OUT)
		for range link.PatientBeats - 1 {
			p.read()
		}
		p.wantClose(musterv1.Code_CODE_TIMED_OUT)
	})
}
