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

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	httpReadTimeout = 30 * time.Second
	httpIdleTimeout = time.Minute
)

// rawConn is the context key of a request's net.Conn.
type rawConn struct{}

func (g *Gate) newServer(web http.Handler) *http.Server {
	if web == nil {
		web = http.NotFoundHandler()
	}
	return &http.Server{
		Handler: g.front.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case link.WebPath:
				g.upgrade(w, r)
			case link.PingPath:
				w.Header().Set("Access-Control-Allow-Origin", "*")
				w.Header().Set("Cache-Control", "no-store")
				w.WriteHeader(http.StatusNoContent)
			default:
				web.ServeHTTP(w, r)
			}
		})),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, rawConn{}, conn)
		},
		ReadHeaderTimeout: g.timing.hello,
		ReadTimeout:       httpReadTimeout,
		IdleTimeout:       httpIdleTimeout,
		MaxHeaderBytes:    front.MaxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(g.log.Handler(), slog.LevelDebug),
	}
}

func (g *Gate) upgrade(w http.ResponseWriter, r *http.Request) {
	codec, ok := offeredCodec(r)
	if !ok {
		http.Error(w, fmt.Sprintf("open %s as a WebSocket with the subprotocol %s or %s", link.WebPath, link.Proto, link.JSON), http.StatusBadRequest)
		return
	}
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{string(codec)},
		InsecureSkipVerify: true, // the origin has been checked
	})
	if err != nil {
		return // Accept has answered
	}
	c := g.track(codec, r.RemoteAddr)
	if c == nil {
		_ = ws.CloseNow()
		return
	}
	// Refused on the socket, since a page cannot read why an upgrade failed.
	if origin := r.Header.Get("Origin"); !g.origins.Allow(origin, r.Host) {
		c.refuseSoon(musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "pages of %.200q may not connect here; add that origin to node.origins", origin))
	}
	// Returning frees the request and the server's goroutine.
	go serveBlocking(c, socket.Web(ws, r.Context().Value(rawConn{}).(net.Conn)), func() { _ = ws.CloseNow() })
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
