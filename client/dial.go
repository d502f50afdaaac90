package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const dialTimeout = 10 * time.Second

func isWebSocket(addr string) bool { return strings.Contains(addr, "://") }

// openLogin opens a link to the address that the user gave.
func openLogin(ctx context.Context, addr string) (*conn, error) {
	s, err := dial(ctx, addr)
	if err != nil {
		return nil, unreachable(ctx, "cannot reach Login at %s (%v); check the address and that the cluster is running", addr, err)
	}
	return open(ctx, s, "", nil)
}

// follow opens the door that a hop leads to.
func follow(ctx context.Context, hop *musterv1.Hop, web bool, r receiver) (*conn, error) {
	addr := hop.GetPublicAddr()
	if web {
		addr = hop.GetWebsocketUrl()
	}
	s, err := dial(ctx, addr)
	if err != nil {
		return nil, unreachable(ctx, "cannot reach node %s at %s (%v); its node.public_host must be an address that clients can reach",
			hop.GetNodeId(), addr, err)
	}
	return open(ctx, s, hop.GetPass(), r)
}

func unreachable(ctx context.Context, format string, args ...any) error {
	err := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, format, args...)
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return err
}

func dial(ctx context.Context, addr string) (socket.Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if isWebSocket(addr) {
		return dialWebSocket(ctx, addr)
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return socket.Stream(raw), nil
}

func dialWebSocket(ctx context.Context, addr string) (socket.Socket, error) {
	u, err := url.Parse(addr)
	if err != nil {
		return nil, err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = link.Path
	}
	var raw net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { raw = got.Conn }})
	// A transport of its own keeps the connection out of any pool.
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	ws, _, err := websocket.Dial(ctx, u.String(), &websocket.DialOptions{ //nolint:bodyclose // the library owns it
		HTTPClient:   &http.Client{Transport: transport},
		Subprotocols: []string{string(link.Proto)},
	})
	if err != nil {
		return nil, err
	}
	if ws.Subprotocol() != string(link.Proto) {
		return nil, errors.Join(fmt.Errorf("it does not speak %s", link.Proto), ws.CloseNow())
	}
	return socket.Web(ws, raw), nil
}
