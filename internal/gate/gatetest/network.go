package gatetest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

// Network dials for a client, over real sockets that a test can cut.
type Network struct {
	// Down fails every dial, and Refusing does so as a port would where nothing listens.
	Down, Refusing atomic.Bool
	// BlockUDP loses every datagram that the client sends.
	BlockUDP atomic.Bool

	mu      sync.Mutex // guards sockets
	sockets []*net.TCPConn
}

// Dial is for client.WithDialer.
func (n *Network) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	switch {
	case n.Down.Load():
		return nil, syscall.ENETUNREACH
	case n.Refusing.Load():
		return nil, syscall.ECONNREFUSED
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return blockable{conn, &n.BlockUDP}, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sockets = append(n.sockets, tcp)
	return conn, nil
}

// Cut resets every TCP socket, which discards what is under way.
func (n *Network) Cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.sockets {
		_ = s.SetLinger(0)
		_ = s.Close()
	}
	n.sockets = nil
}

type blockable struct {
	net.Conn
	blocked *atomic.Bool
}

func (b blockable) Write(p []byte) (int, error) {
	if b.blocked.Load() {
		return len(p), nil
	}
	return b.Conn.Write(p)
}
