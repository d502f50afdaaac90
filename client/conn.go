package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	welcomeTimeout = 20 * time.Second
	// writeTimeout is how long the network may refuse a frame before the link counts as broken.
	writeTimeout = 10 * time.Second
	maxPending   = 1024
)

// receiver gets events, deltas and refusals of id 0, in order, on the reading
// goroutine. It must not block. An error closes the link.
type receiver func(f *musterv1.Frame, size int) *musterv1.Error

// pending is a request that awaits its answer.
type pending struct {
	answer chan *musterv1.Response
	// succeeded, if set, runs on the reading goroutine, in order with the events.
	succeeded func(*musterv1.Response)
}

// conn is one link to one door.
type conn struct {
	socket   socket.Socket
	receive  receiver
	welcomed chan struct{}
	done     chan struct{} // closed once err is set and the receiver has had its last frame

	writing sync.Mutex // held from numbering a frame until it is written

	mu        sync.Mutex // guards the rest
	state     link.State
	heartbeat *time.Timer
	lastID    uint32
	pending   map[uint32]pending
	err       *musterv1.Error
}

// open says Hello on s and waits for the Welcome.
func open(ctx context.Context, s socket.Socket, pass string, r receiver) (*conn, error) {
	c := &conn{socket: s, receive: r, welcomed: make(chan struct{}), done: make(chan struct{}), pending: map[uint32]pending{}}
	go c.read()
	hello := &musterv1.Hello{Version: link.Version, Pass: pass}
	if err := c.write(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: hello}}); err != nil {
		c.end(err)
	}
	if err := c.await(ctx, c.welcomed, "Welcome"); err != nil {
		return nil, err
	}
	return c, nil
}

// await waits for a step of the handshake, and closes the link if it fails.
func (c *conn) await(ctx context.Context, step <-chan struct{}, what string) error {
	ctx, cancel := context.WithTimeout(ctx, welcomeTimeout)
	defer cancel()
	select {
	case <-step:
		return nil
	case <-ctx.Done():
		c.close()
		return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the server's "+what)
	case <-c.done:
	}
	select {
	case <-step: // what came before the close is still to be had
		return nil
	default:
		return c.reason()
	}
}

func gaveUp(ctx context.Context, code musterv1.Code, what string) error {
	return fmt.Errorf("%w: %w", musterv1.Errorf(code, "gave up waiting for %s", what), ctx.Err())
}

// reason is why the link closed, or nil.
func (c *conn) reason() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		return nil
	}
	return c.err
}

// call sends m and waits for the answer, which it decodes into reply unless that is nil.
func (c *conn) call(ctx context.Context, entity uint32, m, reply proto.Message, succeeded func(*musterv1.Response)) error {
	if ctx.Err() != nil {
		return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a turn to send")
	}
	p := pending{make(chan *musterv1.Response, 1), succeeded}
	id, err := c.expect(p)
	if err != nil {
		return err
	}
	if err := c.send(id, entity, m); err != nil {
		c.takePending(id)
		return err
	}
	// A request stays pending when ctx ends, since it may still take effect.
	var response *musterv1.Response
	select {
	case response = <-p.answer:
	case <-ctx.Done():
		return gaveUp(ctx, musterv1.Code_CODE_OUTCOME_UNKNOWN, "the answer to "+string(proto.MessageName(m).Name()))
	case <-c.done:
		if len(p.answer) == 0 {
			return c.reason()
		}
		response = <-p.answer
	}
	if refusal := response.GetError(); refusal != nil {
		return refusal
	}
	if reply != nil {
		if err := response.GetMessage().UnmarshalTo(reply); err != nil {
			return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the server's answer is not a %s: %v", proto.MessageName(reply), err)
		}
	}
	return nil
}

func (c *conn) expect(p pending) (uint32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) >= maxPending {
		return 0, musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d requests are unanswered; wait for some first", maxPending)
	}
	c.lastID = c.lastID%math.MaxUint32 + 1
	c.pending[c.lastID] = p
	return c.lastID, nil
}

func (c *conn) takePending(id uint32) (pending, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.pending[id]
	delete(c.pending, id)
	return p, ok
}

func (c *conn) send(id, entity uint32, m proto.Message) error {
	if m == nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the message is nil")
	}
	packed, err := musterv1.Pack(m)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err)
	}
	if err := c.write(&musterv1.Frame{Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: id, Entity: entity, Message: packed}}}); err != nil {
		return err
	}
	return nil
}

// write fails for a frame that cannot be encoded, and on a closed link. It leaves
// a broken socket to the reader, which may yet find the server's reason in it.
func (c *conn) write(f *musterv1.Frame) *musterv1.Error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	var stream []byte
	err := c.err
	if err == nil {
		stream, err = c.state.Write(nil, link.Proto, f, link.MaxClientFrame)
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	stuck := time.AfterFunc(writeTimeout, c.socket.Close)
	defer stuck.Stop()
	_ = c.socket.Write(stream)
	return nil
}

func (c *conn) read() {
	defer close(c.done)
	for {
		data, err := c.socket.Read(link.MaxServerFrame)
		fault, named := errors.AsType[*musterv1.Error](err)
		if err != nil && !named {
			c.end(musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the connection broke: %v", err))
			return
		}
		if fault == nil {
			fault = c.handle(data)
		}
		if fault != nil {
			c.closeWith(fault)
			return
		}
	}
}

// handle returns a reason to close the link, or nil.
func (c *conn) handle(data []byte) *musterv1.Error {
	f, err := link.Proto.Decode(data)
	if err != nil {
		return err
	}
	c.mu.Lock()
	err = c.err
	if err == nil {
		err = c.state.Read(f)
	}
	first := c.heartbeat == nil
	c.mu.Unlock()
	switch {
	case err != nil:
		return err
	case f.GetClose() != nil:
		c.end(f.GetClose())
		return f.GetClose()
	case first != (f.GetWelcome() != nil):
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the server's first frame, and no other, must be Welcome")
	case first:
		c.startHeartbeat(cmp.Or(time.Duration(f.GetWelcome().GetHeartbeatMs())*time.Millisecond, link.Heartbeat))
		close(c.welcomed)
	case f.GetPing() != nil:
		return c.write(&musterv1.Frame{Body: &musterv1.Frame_Pong{Pong: &musterv1.Pong{Token: f.GetPing().GetToken()}}})
	case f.GetResponse().GetId() != 0:
		c.answer(f.GetResponse())
	case link.Reliable(f) && c.receive != nil:
		return c.receive(f, len(data))
	}
	return nil
}

func (c *conn) answer(r *musterv1.Response) {
	p, ok := c.takePending(r.GetId())
	if !ok {
		return
	}
	if p.succeeded != nil && r.GetError() == nil {
		p.succeeded(r)
	}
	p.answer <- r
}

func (c *conn) startHeartbeat(every time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat = time.AfterFunc(every, func() {
		c.mu.Lock()
		_, err := c.state.Beat()
		if c.err == nil {
			c.heartbeat.Reset(every)
		}
		c.mu.Unlock()
		if err != nil {
			c.end(err)
			return
		}
		_ = c.write(&musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{}}})
	})
}

// close leaves on purpose, and waits for the reading goroutine.
func (c *conn) close() {
	c.closeWith(musterv1.Errorf(musterv1.Code_CODE_LEFT, "the client closed the link"))
	<-c.done
}

func (c *conn) closeWith(reason *musterv1.Error) {
	_ = c.write(&musterv1.Frame{Body: &musterv1.Frame_Close{Close: reason}})
	c.end(reason)
}

func (c *conn) end(reason *musterv1.Error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = reason
	}
	if c.heartbeat != nil {
		c.heartbeat.Stop()
	}
	c.mu.Unlock()
	c.socket.Close()
}
