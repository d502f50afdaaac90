package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A link moves so. Its owner calls Freeze, and another gate is given the result to Adopt.
// If that worked, the owner calls Redirect, and otherwise Thaw. A frozen link numbers no
// frame in either direction, so the saved one stays true.

// ErrMoved is what a Session is closed with after Redirect. No client gets it.
var ErrMoved = musterv1.Errorf(musterv1.Code_CODE_REPLACED, "the link has moved to another node")

// freeze is what has been put off since Freeze.
type freeze struct {
	output []*musterv1.Frame
	missed bool // a reliable frame from the client was dropped
}

// Handled says, on a Movable gate, that the oldest request that the Session was given has
// taken effect. Until then it moves with the link, and is given to the next Session.
func (l *Link) Handled() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.handed) > 0 {
		l.handed[0], l.handed = request{}, l.handed[1:]
	}
}

// Refuse answers the request that Receive has in hand with err. It needs no Handled.
func (l *Link) Refuse(r *musterv1.Request, err error) {
	response := &musterv1.Response{Id: r.GetId(), Error: l.public(err)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.handed) > 0 {
		l.handed = l.handed[:len(l.handed)-1]
	}
	l.sendLocked(&musterv1.Frame{Body: &musterv1.Frame_Response{Response: response}})
}

// Freeze returns the link as it is now, or nil if it has closed. Until Thaw, its owner
// must neither send on it nor take from it.
func (l *Link) Freeze() *nodev1.SavedLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.phase {
	case closed:
		return nil
	case admitting: // the owner has it, so Admit is about to return
		l.welcomeLocked()
	case admitted:
	}
	l.frozen = new(freeze)
	s := l.state.Save()
	saved := &nodev1.SavedLink{
		Secret: l.secret, Codec: string(s.Codec), Sent: s.Sent, Acked: s.Acked, Received: s.Received, Unacked: s.Unacked, Serial: s.Serial, Newest: s.Newest,
		ChunksOut: s.Chunks, SentCost: uint32(s.SentCost), ArrivedCost: uint32(s.ArrivedCost), ChunksIn: slices.Clone(l.chunks),
	}
	for _, r := range slices.Concat(l.handed, l.inbox) {
		if r.fault != nil { // without its message, it is refused there too
			r.Request = &musterv1.Request{Id: r.GetId()}
		}
		saved.Requests = append(saved.Requests, r.Request)
	}
	return saved
}

// Thaw has a frozen link go on here.
func (l *Link) Thaw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	was := l.frozen
	if l.frozen = nil; was == nil || l.phase == closed {
		return
	}
	if was.missed && l.conn != nil { // the client sends it again on its next socket
		l.suspendLocked(musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the client did not come back after a failed move"))
	}
	for _, f := range was.output {
		l.sendLocked(f)
	}
}

// Redirect ends a frozen link here, and sends its client to the door that has adopted it.
// A client that resumes here within the grace is sent on too.
func (l *Link) Redirect(to *musterv1.Hop) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase != closed {
		l.movedTo = to
		l.closeLocked(ErrMoved)
		l.state.Abandon()
	}
}

// lastFrame is what ends the sockets of a closed link.
func (l *Link) lastFrame() *musterv1.Frame {
	if l.movedTo != nil {
		return &musterv1.Frame{Body: &musterv1.Frame_Moved{Moved: l.movedTo}}
	}
	return link.CloseFrame(l.reason)
}

// Adopt makes the link that another gate froze, and keeps parts of saved. The link waits
// for its client as after a broken socket. session, which must not call the link, stands for Admit.
func (g *Gate) Adopt(saved *nodev1.SavedLink, session func(*Link) Session) (*Link, error) {
	state, err := link.Load(link.Saved{
		Codec: link.Codec(saved.GetCodec()), Sent: saved.GetSent(), Acked: saved.GetAcked(), Received: saved.GetReceived(), Serial: saved.GetSerial(),
		Unacked: saved.GetUnacked(), Newest: saved.GetNewest(), Chunks: saved.GetChunksOut(), SentCost: int(saved.GetSentCost()), ArrivedCost: int(saved.GetArrivedCost()),
	})
	if err != nil {
		return nil, err
	}
	if g.timing.grace == 0 {
		return nil, errors.New("links cannot be resumed here, since node.resume_grace is zero")
	}
	l := &Link{gate: g, id: g.lastID.Add(1), secret: saved.GetSecret(), state: state, phase: admitted, chunks: saved.GetChunksIn()}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := g.enlist(l, nil); err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	for _, r := range saved.GetRequests() {
		l.inbox = append(l.inbox, request{Request: r})
	}
	l.session = session(l)
	l.awaitLocked(musterv1.Errorf(musterv1.Code_CODE_CONNECTION_LOST, "the client did not follow its link to this node"))
	if len(l.inbox) > 0 {
		l.workLocked()
	}
	return l, nil
}
