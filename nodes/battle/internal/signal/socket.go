package signal

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// closeTimeout bounds the last writes and the closing handshake together.
	closeTimeout   = 2 * time.Second
	maxCloseReason = 123 // bytes, by RFC 6455
	// minCost is what a small message counts as, so that one budget limits both bytes and messages.
	minCost = 2 << 10
)

// The Limits of a viewer, and those of an instance, whose last three are for each of its seats.
const (
	viewerMessage, viewerRate, viewerBurst, viewerQueue         = 64 << 10, 100 << 10, 512 << 10, 1 << 20
	streamerMessage, streamerRate, streamerBurst, streamerQueue = 256 << 10, 4 << 20, 32 << 20, 4 << 20
)

// Status is a WebSocket close code.
type Status = websocket.StatusCode

// After any status but Final, Epic's library redials, and for ever if each new socket
// opens before it closes.
const (
	Final     = websocket.StatusGoingAway
	Violation = websocket.StatusPolicyViolation
	Dismissed = websocket.StatusInternalError
	TryAgain  = websocket.StatusTryAgainLater
)

// Limits bounds what one peer may cost. Sizes are in bytes.
type Limits struct {
	// Message is the largest message that it may send.
	Message int
	// Rate is what it may send per second, and Burst what it may send at once.
	Rate, Burst int
	// Queue is the most that may wait to be sent to it.
	Queue int
	// Silence is how soon a peer that vanished is closed: half of it passes between
	// pings, which also keep a proxy from closing a quiet socket, and half is for the answer.
	Silence time.Duration
}

// ViewerLimits allows 50 small messages a second, and 256 at once.
func ViewerLimits(silence time.Duration) Limits {
	return Limits{Message: viewerMessage, Rate: viewerRate, Burst: viewerBurst, Queue: viewerQueue, Silence: silence}
}

// StreamerLimits leaves room for all that an instance's viewers can send or ask
// for together, so that none of them can get it closed.
func StreamerLimits(viewers int, silence time.Duration) Limits {
	return Limits{Message: streamerMessage, Rate: viewers * streamerRate, Burst: viewers * streamerBurst, Queue: viewers * streamerQueue, Silence: silence}
}

// Socket is one peer's WebSocket. Send and Close are safe from any goroutine.
type Socket struct {
	conn   *websocket.Conn
	raw    net.Conn
	limits Limits
	wake   chan struct{}

	mu     sync.Mutex // guards the rest
	queue  [][]byte
	queued int
	reason *musterv1.Error
	status Status
}

// Accept upgrades a request; Serve must follow. On an error it has answered the request.
func Accept(w http.ResponseWriter, r *http.Request, limits Limits) (*Socket, error) {
	h := &hijacker{ResponseWriter: w}
	// The URL carries the credential, not a cookie, so a page of any origin may dial.
	conn, err := websocket.Accept(h, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1) // read has its own, which closes with a named reason
	return &Socket{conn: conn, raw: h.conn, limits: limits, wake: make(chan struct{}, 1)}, nil
}

// hijacker keeps the connection for its deadline: the library's closing
// handshake waits without limit for the rest of a frame.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	h.conn = conn
	return conn, buffered, err
}

// Send queues a message, which the caller must not change afterwards.
func (s *Socket) Send(message []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.reason != nil:
	case s.queued+len(message) > s.limits.Queue:
		s.queue = nil
		s.closeLocked(TryAgain, musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "more than %d bytes were waiting to be read", s.limits.Queue))
	default:
		s.queue = append(s.queue, message)
		s.queued += len(message)
		s.wakeWriter()
	}
}

// Close sends what is queued and then the reason. The first reason counts.
func (s *Socket) Close(status Status, reason *musterv1.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeLocked(status, reason)
}

func (s *Socket) closeLocked(status Status, reason *musterv1.Error) {
	if s.reason == nil {
		s.status, s.reason = status, reason
		_ = s.raw.SetDeadline(time.Now().Add(closeTimeout))
		s.wakeWriter()
	}
}

func (s *Socket) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Socket) closeReason() *musterv1.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reason
}

// Serve passes each message to receive, on the caller's goroutine, and returns
// why the socket closed once it has.
func (s *Socket) Serve(receive func(Message)) *musterv1.Error {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { s.ping(ctx) })
	wg.Go(func() {
		defer cancel()
		s.write(ctx)
	})
	s.Close(Final, s.read(ctx, receive))
	wg.Wait()
	return s.closeReason()
}

func (s *Socket) read(ctx context.Context, receive func(Message)) *musterv1.Error {
	budget := rate.NewLimiter(rate.Limit(s.limits.Rate), s.limits.Burst)
	for s.closeReason() == nil {
		_, reader, err := s.conn.Reader(ctx)
		if err != nil {
			return gone(err)
		}
		data, err := io.ReadAll(io.LimitReader(reader, int64(s.limits.Message)+1))
		switch {
		case err != nil:
			return gone(err)
		case len(data) > s.limits.Message:
			return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a signalling message may have at most %d bytes", s.limits.Message)
		case !budget.AllowN(time.Now(), max(len(data), minCost)):
			return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many signalling messages; slow down")
		}
		receive(Parse(data))
	}
	return s.closeReason()
}

func (s *Socket) write(ctx context.Context) {
	for range s.wake {
		s.mu.Lock()
		batch, status, reason := s.queue, s.status, s.reason
		s.queue = nil
		s.mu.Unlock()
		for _, message := range batch {
			if err := s.conn.Write(ctx, websocket.MessageText, message); err != nil {
				s.Close(Final, gone(err))
				break
			}
			s.mu.Lock()
			s.queued -= len(message)
			s.mu.Unlock()
		}
		if reason != nil {
			text := reason.Error()
			_ = s.conn.Close(status, strings.ToValidUTF8(text[:min(len(text), maxCloseReason)], ""))
			return
		}
	}
}

func (s *Socket) ping(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.limits.Silence / 2):
		}
		wait, cancel := context.WithTimeout(ctx, s.limits.Silence/2)
		err := s.conn.Ping(wait)
		silent := wait.Err() != nil
		cancel()
		if err != nil && silent {
			s.Close(TryAgain, musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "no answer to a ping within %v", s.limits.Silence/2))
		} else if err != nil {
			s.Close(Final, gone(err))
		}
	}
}

func gone(err error) *musterv1.Error {
	if websocket.CloseStatus(err) != -1 {
		return musterv1.Errorf(musterv1.Code_CODE_LEFT, "the peer closed the socket")
	}
	return musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the socket broke")
}
