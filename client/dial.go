package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const dialTimeout = 10 * time.Second

// tlsScheme marks a TCP address of Login that speaks TLS.
const tlsScheme = "tls://"

func isWebSocket(addr string) bool {
	return strings.Contains(addr, "://") && !strings.HasPrefix(addr, tlsScheme)
}

// dialer is how a session reaches its doors.
type dialer struct {
	web, noUDP bool
	tls        *tls.Config
	cache      contentFolder
	dial       func(ctx context.Context, network, addr string) (net.Conn, error)
}

// door opens the sockets of one link.
type door struct {
	hop    *musterv1.Hop
	dialer dialer
	trail  trail
	socket func(context.Context) (socket.Socket, error)
	udp    func(context.Context) (net.Conn, error) // nil for none
}

// openLogin opens a link to the address that the user gave.
func openLogin(ctx context.Context, addr string, d dialer) (*conn, error) {
	bare, secure := strings.CutPrefix(addr, tlsScheme)
	to := d.door(&musterv1.Hop{PublicAddr: bare, Tls: secure, WebsocketUrl: addr})
	s, err := to.socket(ctx)
	if err != nil {
		return nil, unreachable(ctx, "cannot reach Login at %s (%v); check the address and that the cluster is running", addr, err)
	}
	c, err := open(ctx, to, s, "", nil)
	if musterv1.CodeOf(err) == musterv1.Code_CODE_CONNECTION_LOST && !secure && !d.web {
		return nil, fmt.Errorf("%w; if Login speaks TLS, its address is %s%s", err, tlsScheme, addr)
	}
	return c, err
}

// follow opens the door that a hop leads to.
func follow(ctx context.Context, hop *musterv1.Hop, d dialer, r receiver) (*conn, error) {
	return d.door(hop).follow(ctx, r)
}

func (to door) follow(ctx context.Context, r receiver) (*conn, error) {
	hop, d := to.hop, to.dialer
	s, err := to.socket(ctx)
	if err != nil {
		addr := hop.GetPublicAddr()
		if d.web {
			addr = hop.GetWebsocketUrl()
		}
		return nil, unreachable(ctx, "cannot reach node %s at %s (%v); its node.public_host must be an address that clients can reach",
			hop.GetNodeId(), addr, err)
	}
	return open(ctx, to, s, hop.GetPass(), r)
}

func unreachable(ctx context.Context, format string, args ...any) error {
	err := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, format, args...)
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return err
}

func (d dialer) door(hop *musterv1.Hop) (to door) {
	to.hop, to.dialer = hop, d
	host, _, _ := net.SplitHostPort(hop.GetPublicAddr())
	// Datagrams go to whichever of the host's addresses took the first socket.
	reached := host
	to.socket = func(ctx context.Context) (socket.Socket, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if d.web {
			return d.dialWebSocket(ctx, hop.GetWebsocketUrl())
		}
		raw, err := d.dial(ctx, "tcp", hop.GetPublicAddr())
		if err != nil {
			return nil, err
		}
		if peer, ok := raw.RemoteAddr().(*net.TCPAddr); ok {
			reached = peer.AddrPort().Addr().Unmap().String()
		}
		if hop.GetTls() {
			raw, err = d.encrypt(ctx, raw, host)
		}
		return socket.Stream(raw), err
	}
	if !d.web && !d.noUDP && hop.GetUdpPort() != 0 {
		to.udp = func(ctx context.Context) (net.Conn, error) {
			return d.dial(ctx, "udp", net.JoinHostPort(reached, strconv.Itoa(int(hop.GetUdpPort()))))
		}
	}
	return to
}

func (d dialer) encrypt(ctx context.Context, raw net.Conn, host string) (net.Conn, error) {
	config := cmp.Or(d.tls, new(tls.Config)).Clone()
	config.ServerName = cmp.Or(config.ServerName, host)
	secure := tls.Client(raw, config)
	err := secure.HandshakeContext(ctx)
	if err != nil {
		_ = raw.Close()
	}
	return secure, err
}

func (d dialer) dialWebSocket(ctx context.Context, addr string) (socket.Socket, error) {
	u, err := url.Parse(addr)
	if err != nil {
		return nil, err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = link.WebPath
	}
	var raw net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { raw = got.Conn }})
	// A transport of its own keeps the connection out of any pool.
	transport := &http.Transport{DialContext: d.dial, TLSClientConfig: d.tls}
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
