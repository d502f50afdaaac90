package rig

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Door is one way to a node's links.
type Door struct {
	// Addr is a HOST:PORT, or a WebSocket URL.
	Addr  string
	Codec link.Codec
	// TLS is nil for a plain port.
	TLS *tls.Config
}

// Doors returns the ways to the node of a hop, by name.
func Doors(hop *musterv1.Hop, config *tls.Config) map[string]Door {
	return map[string]Door{
		"tcp":       {hop.GetPublicAddr(), link.Proto, config},
		"websocket": {hop.GetWebsocketUrl(), link.Proto, config},
		"json":      {hop.GetWebsocketUrl(), link.JSON, config},
	}
}

// Wire is a socket at a door, for a test that sends what no SDK would. It is closed at
// cleanup, and fails the test if it breaks.
type Wire struct {
	socket.Socket
	// Conn is the connection under the frames.
	Conn net.Conn
	// Events are those that came while something else was awaited.
	Events []*musterv1.Frame

	t        testenv.T
	codec    link.Codec
	seq, ack uint64
}

// Dial opens a socket and sends nothing.
func (d Door) Dial(t testenv.T) *Wire {
	t.Helper()
	w := &Wire{t: t, codec: d.Codec}
	var err error
	if strings.Contains(d.Addr, "://") {
		var ws *websocket.Conn
		transport := &http.Transport{TLSClientConfig: d.TLS, DialContext: func(_ context.Context, network, addr string) (_ net.Conn, err error) {
			w.Conn, err = net.DialTimeout(network, addr, Patience)
			return w.Conn, err
		}}
		//nolint:bodyclose // the library does
		ws, _, err = websocket.Dial(context.Background(), d.Addr, &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}, Subprotocols: []string{string(d.Codec)}})
		if err == nil {
			w.Socket = socket.Web(ws, w.Conn)
		}
	} else if w.Conn, err = net.DialTimeout("tcp", d.Addr, Patience); err == nil {
		if d.TLS != nil {
			config := d.TLS.Clone()
			config.ServerName, _, _ = net.SplitHostPort(d.Addr)
			w.Conn = tls.Client(w.Conn, config)
		}
		w.Socket = socket.Stream(w.Conn)
	}
	if err != nil {
		t.Fatalf("dial %s: %v", d.Addr, err)
	}
	t.Cleanup(w.Close)
	return w
}

// Resume dials d, and shows a resume secret as the client of this wire would.
func (w *Wire) Resume(d Door, hello *musterv1.Hello) (*Wire, *musterv1.Welcome, error) {
	w.t.Helper()
	next := d.Dial(w.t)
	next.seq, next.ack = w.seq, w.ack
	welcome, err := next.Hello(hello)
	return next, welcome, err
}

// Encode numbers f if it is reliable, and returns it for Write.
func (w *Wire) Encode(f *musterv1.Frame) []byte {
	w.t.Helper()
	if f.Ack = w.ack; link.Reliable(f) {
		w.seq++
		f.Seq = w.seq
	}
	stream, err := link.Append(nil, w.codec, f, 1<<30)
	if err != nil {
		w.t.Fatalf("encode a frame: %v", err)
	}
	return stream
}

// Send writes a frame. A refusal may break the socket first, so only a read tells how it went.
func (w *Wire) Send(f *musterv1.Frame) {
	w.t.Helper()
	_ = w.Conn.SetDeadline(time.Now().Add(Patience))
	_ = w.Write(w.Encode(f))
}

// Next returns the next frame that is not a ping.
func (w *Wire) Next() *musterv1.Frame {
	w.t.Helper()
	_ = w.Conn.SetDeadline(time.Now().Add(Patience))
	for {
		data, err := w.Read(link.MaxServerFrame)
		if err != nil {
			w.t.Fatalf("the socket to %s ended without a reason: %v", w.Conn.RemoteAddr(), err)
		}
		f, fault := w.codec.Decode(data)
		if f == nil {
			w.t.Fatalf("decode a frame: %v", fault)
		}
		if w.ack = max(w.ack, f.GetSeq()); f.GetPing() == nil {
			return f
		}
		_ = w.Write(w.Encode(link.PongFrame(&musterv1.Pong{Token: f.GetPing().GetToken()})))
	}
}

// Hello returns the welcome, or the refusal. The first frame must be one of the two.
func (w *Wire) Hello(hello *musterv1.Hello) (*musterv1.Welcome, error) {
	w.t.Helper()
	hello.Version = link.Version
	w.Send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: hello}})
	return w.Welcome()
}

// Welcome is the second half of Hello.
func (w *Wire) Welcome() (*musterv1.Welcome, error) {
	w.t.Helper()
	f := w.Next()
	if f.GetClose() != nil {
		return nil, f.GetClose()
	} else if f.GetWelcome() == nil {
		w.t.Fatalf("the first frame is %v", f)
	}
	return f.GetWelcome(), nil
}

// Request returns the frame that asks m.
func Request(m proto.Message) *musterv1.Frame {
	packed, _ := musterv1.Pack(m) // the server refuses what is missing
	return &musterv1.Frame{Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: 1, Message: packed}}}
}

// Ask sends a request and returns its Answer.
func (w *Wire) Ask(request, reply proto.Message) error {
	w.t.Helper()
	w.Send(Request(request))
	return w.Answer(reply)
}

// Answer waits for a response, and decodes it unless reply is nil. The error is the
// response's, or the reason for which the link closed.
func (w *Wire) Answer(reply proto.Message) error {
	w.t.Helper()
	for {
		switch f := w.Next(); {
		case f.GetClose() != nil:
			return f.GetClose()
		case f.GetEvent() != nil:
			w.Events = append(w.Events, f)
		case f.GetResponse().GetError() != nil:
			return f.GetResponse().GetError()
		case f.GetResponse() != nil && reply != nil:
			return f.GetResponse().GetMessage().UnmarshalTo(reply)
		case f.GetResponse() != nil:
			return nil
		}
	}
}

// Reason waits for the link to close.
func (w *Wire) Reason() error {
	w.t.Helper()
	for {
		if reason := w.Next().GetClose(); reason != nil {
			return reason
		}
	}
}

// Leave ends the link on purpose.
func (w *Wire) Leave() {
	w.t.Helper()
	w.Send(link.CloseFrame(musterv1.Errorf(musterv1.Code_CODE_LEFT, "done")))
	_ = w.Reason()
	w.Close()
}
