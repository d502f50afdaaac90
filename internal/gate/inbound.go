package gate

import (
	"runtime/debug"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// request waits in a link's inbox.
type request struct {
	*musterv1.Request
	size  int
	fault *musterv1.Error // what the codec found wrong with its message
}

// frameLimit returns the largest frame that may come next, or false if the link
// is closed and input is to be dropped.
func (l *Link) frameLimit() (limit int, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase == awaitingHello {
		return link.MaxHello, true
	}
	return link.MaxClientFrame, l.phase != closed
}

// receive takes one encoded frame from the carrier. It does not block, and keeps none of data.
func (l *Link) receive(data []byte) {
	l.gate.metrics.bytesIn.Add(float64(link.HeaderSize + len(data)))
	f, fault := l.codec.Decode(data)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase == closed {
		return
	}
	if f != nil {
		fault = l.handleLocked(f, request{f.GetRequest(), len(data), fault})
	}
	if fault != nil {
		l.closeLocked(fault)
	}
}

// handleLocked returns a reason to close the link, or nil. r matters only if f is a request.
func (l *Link) handleLocked(f *musterv1.Frame, r request) *musterv1.Error {
	if !l.allowance.Allow() {
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "a client may send at most %d frames a second", link.FrameRate)
	}
	if (f.GetHello() != nil) != (l.phase == awaitingHello) {
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the first frame, and no other, must be Hello")
	}
	if err := l.state.Read(f); err != nil {
		return err
	}
	switch body := f.GetBody().(type) {
	case *musterv1.Frame_Hello:
		return l.helloLocked(body.Hello)
	case *musterv1.Frame_Request:
		if len(l.inbox) >= link.MaxQueuedRequests || l.inboxBytes+r.size > link.MaxQueuedBytes {
			return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many requests are waiting; wait for answers before sending more")
		}
		l.inbox = append(l.inbox, r)
		l.inboxBytes += r.size
		l.workLocked()
	case *musterv1.Frame_Ping:
		l.sendLocked(&musterv1.Frame{Body: &musterv1.Frame_Pong{Pong: &musterv1.Pong{Token: body.Ping.GetToken()}}})
	case *musterv1.Frame_Close:
		// A client's own code is not passed on: it could pose as any of the server's reasons.
		l.closeLocked(musterv1.Errorf(musterv1.Code_CODE_LEFT, "the client closed the link"))
	case *musterv1.Frame_Pong, nil: // they only acknowledge
	default:
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "only a server may send a welcome, response, event or delta")
	}
	return nil
}

func (l *Link) helloLocked(hello *musterv1.Hello) *musterv1.Error {
	if hello.GetVersion() != link.Version {
		return musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH,
			"the client speaks version %d of the protocol and the server version %d; update the older one", hello.GetVersion(), link.Version)
	}
	if !l.gate.seat() {
		return l.gate.full()
	}
	l.phase, l.working = admitting, true
	l.afterLocked(l.gate.timing.heartbeat, l.beatDue)
	l.gate.sessions.Add(1)
	go l.admit(hello.GetPass())
	return nil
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
			l.out = nil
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
		l.inboxBytes -= r.size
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
		_, r.fault = link.Unpack(r.GetMessage())
	}
	if r.fault != nil {
		l.Reply(r.Request, nil, r.fault)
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
