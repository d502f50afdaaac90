package socket

import (
	"net"
	"sync"
	"time"

	"github.com/muster/muster/internal/link"
)

// maxDelayed is how many reads, and how many writes, may be under way.
const maxDelayed = 256

// Delay returns a server's socket on which each frame read and each write takes
// as long as delay says. They keep their order.
func Delay(s Socket, delay func() time.Duration) Socket {
	d := &delayed{inner: s, delay: delay, in: make(chan parcel, maxDelayed), out: make(chan parcel, maxDelayed), closed: make(chan struct{})}
	go d.readAhead()
	go d.writeBehind()
	return d
}

type delayed struct {
	inner   Socket
	delay   func() time.Duration
	in, out chan parcel
	closed  chan struct{}
	once    sync.Once
}

// parcel is data on its way. With an error it is the last.
type parcel struct {
	data []byte
	err  error
	due  time.Time
}

func (d *delayed) post(to chan<- parcel, data []byte, err error) error {
	select {
	case to <- parcel{data, err, time.Now().Add(d.delay())}:
		return nil
	case <-d.closed:
		return net.ErrClosed
	}
}

func (d *delayed) collect(from <-chan parcel) ([]byte, error) {
	select {
	case p, more := <-from:
		select {
		case <-time.After(time.Until(p.due)):
			if more {
				return p.data, p.err
			}
		case <-d.closed:
		}
	case <-d.closed:
	}
	return nil, net.ErrClosed
}

func (d *delayed) readAhead() {
	defer close(d.in)
	for {
		data, err := d.inner.Read(link.MaxClientFrame)
		if d.post(d.in, data, err) != nil || err != nil {
			d.inner.Discard()
			return
		}
	}
}

func (d *delayed) writeBehind() {
	for {
		stream, err := d.collect(d.out)
		if err != nil {
			d.inner.Finish()
			return
		}
		_ = d.inner.Write(stream) // the reader finds a broken socket
	}
}

func (d *delayed) Read(limit int) ([]byte, error) {
	data, err := d.collect(d.in)
	if len(data) > limit {
		return nil, link.TooLarge(limit)
	}
	return data, err
}

func (d *delayed) Write(stream []byte) error { return d.post(d.out, stream, nil) }
func (d *delayed) Finish()                   { _ = d.post(d.out, nil, net.ErrClosed) }

func (d *delayed) Discard() {
	for range d.in { // dropping them is the point
	}
}

func (d *delayed) Close() {
	d.inner.Close()
	d.once.Do(func() { close(d.closed) })
}
