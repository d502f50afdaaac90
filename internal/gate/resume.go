package gate

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// A link may change its socket this often in a second, and at once.
	resumeRate, resumeBurst = 10, 200
	// maxRetiredBacklog is the most that a closed link keeps for a client that comes back.
	maxRetiredBacklog = 256 << 10
)

// begin makes a link for a socket that has said Hello.
func (g *Gate) begin(c *conn, hello *musterv1.Hello) *musterv1.Error {
	l := &Link{gate: g, id: g.lastID.Add(1), secret: rand.Text(), state: link.NewServer(c.codec), remote: c.remote, working: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := g.enlist(l, c); err != nil {
		return err
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.conn = c
	if hello.GetUdp() && g.udp != nil {
		l.addDatagramsLocked()
	}
	l.afterLocked(g.timing.heartbeat, l.beatLocked)
	go l.admit(hello.GetPass())
	return nil
}

// enlist takes nil for a link without a socket.
func (g *Gate) enlist(l *Link, c *conn) *musterv1.Error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.closing:
		return shuttingDown()
	case !g.seat():
		return g.full()
	case c != nil && !c.serve(l):
		g.unseat()
		return errSocketGone
	}
	g.links[l.secret] = l
	g.sessions.Add(1)
	return nil
}

// errSocketGone reaches nobody: the socket has had another reason.
var errSocketGone = musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the socket has been refused")

func (l *Link) welcomeLocked() {
	l.phase = admitted
	l.connectLocked(l.udp.takeKeys(), 0)
}

// connectLocked starts the socket's output with a Welcome, and what comes after ack.
func (l *Link) connectLocked(keys *musterv1.DatagramKeys, ack uint64) {
	t := &l.gate.timing
	welcome := &musterv1.Welcome{NodeId: l.gate.nodeID, HeartbeatMs: uint32(t.heartbeat.Milliseconds()), Udp: keys}
	if t.grace > 0 {
		welcome.Resume, welcome.GraceMs = l.secret, uint32(t.grace.Milliseconds())
	}
	l.state.Connect(&musterv1.Frame{Body: &musterv1.Frame_Welcome{Welcome: welcome}}, ack)
	l.flushLocked()
}

// lost is told that c has broken.
func (l *Link) lost(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == c {
		l.suspendLocked(musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the connection broke"))
	}
}

// suspendLocked gives up the socket. The link closes with cause unless another comes in time.
func (l *Link) suspendLocked(cause *musterv1.Error) {
	if l.phase == admitting || l.gate.timing.grace == 0 {
		l.closeLocked(cause)
		return
	}
	l.conn.hangUp()
	l.conn = nil
	l.state.Disconnect()
	l.awaitLocked(cause)
}

func (l *Link) awaitLocked(cause *musterv1.Error) {
	l.afterLocked(l.gate.timing.grace, func() {
		l.closeLocked(cause)
		l.forgetLocked()
	})
}

// resume gives c to the link that hello names, whose client has received up to ack.
// A refusal leaves the link as it was.
func (g *Gate) resume(c *conn, hello *musterv1.Hello, ack uint64) *musterv1.Error {
	g.mu.Lock()
	l := g.links[hello.GetResume()]
	g.mu.Unlock()
	if l == nil {
		return errNoSuchLink
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	refusal := l.state.CheckAck(ack)
	switch {
	case l.forgotten:
		return errNoSuchLink
	case l.movedTo != nil && c.serve(l):
		l.conn = c
		l.farewellLocked()
		return nil
	case l.frozen != nil && l.phase != closed:
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "the link is moving to another node; try again")
	case l.phase == closed && refusal != nil:
		return l.reason
	case refusal != nil:
		return refusal
	case c.codec != l.state.Codec():
		return musterv1.Errorf(musterv1.Code_CODE_RESUME_FAILED, "the link speaks %s; resume it with that", l.state.Codec())
	case !l.limits.resumes.Spend(g.now(), resumeRate, resumeBurst):
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "a link may be resumed at most %d times a second", resumeRate)
	case !c.serve(l):
		return errSocketGone
	}
	if l.conn != nil {
		// No reason is sent. This Hello may be a late one of an attempt that the client
		// gave up, and then the client must only come again.
		l.conn.hangUp()
		l.state.Disconnect()
	}
	g.metrics.resumes.Inc()
	l.conn, l.remote = c, c.remote
	if hello.GetUdp() && g.udp != nil && l.phase != closed {
		l.dropDatagramsLocked()
		l.addDatagramsLocked()
	}
	l.connectLocked(l.udp.takeKeys(), ack)
	if l.phase == closed {
		l.farewellLocked()
	} else {
		l.afterLocked(g.timing.heartbeat, l.beatLocked)
	}
	return nil
}

var errNoSuchLink = musterv1.Errorf(musterv1.Code_CODE_RESUME_FAILED, "the link has ended, or its node has restarted; log in again")

// retireLocked keeps a link that has just closed for a client that may have missed its end.
func (l *Link) retireLocked(welcomed bool) {
	g := l.gate
	g.mu.Lock()
	crowded := len(g.links) > g.maxLinks+g.maxSockets
	g.mu.Unlock()
	if !welcomed || crowded || g.timing.grace == 0 || l.reason == errClientLeft {
		l.forgetLocked()
		return
	}
	if l.state.Backlog() > maxRetiredBacklog {
		l.state.Abandon()
	}
	l.afterLocked(g.timing.grace, l.forgetLocked)
}

func (l *Link) forgetLocked() {
	l.stopTimerLocked()
	l.forgotten = true
	l.state.Abandon()
	l.gate.mu.Lock()
	defer l.gate.mu.Unlock()
	if l.gate.links[l.secret] == l { // it may have moved away and back
		delete(l.gate.links, l.secret)
	}
}

func (l *Link) shutDown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked(shuttingDown())
	l.forgetLocked()
}
