package actorsys

import (
	"sync"

	"google.golang.org/protobuf/proto"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Network joins the nodes of one test without sockets, and can lose chosen batches.
// The zero value is ready.
type Network struct {
	mu    sync.Mutex // guards all
	nodes map[string]func(*nodev1.Batch)
	lose  func(from, to string, b *nodev1.Batch) bool
}

// Lose drops the batches for which lose is true; nil drops none. lose may be called
// from several goroutines.
func (n *Network) Lose(lose func(from, to string, b *nodev1.Batch) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lose = lose
}

// Listen returns a transport at any address that is not in use.
func (n *Network) Listen(addr string) Transport {
	return &networkPort{network: n, addr: addr}
}

type networkPort struct {
	network *Network
	addr    string
	closed  bool // guarded by network.mu
}

func (p *networkPort) Addr() string { return p.addr }

func (p *networkPort) serve(receive func(*nodev1.Batch)) {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	if p.network.nodes == nil {
		p.network.nodes = map[string]func(*nodev1.Batch){}
	}
	p.network.nodes[p.addr] = receive
}

func (p *networkPort) Close() {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	if !p.closed {
		p.closed = true
		delete(p.network.nodes, p.addr)
	}
}

func (p *networkPort) dial(addr string, pull func() *nodev1.Batch) line {
	return &networkLine{from: p, to: addr, pull: pull}
}

type networkLine struct {
	from    *networkPort
	to      string
	pull    func() *nodev1.Batch
	writing sync.Mutex // keeps batches in the order in which they were pulled
}

func (l *networkLine) hangUp() {}

func (l *networkLine) kick() {
	go func() {
		l.writing.Lock()
		defer l.writing.Unlock()
		b := l.pull()
		n := l.from.network
		n.mu.Lock()
		receive, lose, closed := n.nodes[l.to], n.lose, l.from.closed
		n.mu.Unlock()
		if b = proto.CloneOf(b); b != nil && receive != nil && !closed && (lose == nil || !lose(l.from.addr, l.to, b)) {
			receive(b)
		}
	}()
}
