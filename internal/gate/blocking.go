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
func serveBlocking(l *Link, s socket.Socket, release func()) {
	c := &blockingCarrier{s, make(chan struct{}, 1)}
	gone := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { c.write(l, gone) })
	l.attach(c)

	c.read(l)
	s.Close()
	close(gone)
	writer.Wait()
	release()
	l.detach()
}

func (c *blockingCarrier) read(l *Link) {
	for limit, open := l.frameLimit(); open; limit, open = l.frameLimit() {
		data, err := c.socket.Read(limit)
		if refusal, ok := errors.AsType[*musterv1.Error](err); ok {
			l.Close(refusal)
		} else if err != nil {
			return
		} else {
			l.receive(data)
		}
	}
	c.socket.Discard()
}

// write leaves a broken socket to the reader, which may yet find the client's close frame in it.
func (c *blockingCarrier) write(l *Link, gone <-chan struct{}) {
	for {
		select {
		case <-gone:
			return
		case <-c.ready:
		}
		stream, last := l.takeOutput()
		if c.socket.Write(stream) != nil {
			return
		}
		if last {
			c.socket.Finish()
			return
		}
	}
}
