package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// carrier is a link's socket. Its methods are called under the link's lock, and
// never after detach; they must not block.
type carrier interface {
	// wake makes the carrier call takeOutput soon.
	wake()
	// hangUp breaks the socket. The carrier then calls detach.
	hangUp()
}

type phase int

const (
	awaitingHello phase = iota
	admitting           // output is held back, since the Welcome goes first
	admitted
	closed
)

// Link is one client's connection. Its methods never block, never call the
// Session, and are safe from any goroutine. On a closed link they do nothing.
type Link struct {
	gate   *Gate
	id     uint64
	remote string
	codec  link.Codec
	ctx    context.Context
	cancel context.CancelFunc

	mu         sync.Mutex // guards the rest
	phase      phase
	reason     *musterv1.Error // set with the phase closed
	state      link.State
	allowance  *rate.Limiter
	timer      *time.Timer // the wait for Hello, then heartbeats, then the linger
	carrier    carrier     // nil before attach and after detach
	lingered   bool        // the socket must go as soon as there is one
	out        []byte      // frames that the carrier has yet to take
	woken      bool        // the carrier is about to call takeOutput
	session    Session     // set from a successful Admit until Closed
	working    bool        // a goroutine is calling the Handler or the Session
	inbox      []request
	inboxBytes int
}

func newLink(g *Gate, codec link.Codec, remote string) *Link {
	l := &Link{
		gate: g, id: g.lastID.Add(1), remote: remote, codec: codec,
		allowance: rate.NewLimiter(link.FrameRate, link.FrameBurst),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(g.timing.hello, l.helloDue)
	return l
}

// ID is unique among the gate's links, and higher for a later one.
func (l *Link) ID() uint64 { return l.id }

// RemoteAddr is the client's HOST:PORT.
func (l *Link) RemoteAddr() string { return l.remote }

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
	if len(l.out) > link.MaxBacklog {
		l.closeLocked(tooSlow())
		return
	}
	err := l.writeLocked(f)
	if err == nil {
		return
	}
	l.gate.log.Error("a frame cannot be sent", "link", l.id, "error", err)
	if r := f.GetResponse(); r != nil {
		_ = l.writeLocked(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: r.GetId(), Error: err}}})
		return
	}
	l.closeLocked(err)
}

func (l *Link) writeLocked(f *musterv1.Frame) (err *musterv1.Error) {
	l.out, err = l.state.Write(l.out, l.codec, f, link.MaxServerFrame)
	l.wakeLocked()
	return err
}

func (l *Link) wakeLocked() {
	if l.phase >= admitted && !l.woken && l.carrier != nil {
		l.woken = true
		l.carrier.wake()
	}
}

// welcomeLocked puts the Welcome ahead of what was sent during Admit.
func (l *Link) welcomeLocked() {
	welcome := &musterv1.Welcome{NodeId: l.gate.nodeID, HeartbeatMs: uint32(l.gate.timing.heartbeat.Milliseconds())}
	first, _ := link.Append(nil, l.codec, &musterv1.Frame{Body: &musterv1.Frame_Welcome{Welcome: welcome}}, link.MaxServerFrame)
	l.out = append(first, l.out...)
	l.phase = admitted
	l.wakeLocked()
}

func (l *Link) closeLocked(reason *musterv1.Error) {
	if l.phase == closed {
		return
	}
	if l.phase == admitting && len(l.out) > 0 {
		l.welcomeLocked()
	}
	l.phase, l.reason = closed, reason
	l.inbox, l.inboxBytes = nil, 0
	l.gate.metrics.closed(reason)
	l.cancel()
	if l.writeLocked(&musterv1.Frame{Body: &musterv1.Frame_Close{Close: reason}}) != nil {
		_ = l.writeLocked(&musterv1.Frame{Body: &musterv1.Frame_Close{Close: &musterv1.Error{Code: reason.GetCode()}}})
	}
	l.afterLocked(l.gate.timing.linger, l.lingerDue)
	l.workLocked()
}

// closeSoon is Close with a brief linger, also for a link that lingers already.
func (l *Link) closeSoon(reason *musterv1.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked(reason)
	if !l.lingered {
		l.timer.Reset(briefLinger)
	}
}

func (l *Link) afterLocked(d time.Duration, f func()) {
	l.timer.Stop()
	l.timer = time.AfterFunc(d, f)
}

func (l *Link) helloDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase == awaitingHello {
		l.closeLocked(musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "no Hello arrived within %v", l.gate.timing.hello))
	}
}

func (l *Link) beatDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase == closed {
		return
	}
	l.timer.Reset(l.gate.timing.heartbeat)
	if quiet, err := l.state.Beat(); err != nil {
		l.closeLocked(err)
	} else if quiet && l.phase == admitted {
		l.sendLocked(&musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{}}})
	}
}

func (l *Link) lingerDue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hangUpLocked()
}

func (l *Link) hangUpLocked() {
	if l.carrier != nil && !l.lingered {
		l.carrier.hangUp()
	}
	l.lingered = true
	l.timer.Stop()
}

func (l *Link) attach(c carrier) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.carrier = c
	if l.lingered {
		c.hangUp()
	}
	l.wakeLocked()
}

// detach is the carrier's last call: the socket is gone.
func (l *Link) detach() {
	l.mu.Lock()
	l.carrier = nil
	if l.phase != closed {
		l.closeLocked(musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the connection broke"))
	}
	l.hangUpLocked()
	l.out = nil
	l.mu.Unlock()
	l.gate.untrack(l)
}

// takeOutput returns the frames to write, and whether they are the link's last.
func (l *Link) takeOutput() (stream []byte, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stream, l.out, l.woken = l.out, nil, false
	l.gate.metrics.bytesOut.Add(float64(len(stream)))
	return stream, l.phase == closed
}

func tooSlow() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "the client fell more than %d bytes behind", link.MaxBacklog)
}
