// Package wire is the network between the processes of a run: TCP relays on loopback
// that know both ends of each connection by name. So one direction between two ends can
// be blocked or slowed, and any number of such rules can hold at once.
package wire

import (
	"net"
	"slices"
	"sync"
	"time"
)

// Rule holds back the bytes that flow from one of From to one of To, whichever dialled.
// They arrive when it is lifted, as they would over TCP.
type Rule struct {
	From, To []string
	// Delay lets them through that much later. Zero lets nothing through, not even a close.
	Delay time.Duration
}

// Net is safe for concurrent use.
type Net struct {
	mu      sync.Mutex // guards the rest
	changed *sync.Cond
	rules   []*Rule
}

// New returns a network with no rules.
func New() *Net {
	n := new(Net)
	n.changed = sync.NewCond(&n.mu)
	return n
}

// Impose applies a rule to open and new connections alike, until lift is called.
func (n *Net) Impose(r Rule) (lift func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = append(n.rules, &r)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.rules = slices.DeleteFunc(n.rules, func(other *Rule) bool { return other == &r })
		n.changed.Broadcast()
	}
}

// pass returns when bytes that were sent at this time may arrive.
func (n *Net) pass(from, to string, sent time.Time) {
	var delay time.Duration
	blocks := func(r *Rule) bool {
		if !slices.Contains(r.From, from) || !slices.Contains(r.To, to) {
			return false
		}
		delay = max(delay, r.Delay)
		return r.Delay == 0
	}
	n.mu.Lock()
	for slices.ContainsFunc(n.rules, blocks) {
		n.changed.Wait()
	}
	n.mu.Unlock()
	time.Sleep(time.Until(sent.Add(delay)))
}

// Relay leads to the end `to` at target. caller names the other end of a new connection,
// or with "" refuses it. Closing the listener leaves the open connections to their ends.
func (n *Net) Relay(to, target string, caller func(net.Conn) string) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if from := caller(client); from != "" {
					n.join(client, from, to, target)
				}
			}()
		}
	}()
	return listener, nil
}

func (n *Net) join(client net.Conn, from, to, target string) {
	n.pass(from, to, time.Now())
	server, err := net.DialTimeout("tcp", target, 10*time.Second)
	if err != nil {
		return
	}
	defer server.Close()
	var requests sync.WaitGroup
	requests.Go(func() { n.pump(server, client, from, to) })
	n.pump(client, server, to, from)
	requests.Wait()
}

// pump copies one direction, and then passes its end on. It reads ahead, so that a delay
// does not also limit the rate.
func (n *Net) pump(dst, src net.Conn, from, to string) {
	type segment struct {
		data []byte
		sent time.Time
	}
	flight := make(chan segment, 256)
	go func() {
		defer close(flight)
		for buf := make([]byte, 16<<10); ; {
			size, err := src.Read(buf)
			if flight <- (segment{slices.Clone(buf[:size]), time.Now()}); err != nil {
				return
			}
		}
	}()
	for s := range flight {
		n.pass(from, to, s.sent)
		if _, err := dst.Write(s.data); err != nil {
			_ = src.Close() // which ends the reader
		}
	}
	_ = dst.(*net.TCPConn).CloseWrite()
}
