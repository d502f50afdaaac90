package gate

import (
	"sync"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// carrier is the I/O of a socket. Its methods are called under the conn's lock, and
// never after detach; they must not block.
type carrier interface {
	// wake makes the carrier call takeOutput soon.
	wake()
	// hangUp breaks the socket. The carrier then calls detach.
	hangUp()
}

// conn is one socket. It waits for a Hello, serves the link that this begins or
// resumes, and then lingers with its last frames. A link's lock comes before a conn's.
type conn struct {
	gate   *Gate
	remote string
	codec  link.Codec

	mu       sync.Mutex  // guards the rest
	link     *Link       // nil before the Hello, and once finished
	finished bool        // input is dropped
	last     []byte      // once finished, the frames that the carrier has yet to take
	timer    *time.Timer // the wait for Hello, or the linger
	carrier  carrier     // nil before attach and after detach
	hungUp   bool        // the socket must go as soon as there is one
	woken    bool        // the carrier is about to call takeOutput
}

func newConn(g *Gate, codec link.Codec, remote string) *conn {
	c := &conn{gate: g, remote: remote, codec: codec}
	c.mu.Lock()
	defer c.mu.Unlock()
	wait := g.timing.hello
	c.timer = time.AfterFunc(wait, func() {
		c.refuse(musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "no Hello arrived within %v", wait))
	})
	return c
}

// frameLimit returns the largest frame that may come next, or false if input is to be dropped.
func (c *conn) frameLimit() (limit int, open bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return link.MaxHello, !c.finished
	}
	return link.MaxClientFrame, true
}

func (c *conn) served() *Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// receive takes one encoded frame from the carrier. It does not block, and keeps none of data.
func (c *conn) receive(data []byte) {
	c.gate.metrics.bytesIn.Add(float64(link.HeaderSize + len(data)))
	f, fault := c.codec.Decode(data)
	switch l := c.served(); {
	case f == nil:
		c.fail(fault)
	case l != nil:
		l.receive(c, f, len(data), fault)
	default:
		if err := c.greet(f); err != nil {
			c.refuse(err)
		}
	}
}

func (c *conn) greet(f *musterv1.Frame) *musterv1.Error {
	switch hello := f.GetHello(); {
	case hello == nil:
		return helloFirst()
	case hello.GetVersion() != link.Version:
		return musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH,
			"the client speaks version %d of the protocol and the server version %d; update the older one", hello.GetVersion(), link.Version)
	case hello.GetResume() != "":
		return c.gate.resume(c, hello, f.GetAck())
	default:
		return c.gate.begin(c, hello)
	}
}

func helloFirst() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the first frame, and no other, must be Hello")
}

// serve gives the socket to l, unless it has finished meanwhile.
func (c *conn) serve(l *Link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished {
		c.link = l
		c.timer.Stop()
	}
	return !c.finished
}

// fail closes the socket's link, or the socket if it has none.
func (c *conn) fail(reason *musterv1.Error) {
	if l := c.served(); l != nil {
		l.Close(reason)
	} else {
		c.refuse(reason)
	}
}

// refuse closes a socket that has no link.
func (c *conn) refuse(reason *musterv1.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil && !c.finished {
		c.gate.metrics.closed(reason)
		last, _ := link.Append(nil, c.codec, link.CloseFrame(reason), link.MaxServerFrame)
		c.finishLocked(last)
	}
}

// refuseSoon is refuse with a brief linger, also for a socket that lingers already.
func (c *conn) refuseSoon(reason *musterv1.Error) {
	c.refuse(reason)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished && !c.hungUp {
		c.timer.Reset(briefLinger)
	}
}

// finish takes the socket from its link, and ends it with these frames.
func (c *conn) finish(last []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finishLocked(last)
}

func (c *conn) finishLocked(last []byte) {
	c.link, c.finished, c.last = nil, true, last
	c.timer.Stop()
	if !c.hungUp {
		c.timer = time.AfterFunc(c.gate.timing.linger, c.hangUp)
	}
	c.wakeLocked()
}

// hangUp takes the socket from its link, and breaks it.
func (c *conn) hangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.carrier != nil && !c.hungUp {
		c.carrier.hangUp()
	}
	c.link, c.finished, c.last, c.hungUp = nil, true, nil, true
	c.timer.Stop()
}

func (c *conn) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakeLocked()
}

func (c *conn) wakeLocked() {
	if !c.woken && !c.hungUp && c.carrier != nil {
		c.woken = true
		c.carrier.wake()
	}
}

func (c *conn) attach(io carrier) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.carrier = io
	if c.hungUp {
		io.hangUp()
	} else if c.finished {
		c.wakeLocked()
	}
}

// detach is the carrier's last call: the socket is gone.
func (c *conn) detach() {
	c.mu.Lock()
	l := c.link
	c.carrier = nil
	c.mu.Unlock()
	c.hangUp()
	if l != nil {
		l.lost(c)
	}
	c.gate.untrack(c)
}

// takeOutput returns the frames to write, and whether they are the socket's last.
func (c *conn) takeOutput() (stream []byte, last bool) {
	c.mu.Lock()
	l := c.link
	stream, last = c.last, c.finished
	c.last, c.woken = nil, false
	c.mu.Unlock()
	if l != nil {
		stream = l.takeOutput(c)
	}
	c.gate.metrics.bytesOut.Add(float64(len(stream)))
	return stream, last
}
