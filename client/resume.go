package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// The wait before each attempt to resume is random, up to a bound that doubles.
	firstBackOff, maxBackOff = 50 * time.Millisecond, 2 * time.Second
	attemptTimeout           = 5 * time.Second
	// refusedFor is how long nothing may listen at the door before its node counts as gone.
	refusedFor = 3 * time.Second
)

// open says Hello on s, the door's first socket, and waits for the Welcome.
func open(ctx context.Context, to door, s socket.Socket, pass string, r receiver) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, welcomeTimeout)
	defer cancel()
	c := &conn{door: to, hop: to.hop, receive: r, born: time.Now(), done: make(chan struct{}), state: link.NewClient(link.Proto), pending: map[uint32]pending{}}
	if err := c.greet(ctx, s, &musterv1.Hello{Pass: pass, Udp: to.udp != nil}); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.openDatagrams(ctx)
	go func() {
		defer close(c.done)
		defer c.reading.Wait()
		c.run(s)
	}()
	return c, nil
}

// greet makes s the link's socket, or closes it.
func (c *conn) greet(ctx context.Context, s socket.Socket, hello *musterv1.Hello) (err error) {
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	hello.Version = link.Version
	c.mu.Lock()
	first := &musterv1.Frame{Ack: c.state.Received(), Body: &musterv1.Frame_Hello{Hello: hello}}
	c.mu.Unlock()
	stream, fault := link.Append(nil, link.Proto, first, link.MaxHello)
	if fault != nil {
		return fault
	}
	stop := context.AfterFunc(ctx, s.Close)
	_ = s.Write(stream)
	f, _, fault := readFrame(s)
	switch {
	case !stop():
		return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the server's Welcome")
	case fault != nil:
		return fault
	case f.GetClose() != nil:
		return f.GetClose()
	case f.GetMoved() != nil && hello.GetResume() != "":
		c.turnTo(f.GetMoved())
		return errMoved
	case f.GetWelcome() == nil:
		return errWelcomeFirst
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault := c.state.CheckAck(f.GetAck()); fault != nil {
		return fault
	}
	if c.welcome != nil && c.welcome.GetNodeId() != f.GetWelcome().GetNodeId() {
		c.moves++
	}
	c.socket, c.welcome, c.hop = s, f.GetWelcome(), c.door.hop
	c.state.Connect(nil, f.GetAck())
	if c.err != nil { // closed meanwhile, and the server does not know yet
		_ = c.state.Send(link.CloseFrame(c.err), c.now())
		time.AfterFunc(goodbyeTimeout, s.Close)
	} else if c.welcome.GetResume() != "" {
		_ = c.state.Send(link.PingFrame(link.TimeToken(c.now())), c.now())
	}
	return nil
}

// readFrame returns CODE_CONNECTION_LOST for a broken socket.
func readFrame(s socket.Socket) (*musterv1.Frame, int, *musterv1.Error) {
	data, err := s.Read(link.MaxServerFrame)
	if fault, named := errors.AsType[*musterv1.Error](err); named {
		return nil, 0, fault
	} else if err != nil {
		return nil, 0, musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the connection broke: %v", err)
	}
	f, fault := link.Proto.Decode(data)
	return f, len(data), fault
}

// run serves one socket after another, until the link ends.
func (c *conn) run(s socket.Socket) {
	var reason *musterv1.Error
	for s != nil {
		var broke bool
		reason, broke = c.serve(s)
		s.Close()
		c.mu.Lock()
		c.socket, s = nil, nil
		c.heartbeat.Stop()
		c.state.Disconnect()
		welcome := c.welcome
		c.mu.Unlock()
		if broke && welcome.GetResume() != "" {
			s, reason = c.resume(welcome, reason)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, reason)
	c.cancel()
	if c.udp != nil {
		_ = c.udp.Close()
	}
}

// errMoved says that the link waits at another door, which c has turned to.
var errMoved = musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the link has moved to a node that cannot be reached")

// turnTo makes hop's door the one to resume at.
func (c *conn) turnTo(hop *musterv1.Hop) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.door.dialer.door(hop)
	next.trail = c.door.trail
	c.door = next
	c.closeDatagramsLocked()
}

// serve reads s until it breaks, or the server closes the link.
func (c *conn) serve(s socket.Socket) (reason *musterv1.Error, broke bool) {
	silence := c.startHeartbeat(s)
	go c.flush() // what is sent again may be more than the socket takes before it is read
	for {
		f, size, fault := readFrame(s)
		switch {
		case fault.GetCode() == musterv1.Code_CODE_CONNECTION_LOST && len(silence) > 0:
			return <-silence, true
		case fault.GetCode() == musterv1.Code_CODE_CONNECTION_LOST:
			return fault, true
		case f.GetClose() != nil:
			return f.GetClose(), false
		case f.GetMoved() != nil:
			c.turnTo(f.GetMoved())
			return errMoved, true
		case fault != nil:
			c.closeWith(fault)
			return fault, false
		}
		if fault := c.handle(f, size); fault != nil {
			c.closeWith(fault)
		}
	}
}

// startHeartbeat pings on s. If the server falls silent, it says so and breaks s.
func (c *conn) startHeartbeat(s socket.Socket) <-chan *musterv1.Error {
	silence := make(chan *musterv1.Error, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	every := cmp.Or(time.Duration(c.welcome.GetHeartbeatMs())*time.Millisecond, link.Heartbeat)
	c.heartbeat = time.AfterFunc(every, func() {
		var fault *musterv1.Error
		_ = c.output(func(now time.Duration) *musterv1.Error {
			if c.socket != s {
				return nil
			}
			if _, fault = c.state.Beat(); fault != nil {
				return nil
			}
			c.heartbeat.Reset(every)
			return c.state.Send(link.PingFrame(link.TimeToken(now)), now)
		})
		if fault != nil {
			silence <- fault
			s.Close()
		}
	})
	return silence
}

// resume dials until the link has a socket again. It returns the server's refusal,
// or cause once the grace period is over.
func (c *conn) resume(welcome *musterv1.Welcome, cause *musterv1.Error) (socket.Socket, *musterv1.Error) {
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(welcome.GetGraceMs())*time.Millisecond)
	defer cancel()
	listened, turned := time.Now(), cause == errMoved
	for bound := firstBackOff; ; bound = min(2*bound, maxBackOff) {
		wait := rand.N(bound)
		if turned {
			wait = 0
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, cause
		}
		s, err := c.attempt(ctx, welcome.GetResume())
		if err == nil {
			return s, nil
		}
		refusal, _ := errors.AsType[*musterv1.Error](err)
		if refusal == errMoved {
			turned = !turned // doors that point at each other cannot make it spin
			continue
		}
		if refusal != nil && passing(refusal.GetCode()) {
			refusal = nil
		} else if refusal != nil && !astray(refusal) {
			return nil, refusal
		}
		const refusedOnWindows = syscall.Errno(10061)
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, refusedOnWindows) {
			listened = time.Now()
		}
		// The link may have moved while it had no socket.
		hop, sure := c.door.trail.locate(ctx)
		if turned = hop != nil && hop.GetNodeId() != c.door.hop.GetNodeId(); turned {
			c.turnTo(hop)
			listened = time.Now()
		} else if sure && (refusal != nil || time.Since(listened) > refusedFor) {
			return nil, cmp.Or(refusal, cause)
		}
	}
}

// passing reports whether an attempt that failed with this code is worth another.
func passing(code musterv1.Code) bool {
	switch code {
	case musterv1.Code_CODE_CONNECTION_LOST, musterv1.Code_CODE_TIMED_OUT, musterv1.Code_CODE_FULL, musterv1.Code_CODE_RATE_LIMITED:
		return true
	default:
		return false
	}
}

func (c *conn) attempt(ctx context.Context, secret string) (socket.Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	s, err := c.door.socket(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.greet(ctx, s, &musterv1.Hello{Resume: secret, Udp: c.door.udp != nil && c.path == nil}); err != nil {
		return nil, err
	}
	c.openDatagrams(ctx)
	return s, nil
}
