package actorsys

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// letter is a message on its way to an actor.
type letter struct {
	method *spec.Method
	msg    proto.Message // nil while only body holds it
	body   []byte
	size   int
	trace  uint64
	terms  *terms // nil for a plain Tell
	sender *cell  // the actor that cannot move until this is accepted
}

// terms is what an Ask or an operation adds to a letter.
type terms struct {
	call      uint64 // zero for a Tell
	caller    *peer  // nil for this node
	chain     []string
	operation string
}

func (l *letter) isAsk() bool { return l.terms != nil && l.terms.call != 0 }

func (t *terms) encode() *nodev1.Terms {
	if t == nil {
		return nil
	}
	return &nodev1.Terms{Call: t.call, Chain: t.chain, Operation: t.operation}
}

func decodeTerms(t *nodev1.Terms, caller *peer) *terms {
	if t == nil {
		return nil
	}
	return &terms{call: t.GetCall(), caller: caller, chain: t.GetChain(), operation: t.GetOperation()}
}

// encode appends the message to buffer, makes that the letter's body, and returns
// the rest of the buffer.
func (l *letter) encode(buffer []byte) ([]byte, error) {
	if l.msg == nil {
		return buffer, nil
	}
	body, err := proto.MarshalOptions{}.MarshalAppend(buffer, l.msg)
	if err != nil {
		return buffer, because(err, invalid, "%s cannot be encoded", l.method.Name)
	}
	l.msg, l.body = nil, body[:len(body):len(body)]
	return body[len(body):], nil
}

func decode(t protoreflect.MessageType, body []byte) (proto.Message, error) {
	msg := t.New().Interface()
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(body, msg); err != nil {
		return nil, because(err, invalid, "%s cannot be decoded", t.Descriptor().FullName())
	}
	return msg, nil
}

// marshal encodes a reply or a state, the same way each time.
func marshal(msg proto.Message, limit int) ([]byte, error) {
	body, err := proto.MarshalOptions{Deterministic: true}.Marshal(msg)
	if err != nil {
		return nil, because(err, invalid, "%s cannot be encoded", proto.MessageName(msg))
	}
	if len(body) > limit {
		return nil, errTooLarge(string(proto.MessageName(msg)), len(body), limit)
	}
	return body, nil
}

func errTooLarge(what string, size, limit int) error {
	return musterv1.Errorf(tooLarge, "%s takes %d bytes and the limit is %d; split it", what, size, limit)
}

// fail ends a letter that will not be handled: its caller is told, or it is a dead letter.
func (s *System) fail(to key, l *letter, cause error) {
	if l.isAsk() {
		s.answer(l.terms, nil, cause)
		return
	}
	if l.method.Kind.Fleeting && musterv1.CodeOf(cause) == notFound {
		return
	}
	s.metrics.deadLetters.WithLabelValues(musterv1.CodeOf(cause).Name()).Inc()
	s.metrics.deadLetterLog.Do(func() {
		s.log.Warn("dead letter; the metric counts those not logged", "to", to.String(), "message", l.method.Name, "cause", cause)
	})
	for _, report := range s.onDeadLetter {
		report(spec.DeadLetter{Kind: to.kind, ID: to.id, Message: l.method.Name, Cause: cause})
	}
}
