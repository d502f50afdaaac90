package actorsys

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Tell implements spec.Runtime.
func (s *System) Tell(ctx context.Context, from *spec.Origin, m *spec.Method, to spec.Target, msg proto.Message) error {
	var l letter
	r, err := s.address(&l, from, m, to.ID, msg)
	if err != nil {
		return err
	}
	if l.sender != nil && l.sender.kind.Durable {
		return l.sender.hold(r, to.Node, l)
	}
	return r.send(ctx, to.Node, &l)
}

// Ask implements spec.Runtime.
func (s *System) Ask(ctx context.Context, from *spec.Origin, m *spec.Method, to spec.Target, msg proto.Message) (proto.Message, error) {
	var l letter
	r, err := s.address(&l, from, m, to.ID, msg)
	if err != nil {
		return nil, err
	}
	if l.terms == nil {
		l.terms = new(terms)
	}
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(defaultTimeout)
	}
	asker := l.sender
	if asker != nil {
		waiters, until := asker.waiters()
		l.terms.chain, l.terms.until = append(slices.Clip(waiters), asker.key().String()), deadline
		if len(waiters) > 0 && until.Before(deadline) {
			l.terms.until = until
		}
		if i := slices.Index(l.terms.chain, r.to.String()); i >= 0 {
			return nil, errCycle(append(l.terms.chain[i:], r.to.String()))
		}
	}

	call := s.calls.begin()
	defer s.calls.end(call)
	l.terms.call = call.id
	if err := r.send(ctx, to.Node, &l); err != nil {
		return nil, err
	}
	if asker != nil {
		defer asker.waitOn(r, call)()
	}
	body, answered, err := s.wait(ctx, call, deadline)
	if !answered {
		// A letter that never left is certain not to be handled.
		if held := s.route(m, to.ID).withdraw(call.id); held != nil {
			return nil, held
		}
		err = because(err, outcomeUnknown, "%s did not answer %s in time", r.to, m.Name)
	}
	if err != nil {
		return nil, err
	}
	return decode(m.Reply, body)
}

// address checks a message, fills in l and returns the route for it.
func (s *System) address(l *letter, from *spec.Origin, m *spec.Method, id string, msg proto.Message) (*route, error) {
	r := s.routes.get(key{m.Kind.Name, id})
	if r == nil || r.checked.Load() != m {
		if err := checkID("an actor's id", id); err != nil {
			return nil, err
		}
		if !m.Kind.Builtin && !s.gameMethods[key{m.Kind.Name, m.Name}] {
			return nil, errNoHandler(m.Kind.Name, m.Name)
		}
		r = s.route(m, id)
		r.checked.Store(m)
	}
	l.method, l.msg, l.size, l.trace = m, msg, proto.Size(msg), from.Trace
	if l.size > MaxMessage {
		return nil, errTooLarge(m.Name, l.size, MaxMessage)
	}
	if l.size == 0 && !msg.ProtoReflect().IsValid() {
		l.msg = m.Message.New().Interface() // a handler never sees nil, here or on another node
	}
	if l.trace == 0 {
		l.trace = newTrace()
	}
	if from.Marked || from.Operation != "" {
		if err := checkText("an operation id", from.Operation, maxOperation); err != nil {
			return nil, err
		}
		l.terms = &terms{operation: from.Operation}
	}
	l.sender, _ = from.Turn.(*cell)
	return r, nil
}

func checkID(what, id string) error { return checkText(what, id, MaxID) }

func checkText(what, text string, limit int) error {
	if text == "" || len(text) > limit || !utf8.ValidString(text) {
		return musterv1.Errorf(invalid, "%s is 1 to %d bytes of UTF-8", what, limit)
	}
	return nil
}

func newTrace() uint64 { return rand.Uint64() | 1 }
