package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type phase int

const (
	admitting phase = iota // output is held back, since the Welcome goes first
	admitted
	closed
)

// Link is one client, on one socket after another. Its methods never block, never call
// the Session, and are safe from any goroutine. On a closed link they do nothing.
type Link struct {
	gate   *Gate
	id     uint64
	secret string
	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex // guards the rest
	phase     phase
	reason    *musterv1.Error // set with the phase closed
	forgotten bool            // closed, and no longer to be resumed
	state     link.State
	conn      *conn // nil while suspended, and once closed
	remote    string
	timer     *time.Timer // heartbeats on a socket, and else the grace
	timers    int         // counts them, so that one which fires late can tell
	udp       *datagrams  // nil without UDP
	limits    struct{ frames, datagrams, chunks, resumes link.Allowance }
	unpaid    int // bytes since the client's last Ping

	session    Session // set from a successful Admit until Closed
	working    bool    // a goroutine is calling the Handler or the Session
	inbox      []request
	inboxBytes int

	handed  []request     // on a Movable gate, those that the Session has had and not Handled
	frozen  *freeze       // nil unless it is moving
	movedTo *musterv1.Hop // set by Redirect

	// What waits to be taken.
	reports                  link.Reports
	chunks, unreliableChunks []*musterv1.Chunk
}

// ID is higher for a later link of the gate. Each gate counts from a random number,
// so that what was said of a link elsewhere is never taken to mean this one.
func (l *Link) ID() uint64 { return l.id }

// RemoteAddr is the client's HOST:PORT on its newest socket.
func (l *Link) RemoteAddr() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remote
}

// Stats describes the link's traffic, and whether it waits for a new socket.
func (l *Link) Stats() link.Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Stats(l.path(), l.gate.now())
}

// Send queues a response, event or delta. It only reads f, so one frame may go
// to many links. A response that cannot be encoded within link.MaxServerFrame
// becomes an error; any other such frame closes the link.
func (l *Link) Send(f *musterv1.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendLocked(f)
}

// Event sends m unasked.
func (l *Link) Event(m proto.Message) {
	packed, err := musterv1.Pack(m)
	if err != nil {
		l.Close(l.public(err))
		return
	}
	l.Send(&musterv1.Frame{Body: &musterv1.Frame_Event{Event: packed}})
}

// Reply answers r with err, or else with m, which may be nil. A request with
// id 0 is answered only when it failed.
func (l *Link) Reply(r *musterv1.Request, m proto.Message, err error) {
	if err == nil && r.GetId() == 0 {
		return
	}
	response := &musterv1.Response{Id: r.GetId()}
	if err == nil && m != nil && m.ProtoReflect().IsValid() {
		response.Message, err = musterv1.Pack(m)
	}
	if err != nil {
		response.Error = l.public(err)
	}
	l.Send(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: response}})
}

// Close ends the link. What was sent before reaches the client, then the reason.
func (l *Link) Close(reason *musterv1.Error) {
	if reason == nil {
		reason = musterv1.Errorf(musterv1.Code_CODE_LEFT, "the server closed the link")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked(reason)
}

// public is musterv1.Public, and logs what that hides from the client.
func (l *Link) public(err error) *musterv1.Error {
	if _, named := errors.AsType[*musterv1.Error](err); !named && l.ctx.Err() == nil {
		l.gate.log.Error("serving a client failed", "link", l.id, "error", err)
	}
	return musterv1.Public(err)
}

func (l *Link) sendLocked(f *musterv1.Frame) {
	if l.phase == closed {
		return
	}
	if l.frozen != nil && link.Reliable(f) {
		l.frozen.output = append(l.frozen.output, f)
		return
	}
	if l.state.Backlog() > link.MaxBacklog {
		l.closeLocked(tooSlow())
		return
	}
	defer l.flushLocked()
	err := l.state.Send(f, l.gate.now())
	if err == nil {
		return
	}
	l.gate.log.Error("a frame cannot be sent", "link", l.id, "error", err)
	if r := f.GetResponse(); r != nil {
		_ = l.state.Send(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: r.GetId(), Error: err}}}, l.gate.now())
		return
	}
	l.closeLocked(err)
}

// flushLocked follows whatever may have added to the state's output.
func (l *Link) flushLocked() {
	if l.conn != nil && l.state.HasOutput() {
		l.conn.wake()
	}
}

func (l *Link) takeOutput(c *conn) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != c {
		return nil
	}
	return l.state.TakeOutput()
}

func (l *Link) closeLocked(reason *musterv1.Error) {
	if l.phase == closed {
		return
	}
	if l.phase == admitting && l.state.Unacked() > 0 {
		l.welcomeLocked()
	}
	welcomed := l.phase == admitted
	l.phase, l.reason = closed, reason
	l.inbox, l.inboxBytes, l.reports, l.chunks, l.unreliableChunks = nil, 0, link.Reports{}, nil, nil
	if l.handed = nil; l.movedTo == nil {
		l.gate.metrics.closed(reason)
	}
	l.cancel()
	l.dropDatagramsLocked()
	l.farewellLocked()
	l.retireLocked(welcomed)
	l.workLocked()
}

// farewellLocked ends the socket of a closed link with its output and the reason.
func (l *Link) farewellLocked() {
	if l.conn == nil {
		return
	}
	last, err := link.Append(l.state.TakeOutput(), l.state.Codec(), l.lastFrame(), link.MaxServerFrame)
	if err != nil {
		l.reason = &musterv1.Error{Code: l.reason.GetCode()}
		last, _ = link.Append(last, l.state.Codec(), l.lastFrame(), link.MaxServerFrame)
	}
	l.conn.finish(last)
	l.conn = nil
	l.state.Disconnect()
}

// afterLocked replaces the link's timer. due runs under the lock.
func (l *Link) afterLocked(d time.Duration, due func()) {
	l.stopTimerLocked()
	this := l.timers
	l.timer = time.AfterFunc(d, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timers == this {
			due()
		}
	})
}

func (l *Link) stopTimerLocked() {
	l.timers++
	if l.timer != nil {
		l.timer.Stop()
	}
}

func (l *Link) beatLocked() {
	l.timer.Reset(l.gate.timing.heartbeat)
	l.gate.metrics.sample(l.state.Stats(l.path(), l.gate.now()))
	switch quiet, err := l.state.Beat(); {
	case err.GetCode() == musterv1.Code_CODE_TIMED_OUT:
		l.suspendLocked(err)
	case err != nil:
		l.closeLocked(err)
	case quiet:
		l.sendLocked(link.PingFrame(0))
	}
}

func tooSlow() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "the client fell more than %d bytes behind", link.MaxBacklog)
}
