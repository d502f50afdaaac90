// Package socket moves encoded frames over a blocking connection, for both ends of a link.
package socket

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/link"
)

// Socket allows one reader and one writer at a time.
type Socket interface {
	// Read returns the next frame. A frame past limit is a *musterv1.Error, and
	// leaves the socket open so that the peer can be told.
	Read(limit int) ([]byte, error)
	// Write sends the frames of a stream that link.Append made.
	Write(stream []byte) error
	// Finish tells the peer that nothing more will be written. It may block until Close.
	Finish()
	// Discard drops input until the socket breaks.
	Discard()
	// Close breaks the socket at once, from any goroutine.
	Close()
}

// readBuffer is small because every idle socket has one. Larger frames bypass it.
const readBuffer = 1 << 10

// Stream carries length-prefixed frames on conn.
func Stream(conn net.Conn) Socket { return &stream{conn, bufio.NewReaderSize(conn, readBuffer)} }

type stream struct {
	conn net.Conn
	in   *bufio.Reader
}

func (s *stream) Read(limit int) ([]byte, error) {
	var header [link.HeaderSize]byte
	if _, err := io.ReadFull(s.in, header[:]); err != nil {
		return nil, err
	}
	size, refusal := link.Size(header, limit)
	if refusal != nil {
		return nil, refusal
	}
	data := make([]byte, size)
	_, err := io.ReadFull(s.in, data)
	return data, err
}

func (s *stream) Write(stream []byte) error {
	_, err := s.conn.Write(stream)
	return err
}

func (s *stream) Finish() {
	if half, ok := s.conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

func (s *stream) Discard() { _, _ = io.Copy(io.Discard, s.in) }
func (s *stream) Close()   { breakConn(s.conn) }

// breakConn closes conn without TLS's last word, which a peer that does not read would hold up.
func breakConn(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

// Web carries one frame in each message of ws. raw is the connection under ws:
// closing that is the only way to interrupt the library's closing handshake.
func Web(ws *websocket.Conn, raw net.Conn) Socket {
	// The library's own limit would close the socket before the reason is sent.
	ws.SetReadLimit(-1)
	kind := websocket.MessageBinary
	if link.Codec(ws.Subprotocol()) == link.JSON {
		kind = websocket.MessageText
	}
	return &web{ws: ws, raw: raw, kind: kind}
}

type web struct {
	ws     *websocket.Conn
	raw    net.Conn
	kind   websocket.MessageType
	unread io.Reader // the rest of a message that was too large
}

func (w *web) Read(limit int) ([]byte, error) {
	_, message, err := w.ws.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(message, int64(limit)+1))
	if len(data) > limit {
		w.unread = message
		return nil, link.TooLarge(limit)
	}
	return data, err
}

func (w *web) Write(stream []byte) error {
	for frame := range link.Frames(stream) {
		if err := w.ws.Write(context.Background(), w.kind, frame); err != nil {
			return err
		}
	}
	return nil
}

func (w *web) Finish() { _ = w.ws.Close(websocket.StatusNormalClosure, "") }

func (w *web) Discard() {
	var err error
	for message := w.unread; err == nil; _, message, err = w.ws.Reader(context.Background()) {
		if message != nil {
			_, _ = io.Copy(io.Discard, message)
		}
	}
}

func (w *web) Close() { breakConn(w.raw) }
