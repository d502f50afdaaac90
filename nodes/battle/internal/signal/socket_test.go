package signal

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const silence = 30 * time.Second

// pipeListener keeps a server inside a synctest bubble.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// pair is a Socket with a viewer's limits, and its client.
type pair struct {
	t        *testing.T
	socket   *Socket
	client   *websocket.Conn
	raw      net.Conn
	received int
	ended    chan *musterv1.Error
}

func withPair(t *testing.T, test func(*testing.T, *pair)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		p := &pair{t: t, raw: near, ended: make(chan *musterv1.Error, 1)}
		accepted := make(chan *Socket, 1)
		listener := make(pipeListener, 1)
		listener <- far
		server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			socket, err := Accept(w, r, ViewerLimits(silence))
			if err != nil {
				t.Error(err)
				return
			}
			accepted <- socket
			p.ended <- socket.Serve(func(Message) { p.received++ })
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		dial := func(context.Context, string, string) (net.Conn, error) { return near, nil }
		var err error
		p.client, _, err = websocket.Dial(t.Context(), "ws://pipe", &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}}) //nolint:bodyclose // Dial closes it.
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = p.client.CloseNow() }()
		p.socket = <-accepted
		test(t, p)
	})
}

func (p *pair) endsWith(want musterv1.Code) {
	p.t.Helper()
	if got := <-p.ended; got.GetCode() != want {
		p.t.Fatalf("ended with %v, want %v", got, want)
	}
}

// told reads the client's next frame, which must be a final close.
func (p *pair) told(prefix string) {
	p.t.Helper()
	_, _, err := p.client.Read(p.t.Context())
	if c, _ := errors.AsType[websocket.CloseError](err); c.Code != websocket.StatusGoingAway || !strings.HasPrefix(c.Reason, prefix) {
		p.t.Fatalf("got %v, want 1001 and %s", err, prefix)
	}
}

func (p *pair) write(kind websocket.MessageType, text string) {
	p.t.Helper()
	if err := p.client.Write(p.t.Context(), kind, []byte(text)); err != nil {
		p.t.Fatal(err)
	}
}

func TestAPeerThatAnswersNoPingIsClosed(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		start := time.Now()
		go func() {
			for buffer := make([]byte, 256); ; {
				if _, err := p.raw.Read(buffer); err != nil {
					return
				}
			}
		}()
		p.endsWith(musterv1.Code_CODE_TIMED_OUT)
		if took := time.Since(start); took > (silence/2)+(silence/2)+closeTimeout {
			t.Fatalf("took %v", took)
		}
	})
}

func TestAQuietPeerThatAnswersPingsStays(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		time.AfterFunc(time.Hour+time.Second, func() { p.socket.Send([]byte("still here")) })
		if _, data, err := p.client.Read(t.Context()); string(data) != "still here" {
			t.Fatal(err)
		}
	})
}

func TestWhatWasQueuedArrivesBeforeALongReason(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.socket.Send([]byte("last words"))
		p.socket.Close(Final, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "%s", strings.Repeat("é", 200)))
		if _, data, err := p.client.Read(t.Context()); string(data) != "last words" {
			t.Fatal(err)
		}
		p.told("finished: éé")
		p.endsWith(musterv1.Code_CODE_FINISHED)
	})
}

func TestAPeerThatDoesNotReadIsClosedAsTooSlow(t *testing.T) {
	withPair(t, func(_ *testing.T, p *pair) {
		for range ViewerLimits(silence).Queue/1024 + 1 {
			p.socket.Send(make([]byte, 1024))
		}
		p.endsWith(musterv1.Code_CODE_TOO_SLOW)
	})
}

func TestAnOversizedMessageClosesTheSocket(t *testing.T) {
	withPair(t, func(_ *testing.T, p *pair) {
		p.write(websocket.MessageText, strings.Repeat(" ", ViewerLimits(silence).Message+1))
		p.told("too_large: ")
	})
}

func TestABurstIsServedAndAFloodIsClosed(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		for range 257 {
			p.write(websocket.MessageBinary, `{"type":"ping"}`)
		}
		p.told("rate_limited: ")
		p.endsWith(musterv1.Code_CODE_RATE_LIMITED)
		if p.received != 256 {
			t.Fatalf("received %d", p.received)
		}
	})
}

func TestHalfAFrameCannotHoldAClosingSocketOpen(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.write(websocket.MessageText, "not JSON")
		// The header of a masked text frame past the limit, and only part of its payload.
		frame := append([]byte{0x81, 0xff, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0}, make([]byte, ViewerLimits(silence).Message+1)...)
		if _, err := p.raw.Write(frame); err != nil {
			t.Fatal(err)
		}
		if _, err := p.raw.Read(make([]byte, 256)); err != nil {
			t.Fatal(err)
		}
		p.endsWith(musterv1.Code_CODE_TOO_LARGE)
	})
}
