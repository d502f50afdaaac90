package gate

import (
	"runtime/debug"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// request waits in a link's inbox.
type request struct {
	*musterv1.Request
	size  int
	fault *musterv1.Error // what the codec found wrong with its message
}

// receive takes a frame of size bytes from c. fault is the codec's.
func (l *Link) receive(c *conn, f *musterv1.Frame, size int, fault *musterv1.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != c {
		return
	}
	if l.frozen != nil && link.Reliable(f) {
		l.frozen.missed = true
		return
	}
	if err := l.handleLocked(f, request{f.GetRequest(), size, fault}); err != nil {
		l.closeLocked(err)
	}
	l.flushLocked()
}

// handleLocked returns a reason to close the link, or nil.
func (l *Link) handleLocked(f *musterv1.Frame, r request) *musterv1.Error {
	now := l.gate.now()
	if !l.freeLocked(f, r.size, now) && !l.limits.frames.Spend(now, link.FrameRate, link.FrameBurst) {
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "a client may send at most %d frames a second", link.FrameRate)
	}
	if news, err := l.state.Read(f, r.size, now); !news {
		return err
	}
	if f.GetKey() != 0 {
		if r.fault != nil {
			l.sendLocked(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Error: r.fault}}})
		} else if !l.gate.impairment.loses() {
			l.keepLocked(f)
		}
		return nil
	}
	switch body := f.GetBody().(type) {
	case *musterv1.Frame_Hello:
		return helloFirst()
	case *musterv1.Frame_Request:
		if len(l.inbox) >= link.MaxQueuedRequests || l.inboxBytes+r.size > link.MaxQueuedBytes {
			return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many requests are waiting; wait for answers before sending more")
		}
		l.inbox = append(l.inbox, r)
		l.inboxBytes += r.size
		l.workLocked()
	case *musterv1.Frame_Chunk:
		l.chunks = append(l.chunks, body.Chunk) // bounded by their window
	case *musterv1.Frame_Ping:
		l.sendLocked(link.PongFrame(&musterv1.Pong{Token: body.Ping.GetToken(), ClockUs: uint64(time.Now().UnixMicro())}))
		l.state.Probe(now, time.Second)
	case *musterv1.Frame_Close:
		// A client's own code is not passed on: it could pose as any of the server's reasons.
		l.closeLocked(errClientLeft)
	case *musterv1.Frame_Pong, *musterv1.Frame_Credit, nil: // the state has dealt with them
	default:
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "only a server may send a welcome, response, event or delta, and a report needs a key")
	}
	return nil
}

var errClientLeft = musterv1.Errorf(musterv1.Code_CODE_LEFT, "the client closed the link")

// freeLocked reports whether f stays out of the client's frame rate, because something
// else bounds its kind. So channels cannot use up what the game needs.
func (l *Link) freeLocked(f *musterv1.Frame, size int, now time.Duration) bool {
	l.unpaid += size
	switch {
	case f.GetChunk() != nil:
		return f.GetKey() == 0 || l.limits.chunks.Spend(now, 2*link.ClientChunkRate, link.FrameBurst)
	case f.GetPing() != nil && l.unpaid-size >= link.ProbeBytes/2:
		l.unpaid = 0
		return true
	}
	return f.GetCredit() != nil || l.state.Answers(f)
}

func (l *Link) admit(pass string) {
	var session Session
	refusal := l.protect(func() *musterv1.Error {
		var err error
		if session, err = l.gate.handler.Admit(l.ctx, l, pass); err != nil {
			return l.public(err)
		}
		if session == nil {
			panic("Admit returned neither a session nor an error")
		}
		return nil
	})

	l.mu.Lock()
	if refusal != nil {
		defer l.gate.sessions.Done()
		defer l.mu.Unlock()
		l.gate.unseat()
		if l.phase == admitting {
			l.state = link.NewServer(l.state.Codec())
			l.closeLocked(refusal)
		}
		return
	}
	l.session = session
	if l.phase == admitting {
		l.welcomeLocked()
	}
	l.mu.Unlock()
	l.work()
}

// workLocked makes sure that a goroutine will look at the inbox and the phase.
func (l *Link) workLocked() {
	if l.session != nil && !l.working {
		l.working = true
		go l.work()
	}
}

// work calls the session until there is nothing left to tell it.
func (l *Link) work() {
	l.mu.Lock()
	session := l.session
	for len(l.inbox) > 0 {
		r := l.inbox[0]
		l.inbox[0], l.inbox = request{}, l.inbox[1:]
		if l.inboxBytes -= r.size; l.gate.movable {
			l.handed = append(l.handed, r)
		}
		l.mu.Unlock()
		l.deliver(session, r)
		l.mu.Lock()
	}
	l.inbox, l.working = nil, false
	reason := l.reason
	if reason == nil {
		l.mu.Unlock()
		return
	}
	l.session = nil
	l.mu.Unlock()

	defer l.gate.sessions.Done()
	l.gate.unseat()
	_ = l.protect(func() *musterv1.Error {
		session.Closed(reason)
		return nil
	})
}

func (l *Link) deliver(session Session, r request) {
	if r.fault == nil {
		inTurn(r.size, func() { _, r.fault = link.Unpack(r.GetMessage()) })
	}
	if r.fault != nil {
		l.gate.metrics.drops[dropBadRequest].Inc()
		l.Refuse(r.Request, r.fault)
		return
	}
	panicked := l.protect(func() *musterv1.Error {
		session.Receive(l.ctx, r.Request)
		return nil
	})
	if panicked != nil {
		l.Close(panicked)
	}
}

// protect runs a role's code, and turns its panic into an error.
func (l *Link) protect(f func() *musterv1.Error) (err *musterv1.Error) {
	defer func() {
		if value := recover(); value != nil {
			l.gate.log.Error("a link's handler panicked", "link", l.id, "panic", value, "stack", string(debug.Stack()))
			err = musterv1.Errorf(musterv1.Code_CODE_PANIC, "the server failed; its log says why")
		}
	}()
	return f()
}
