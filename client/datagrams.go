package client

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// openDatagrams follows a Welcome, and uses its keys if it has any. Without a UDP socket,
// all rides the other. Only the goroutine that greets may call it.
func (c *conn) openDatagrams(ctx context.Context) {
	c.mu.Lock()
	keys, dial := c.welcome.GetUdp(), c.door.udp
	path, fault := c.state.NewPath(keys)
	c.mu.Unlock()
	if keys == nil || dial == nil || fault != nil {
		return
	}
	udp, err := dial(ctx)
	if err != nil {
		return
	}
	c.mu.Lock()
	c.closeDatagramsLocked()
	c.udp, c.path = udp, path
	c.mu.Unlock()
	c.tend(path)
	c.reading.Go(func() { c.readDatagrams(udp) })
}

func (c *conn) closeDatagramsLocked() {
	if c.udp != nil {
		_ = c.udp.Close()
	}
	c.udp, c.path = nil, nil
}

// tend keeps proving a path, or looking for one, for as long as it is the link's.
func (c *conn) tend(path *link.Path) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil || c.path != path {
		return
	}
	ping, wait := c.state.Tend(path, c.now())
	if ping != nil {
		_, _ = c.udp.Write(ping) // a failure is a loss
	}
	time.AfterFunc(wait, func() { c.tend(path) })
}

func (c *conn) readDatagrams(udp net.Conn) {
	buffer := make([]byte, link.MaxDatagram)
	for c.ctx.Err() == nil {
		n, err := udp.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue // it is about one datagram, such as one that met a closed port
		}
		if fault := c.handleDatagram(buffer[:n]); fault != nil {
			c.closeWith(fault)
		}
	}
}

func (c *conn) handleDatagram(datagram []byte) *musterv1.Error {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	var f *musterv1.Frame
	c.mu.Lock()
	if c.err == nil && c.path != nil {
		f = c.state.Open(c.path, datagram)
	}
	if pong := f.GetPong(); pong != nil {
		_, _ = c.udp.Write(c.state.Echo(c.path, pong, &c.clock, c.now()))
	} else if chunk := f.GetChunk(); chunk != nil {
		c.keepChunkLocked(chunk)
	}
	c.mu.Unlock()
	return c.deliver(f, len(datagram))
}

// sendUnreliable sends f under a key from 1 to link.MaxKey, and keeps none of it.
func (c *conn) sendUnreliable(key int, f *musterv1.Frame) error {
	return c.output(func(now time.Duration) *musterv1.Error { return c.sendUnreliableLocked(key, f, now) })
}

func (c *conn) sendUnreliableLocked(key int, f *musterv1.Frame, now time.Duration) *musterv1.Error {
	if !c.path.Up(now) {
		return c.state.Ride(key, f, now)
	}
	datagram, err := c.state.Seal(c.path, make([]byte, 0, 256), key, f)
	if err == nil {
		_, _ = c.udp.Write(datagram)
	}
	return err
}
