package gate

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
)

const (
	httpReadTimeout = 30 * time.Second
	httpIdleTimeout = time.Minute
	maxHeaderBytes  = 64 << 10
)

// rawConn is the context key of a request's net.Conn.
type rawConn struct{}

func (g *Gate) newServer(web http.Handler) *http.Server {
	if web == nil {
		web = http.NotFoundHandler()
	}
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == link.Path {
				g.upgrade(w, r)
			} else {
				web.ServeHTTP(w, r)
			}
		}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, rawConn{}, conn)
		},
		ReadHeaderTimeout: g.timing.hello,
		ReadTimeout:       httpReadTimeout,
		IdleTimeout:       httpIdleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(g.log.Handler(), slog.LevelWarn),
	}
}

func (g *Gate) upgrade(w http.ResponseWriter, r *http.Request) {
	codec, ok := offeredCodec(r)
	if !ok {
		http.Error(w, fmt.Sprintf("open %s as a WebSocket with the subprotocol %s or %s", link.Path, link.Proto, link.JSON), http.StatusBadRequest)
		return
	}
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols: []string{string(codec)},
		// Any origin: a page from Login dials other nodes, and a link is opened by
		// a pass or a password, never by a cookie that another site could borrow.
		InsecureSkipVerify: true,
	})
	if err != nil {
		return // Accept has answered
	}
	l := g.track(codec, r.RemoteAddr)
	if l == nil {
		_ = ws.CloseNow()
		return
	}
	// Returning frees the request and the server's goroutine.
	go serveBlocking(l, socket.Web(ws, r.Context().Value(rawConn{}).(net.Conn)), func() { _ = ws.CloseNow() })
}

// offeredCodec returns the first of the client's subprotocols that is ours.
func offeredCodec(r *http.Request) (link.Codec, bool) {
	for _, list := range r.Header.Values("Sec-WebSocket-Protocol") {
		for name := range strings.SplitSeq(list, ",") {
			if codec := link.Codec(strings.TrimSpace(name)); codec == link.Proto || codec == link.JSON {
				return codec, true
			}
		}
	}
	return "", false
}
