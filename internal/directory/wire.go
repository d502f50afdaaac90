package directory

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	// lastWord is how long a command that is under way to an old master has for its reply.
	lastWord = 500 * time.Millisecond
)

// wires makes a client's connections and keeps hold of them, since its pool cannot be
// told to let go of a server.
type wires struct {
	tls *tls.Config // nil for none
	// breaks counts the connections that a server has closed.
	breaks atomic.Uint64

	mu   sync.Mutex // guards the rest
	to   string
	era  int // counts redirections
	open map[*wire]bool
}

// redirect retires every connection, and makes later ones to addr.
func (ws *wires) redirect(addr string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.open {
		w.retired.Store(true)
		time.AfterFunc(lastWord, func() { _ = w.raw.Close() })
	}
	ws.to, ws.era, ws.open = addr, ws.era+1, map[*wire]bool{}
}

func (ws *wires) target() (addr string, era int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.to, ws.era
}

func (ws *wires) dial(ctx context.Context, network string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for {
		addr, era := ws.target()
		w, err := ws.connect(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		ws.mu.Lock()
		current := era == ws.era
		if current {
			ws.open[w] = true
		}
		ws.mu.Unlock()
		if current {
			return w, nil
		}
		_ = w.raw.Close()
	}
}

func (ws *wires) connect(ctx context.Context, network, addr string) (*wire, error) {
	var dialer interface {
		DialContext(ctx context.Context, network, addr string) (net.Conn, error)
	} = new(net.Dialer)
	if ws.tls != nil {
		dialer = &tls.Dialer{Config: ws.tls}
	}
	conn, err := dialer.DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	w := &wire{Conn: conn, raw: conn, wires: ws, breaksBefore: ws.breaks.Load()}
	if secured, ok := conn.(*tls.Conn); ok {
		w.raw = secured.NetConn()
	}
	return w, nil
}

// wire is one connection.
type wire struct {
	net.Conn
	raw          net.Conn // below TLS
	wires        *wires
	breaksBefore uint64
	retired      atomic.Bool // closed from this end, or soon to be
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if timeout, ok := err.(net.Error); err != nil && (!ok || !timeout.Timeout()) && !w.retired.Load() { //nolint:errorlint // a Conn returns it bare
		w.wires.breaks.Add(1)
	}
	return n, err
}

func (w *wire) Close() error {
	w.retired.Store(true)
	w.wires.mu.Lock()
	delete(w.wires.open, w)
	w.wires.mu.Unlock()
	return w.Conn.Close()
}

// SyscallConn is how the pool tests an idle connection before it lends it. It must not
// peek below TLS, so there one broken connection condemns all that are older than the
// break. Else each of them would fail a command of its own after Redis has restarted.
func (w *wire) SyscallConn() (syscall.RawConn, error) {
	if plain, ok := w.Conn.(syscall.Conn); ok && !w.retired.Load() {
		return plain.SyscallConn()
	}
	if w.retired.Load() || w.wires.breaks.Load() != w.breaksBefore {
		return nil, net.ErrClosed
	}
	return opaque{}, nil
}

// opaque is a socket that shows nothing.
type opaque struct{}

func (opaque) Control(func(uintptr)) error    { return nil }
func (opaque) Read(func(uintptr) bool) error  { return nil }
func (opaque) Write(func(uintptr) bool) error { return nil }
