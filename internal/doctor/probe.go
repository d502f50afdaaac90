package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// resendEvery is how often a datagram is sent while none comes back.
	resendEvery = 250 * time.Millisecond
	// maxGreeting is the largest first frame that is read from a door.
	maxGreeting = 16 << 10
)

// dial returns a connection that ends with ctx. It takes any certificate and keeps it for
// that check to judge, so nothing secret may be sent on it.
func (e *exam) dial(ctx context.Context, addr string, secure bool) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if !secure {
		return conn, nil
	}
	host, _, _ := net.SplitHostPort(addr)
	encrypted := tls.Client(conn, &tls.Config{ServerName: host, InsecureSkipVerify: true}) //nolint:gosec // see above
	if err := encrypted.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("clients are told to speak TLS there, which fails (%w); check node.tls", err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.chains[addr] = encrypted.ConnectionState().PeerCertificates
	return encrypted, nil
}

// web makes requests with dial, past any proxy, and follows no redirect.
func (e *exam) web(ctx context.Context) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:    func(_ context.Context, _, addr string) (net.Conn, error) { return e.dial(ctx, addr, false) },
			DialTLSContext: func(_ context.Context, _, addr string) (net.Conn, error) { return e.dial(ctx, addr, true) },
		},
	}
}

// probeDoor says Hello with a pass that has expired, which opens no session.
func (e *exam) probeDoor(ctx context.Context, a address) error {
	hello := &musterv1.Hello{Version: link.Version}
	if a.node.told != nil && a.node.Role != cluster.Login {
		hello.Pass = a.node.told.ExpiredPass
	}
	stream, fault := link.Append(nil, link.Proto, &musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: hello}}, link.MaxHello)
	if fault != nil {
		return fault
	}
	exchange := e.exchangeTCP
	if a.carrier == overWeb {
		exchange = e.exchangeWeb
	}
	data, err := exchange(ctx, a, stream)
	if err != nil {
		return errors.Join(ctx.Err(), err)
	}
	f, _ := link.Proto.Decode(data)
	switch code := f.GetClose().GetCode(); {
	case f.GetWelcome() != nil && a.node.Role == cluster.Login: // any will do, as behind a load balancer
		return nil
	case f.GetWelcome() != nil:
		return fmt.Errorf("%s answers there", f.GetWelcome().GetNodeId())
	case code == musterv1.Code_CODE_PASS_EXPIRED, code == musterv1.Code_CODE_PASS_INVALID && hello.Pass == "" && a.node.Role != cluster.Login:
		return nil
	case code == musterv1.Code_CODE_PASS_INVALID:
		return errors.New("another node answers there")
	case f.GetClose() != nil:
		return f.GetClose()
	}
	return errNoDoor
}

var errNoDoor = errors.New("what answers there is no Muster door")

func (e *exam) exchangeTCP(ctx context.Context, a address, stream []byte) ([]byte, error) {
	conn, err := e.dial(ctx, strings.TrimPrefix(a.to, "tls://"), a.secure())
	if err != nil {
		return nil, err
	}
	s := socket.Stream(conn)
	if err := s.Write(stream); err != nil {
		return nil, err
	}
	data, err := s.Read(maxGreeting)
	if _, garbled := errors.AsType[*musterv1.Error](err); garbled {
		return nil, errNoDoor
	} else if err != nil {
		return nil, fmt.Errorf("it connects, and then gives no answer (%w)", err)
	}
	return data, nil
}

func (e *exam) exchangeWeb(ctx context.Context, a address, stream []byte) ([]byte, error) {
	to, err := url.Parse(a.to)
	if err != nil {
		return nil, err
	}
	if to.Path == "" || to.Path == "/" {
		to.Path = link.WebPath
	}
	ws, response, err := websocket.Dial(ctx, to.String(), &websocket.DialOptions{HTTPClient: e.web(ctx), Subprotocols: []string{string(link.Proto)}}) //nolint:bodyclose // the library owns it
	if err != nil && response != nil {
		return nil, fmt.Errorf("it answers %s, and opens no WebSocket", response.Status)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = ws.CloseNow() }()
	if err := ws.Write(ctx, websocket.MessageBinary, stream[link.HeaderSize:]); err != nil {
		return nil, err
	}
	_, data, err := ws.Read(ctx)
	return data, err
}

// probePage uses HEAD, for which an entrance gives out no seat.
func (e *exam) probePage(ctx context.Context, page string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, page, http.NoBody)
	if err != nil {
		return err
	}
	response, err := e.web(ctx).Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode == http.StatusNotFound || response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}

// probeUDP sends a datagram of the largest size that a link uses, until it comes back.
func probeUDP(ctx context.Context, addr string, id uint64) error {
	// As a client does, it takes the host's address at which a socket would first be tried.
	conn, err := new(net.Dialer).DialContext(ctx, "udp", addr)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	sent, got := make([]byte, link.MaxDatagram), make([]byte, link.MaxDatagram)
	_, _ = rand.Read(sent) // it never fails
	binary.BigEndian.PutUint64(sent, id)
	for ctx.Err() == nil {
		if _, err := conn.Write(sent); err != nil {
			return err
		}
		_ = conn.SetReadDeadline(time.Now().Add(resendEvery))
		n, err := conn.Read(got)
		if err == nil && bytes.Equal(got[:n], sent) {
			return nil
		} else if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return ctx.Err()
}
