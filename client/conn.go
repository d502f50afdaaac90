package client

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	welcomeTimeout = 20 * time.Second
	// writeTimeout is how long the network may refuse a frame before the socket counts as broken.
	writeTimeout = 10 * time.Second
	// goodbyeTimeout is how long a closing link waits to hear that the server knows.
	goodbyeTimeout = time.Second
	maxPending     = 1024
	// maxWaiting limits the frames that wait for a new socket, so that the server's
	// limits let them through at once.
	maxWaiting = 1024
)

// receiver gets events, deltas and refusals of id 0: the reliable ones in order, and
// unreliable ones, which have a key. Calls never overlap, and must not block. An
// error closes the link.
type receiver func(f *musterv1.Frame, size int) *musterv1.Error

// pending is a request that awaits its answer.
type pending struct {
	answer chan *musterv1.Response
	// succeeded, if set, runs on the reading goroutine, in order with the events.
	succeeded func(*musterv1.Response)
}

// aim is what a call in a battle is made on. The zero value is the session or the battle itself.
type aim struct{ entity, seenTick uint32 }

// conn is one link to one door, on one socket after another.
type conn struct {
	receive receiver
	born    time.Time
	ctx     context.Context // ends with the link, and with it any dialling
	cancel  context.CancelFunc
	done    chan struct{} // closed once err is set and the receiver has had its last frame

	reading    sync.WaitGroup // counts the readers of datagrams
	writing    sync.Mutex     // held from taking output until it is written; comes before mu
	delivering sync.Mutex     // held from counting a frame until the receiver has had it; comes before writing

	mu        sync.Mutex    // guards the rest
	door      door          // where the next socket is dialled
	hop       *musterv1.Hop // where the last was welcomed
	moves     int
	state     link.State
	socket    socket.Socket     // nil while suspended
	welcome   *musterv1.Welcome // the newest
	heartbeat *time.Timer
	clock     link.Clock
	udp       net.Conn // with path, nil without UDP
	path      *link.Path
	lastID    uint32
	pending   map[uint32]pending
	err       *musterv1.Error

	chunks, unreliableChunks []*musterv1.Chunk
	chunkNews                chan struct{} // if set, closed at the next chunk or credit
}

func (c *conn) now() time.Duration { return time.Since(c.born) }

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
func (c *conn) call(ctx context.Context, to aim, m, reply proto.Message, succeeded func(*musterv1.Response)) error {
	if ctx.Err() != nil {
		return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a turn to send")
	}
	p := pending{make(chan *musterv1.Response, 1), succeeded}
	id, err := c.expect(p)
	if err != nil {
		return err
	}
	if err := c.send(id, to, m); err != nil {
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

func (c *conn) send(id uint32, to aim, m proto.Message) error {
	if m == nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the message is nil")
	}
	packed, err := musterv1.Pack(m)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err)
	}
	request := &musterv1.Request{Id: id, Entity: to.entity, SeenTick: to.seenTick, Message: packed}
	return c.output(func(now time.Duration) *musterv1.Error {
		if c.state.Backlog() > link.MaxQueuedBytes/2 || c.socket == nil && c.state.Unacked() >= maxWaiting {
			return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "the network does not take messages as fast as they are sent")
		}
		return c.state.Send(&musterv1.Frame{Body: &musterv1.Frame_Request{Request: request}}, now)
	})
}

// output runs step under the lock, unless the link has closed, and writes what it sent.
func (c *conn) output(step func(now time.Duration) *musterv1.Error) error {
	c.mu.Lock()
	err := c.err
	if err == nil {
		err = step(c.now())
	}
	some := c.state.HasOutput()
	c.mu.Unlock()
	if some {
		c.flush()
	}
	if err != nil {
		return err
	}
	return nil
}

// flush leaves a broken socket to the reader, which may yet find the server's reason in it.
func (c *conn) flush() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	s, stream := c.socket, c.state.TakeOutput()
	c.mu.Unlock()
	if len(stream) > 0 {
		stuck := time.AfterFunc(writeTimeout, s.Close)
		defer stuck.Stop()
		_ = s.Write(stream)
	}
}

// handle takes a frame from the socket. It returns a reason to close the link, or nil.
func (c *conn) handle(f *musterv1.Frame, size int) *musterv1.Error {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	var news bool
	var fault *musterv1.Error
	_ = c.output(func(now time.Duration) *musterv1.Error {
		news, fault = c.state.Read(f, size, now)
		switch {
		case !news:
		case f.GetWelcome() != nil:
			news, fault = false, errWelcomeFirst
		case f.GetPing() != nil:
			_ = c.state.Send(link.PongFrame(&musterv1.Pong{Token: f.GetPing().GetToken()}), now)
		case f.GetPong() != nil:
			c.state.Time(f.GetPong(), &c.clock, now)
		case f.GetChunk() != nil, f.GetCredit() != nil:
			c.keepChunkLocked(f.GetChunk())
		}
		return nil
	})
	if !news {
		return fault
	}
	return c.deliver(f, size)
}

var errWelcomeFirst = musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the server's first frame, and no other, must be Welcome")

func (c *conn) deliver(f *musterv1.Frame, size int) *musterv1.Error {
	switch {
	case f.GetResponse().GetId() != 0:
		c.answer(f.GetResponse())
	case c.receive != nil && (f.GetResponse() != nil || f.GetEvent() != nil || f.GetDelta() != nil):
		return c.receive(f, size)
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

// close leaves on purpose, and waits for the reading goroutine.
func (c *conn) close() {
	c.closeWith(musterv1.Errorf(musterv1.Code_CODE_LEFT, "the client closed the link"))
	<-c.done
}

// closeWith ends the link and tells the server. If that would wait for another socket, this
// one stays until the server has answered: closing it at once could discard the goodbye.
func (c *conn) closeWith(reason *musterv1.Error) {
	var (
		s       socket.Socket
		resumes bool
	)
	_ = c.output(func(now time.Duration) *musterv1.Error {
		c.err, s, resumes = reason, c.socket, c.welcome.GetResume() != ""
		return c.state.Send(link.CloseFrame(reason), now)
	})
	c.cancel()
	if s != nil && resumes {
		time.AfterFunc(goodbyeTimeout, s.Close)
	} else if s != nil {
		s.Close()
	}
}
