package gate

import (
	"errors"
	"sync"

	"github.com/muster/muster/internal/gate/socket"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// blockingCarrier serves a socket with one goroutine that reads and one that writes.
type blockingCarrier struct {
	socket socket.Socket
	ready  chan struct{}
}

func (c *blockingCarrier) hangUp() { go c.socket.Close() }

func (c *blockingCarrier) wake() {
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// serveBlocking returns when the socket is gone, having called release and detached it.
func serveBlocking(owner *conn, s socket.Socket, release func()) {
	s = owner.gate.impairment.slow(s)
	c := &blockingCarrier{s, make(chan struct{}, 1)}
	gone := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { c.write(owner, gone) })
	owner.attach(c)

	c.read(owner)
	s.Close()
	close(gone)
	writer.Wait()
	release()
	owner.detach()
}

func (c *blockingCarrier) read(owner *conn) {
	for limit, open := owner.frameLimit(); open; limit, open = owner.frameLimit() {
		data, err := c.socket.Read(limit)
		if refusal, ok := errors.AsType[*musterv1.Error](err); ok {
			owner.fail(refusal)
		} else if err != nil {
			return
		} else {
			inTurn(len(data), func() { owner.receive(data) })
		}
	}
	c.socket.Discard()
}

// write leaves a broken socket to the reader, which may yet find the client's close frame in it.
func (c *blockingCarrier) write(owner *conn, gone <-chan struct{}) {
	for {
		select {
		case <-gone:
			return
		case <-c.ready:
		}
		stream, last := owner.takeOutput()
		if c.socket.Write(stream) != nil {
			return
		}
		if last {
			c.socket.Finish()
			return
		}
	}
}
