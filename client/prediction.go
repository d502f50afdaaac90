package client

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxInputs = 256
	// maxCallBytes leaves room in a report for the acknowledgement.
	maxCallBytes = replica.MaxDatagram - 32
	reportKey    = 1
)

// inputs is what a leg has to tell the server on the unreliable channel.
type inputs struct {
	// pending holds each input until the server has it and the entity's state includes it.
	pending []input
	// numbered is the last input made, and confirmed the last that the server has.
	numbered, confirmed uint32
	unacknowledged      bool // a delta has come since the last report
	reporter            *time.Timer
	armed               bool
}

type input struct {
	call    *musterv1.Call
	message proto.Message
}

// Input makes a numbered call on an entity that the player owns, or with 0 on the
// battle. It travels unreliably, and is repeated until the server has handled it, once
// and in order with the other inputs. Until the entity's state includes it, Predicted
// replays it. A refusal comes through Next. Input keeps m, so do not change it.
func (b *Battle) Input(entity uint32, m proto.Message) error { return b.unreliably(entity, m, true) }

// SendUnreliable is Send for a call that may be lost. It is never handled twice, or
// after a later unreliable call.
func (b *Battle) SendUnreliable(entity uint32, m proto.Message) error {
	return b.unreliably(entity, m, false)
}

func (b *Battle) unreliably(entity uint32, m proto.Message, numbered bool) error {
	if m == nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the message is nil")
	}
	packed, err := musterv1.Pack(m)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err)
	}
	call := &musterv1.Call{Entity: entity, Message: packed}
	if size := callSize(call); size > maxCallBytes {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a %s takes %d bytes, too many for a datagram; use Send", proto.MessageName(m), size)
	}

	b.mu.Lock()
	l := b.leg
	call.SeenTick = l.seenTick()
	if numbered {
		if l.settleInputs(); len(l.pending) >= maxInputs {
			b.mu.Unlock()
			return l.unlessOver(musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d inputs are unanswered; call Next, or wait for the network", maxInputs))
		}
		l.numbered++
		call.Input = l.numbered
		l.pending, call = append(l.pending, input{call, m}), nil
	}
	l.count(proto.MessageName(m), len(packed.GetValue()))
	report := l.report(call)
	b.mu.Unlock()
	return l.unlessOver(l.conn.sendUnreliable(reportKey, report))
}

func callSize(c *musterv1.Call) int {
	const framing = 32 // tags, lengths and the three numbers
	return framing + len(c.GetMessage().GetTypeUrl()) + len(c.GetMessage().GetValue())
}

// settleInputs drops the inputs that need neither repeating nor replaying.
func (l *leg) settleInputs() {
	l.pending = slices.DeleteFunc(l.pending, func(in input) bool {
		e := l.entities[in.call.GetEntity()]
		return in.call.GetInput() <= l.confirmed && (e == nil || e.owner != l.joined.GetPlayerId() || e.input >= in.call.GetInput())
	})
}

// report acknowledges the deltas, and carries the oldest unconfirmed inputs and the
// extra call, which may be nil. After a call, acknowledgements wait a little for the
// next, so that a client that sends one every tick sends nothing else.
func (l *leg) report(extra *musterv1.Call) *musterv1.Frame {
	r, room := l.mirror.Report(), maxCallBytes
	if extra != nil {
		room -= callSize(extra)
	}
	for _, in := range l.pending {
		if in.call.GetInput() <= l.confirmed {
			continue
		}
		if room -= callSize(in.call); room < 0 {
			break
		}
		r.Calls = append(r.Calls, in.call)
	}
	if extra != nil {
		r.Calls = append(r.Calls, extra)
	}
	if l.unacknowledged = false; len(r.Calls) > 0 {
		l.armed = true
		l.reporter.Reset(l.clock.period * 3 / 2)
	}
	return &musterv1.Frame{Body: &musterv1.Frame_Report{Report: r}}
}

func (l *leg) acknowledgeSoon() {
	if l.unacknowledged = true; !l.armed && l.reporter != nil {
		l.armed = true
		l.reporter.Reset(0)
	}
}

func (l *leg) reportAgain() {
	var report *musterv1.Frame
	l.battle.mu.Lock()
	c := l.conn
	l.armed = false
	select {
	case <-c.done:
	default:
		if l.unacknowledged || l.confirmed < l.numbered {
			report = l.report(nil)
		}
	}
	l.battle.mu.Unlock()
	if report != nil {
		_ = c.sendUnreliable(reportKey, report) // Next tells of a closed link
	}
}

// Predicted returns a copy of an entity's state as of the last Next, on which step
// has replayed each Input that the state does not include yet, oldest first. So an
// input shows at once, and whatever the server made of it replaces the guess. It
// returns false if there is no such entity of class T in view.
func Predicted[T proto.Message](b *Battle, id uint32, step func(state T, input proto.Message)) (state T, ok bool) {
	var replay []proto.Message
	b.mu.Lock()
	if e := b.leg.entities[id]; e != nil {
		state, ok = e.now().State.(T)
		b.leg.settleInputs()
		for _, in := range b.leg.pending {
			if in.call.GetEntity() == id && in.call.GetInput() > e.input {
				replay = append(replay, in.message)
			}
		}
	}
	b.mu.Unlock()
	if ok {
		state = proto.CloneOf(state)
		for _, m := range replay {
			step(state, m)
		}
	}
	return state, ok
}
