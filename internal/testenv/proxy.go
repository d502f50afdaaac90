package testenv

import (
	"net"
	"sync"
	"time"
)

// Link is a TCP relay that a test can cut or turn into a black hole. Its methods
// are safe from any goroutine.
type Link struct {
	// Addr is the HOST:PORT to dial in place of the target.
	Addr string

	target string
	relays sync.WaitGroup

	mu              sync.Mutex // guards the fields below
	changed         sync.Cond
	conns           map[net.Conn]bool // open sockets, on both sides
	requestsBlocked bool
	repliesBlocked  bool
	closed          bool
}

// Proxy starts a relay to target.
func Proxy(t T, target string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatalf("proxy to %s: %v", target, err)
	}
	l := &Link{Addr: listener.Addr().String(), target: target, conns: map[net.Conn]bool{}}
	l.changed.L = &l.mu
	l.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if l.track(client) {
				l.relays.Go(func() { l.relay(client) })
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		l.change(func() { l.closed = true })
		l.Cut()
		l.relays.Wait()
	})
	return l
}

// Cut closes the open connections and discards what they hold. New ones work.
func (l *Link) Cut() {
	l.change(func() {
		for conn := range l.conns {
			_ = conn.Close()
		}
		clear(l.conns)
	})
}

// Block lets nothing through, not even a close, on open and new connections alike.
func (l *Link) Block() { l.change(func() { l.requestsBlocked, l.repliesBlocked = true, true }) }

// BlockReplies is Block for only the direction from the target to its clients.
func (l *Link) BlockReplies() { l.change(func() { l.requestsBlocked, l.repliesBlocked = false, true }) }

// Unblock ends a block. What was held back arrives, as it would over TCP.
func (l *Link) Unblock() { l.change(func() { l.requestsBlocked, l.repliesBlocked = false, false }) }

func (l *Link) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.changed.Broadcast()
}

// track adds conn to the open sockets, or closes it if the relay has ended.
func (l *Link) track(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		_ = conn.Close()
		return false
	}
	l.conns[conn] = true
	return true
}

func (l *Link) drop(conn net.Conn) {
	l.change(func() {
		_ = conn.Close()
		delete(l.conns, conn)
	})
}

// pass waits while a direction is blocked, and reports whether from is still open.
func (l *Link) pass(from net.Conn, blocked *bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for *blocked && l.conns[from] {
		l.changed.Wait()
	}
	return l.conns[from]
}

func (l *Link) relay(client net.Conn) {
	defer l.drop(client)
	if !l.pass(client, &l.requestsBlocked) {
		return
	}
	server, err := net.DialTimeout("tcp", l.target, 10*time.Second)
	if err != nil || !l.track(server) {
		return
	}
	defer l.drop(server)
	var requests sync.WaitGroup
	requests.Go(func() { l.pump(server, client, &l.requestsBlocked) })
	l.pump(client, server, &l.repliesBlocked)
	requests.Wait()
}

// pump copies one direction, and then passes its end on.
func (l *Link) pump(to, from net.Conn, blocked *bool) {
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if !l.pass(from, blocked) || err != nil {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}
