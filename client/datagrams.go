package client

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// openDatagrams reports whether the link has a UDP socket. Without one, all rides the other.
func (c *conn) openDatagrams(ctx context.Context) bool {
	keys := c.welcome.GetUdp()
	if keys == nil || c.door.udp == nil {
		return false
	}
	path, fault := c.state.NewPath(keys)
	if fault != nil {
		return false
	}
	udp, err := c.door.udp(ctx)
	if err != nil {
		return false
	}
	c.udp, c.path = udp, path
	c.tend()
	return true
}

// tend keeps proving the path, or looking for one, until the link ends.
func (c *conn) tend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	ping, wait := c.state.Tend(c.path, c.now())
	if ping != nil {
		_, _ = c.udp.Write(ping) // a failure is a loss
	}
	time.AfterFunc(wait, c.tend)
}

func (c *conn) readDatagrams() {
	buffer := make([]byte, link.MaxDatagram)
	for c.ctx.Err() == nil {
		n, err := c.udp.Read(buffer)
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
	if c.err == nil {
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
