package actorsys

import (
	"encoding/binary"
	"time"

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
	until     time.Time // when the first of chain stops waiting
	operation string
}

func (l *letter) isAsk() bool { return l.terms != nil && l.terms.call != 0 }

func (t *terms) encode() *nodev1.Terms {
	if t == nil {
		return nil
	}
	wire := &nodev1.Terms{Call: t.call, Chain: t.chain, Operation: t.operation}
	if len(t.chain) > 0 {
		wire.PatienceMs = time.Until(t.until).Milliseconds()
	}
	return wire
}

func decodeTerms(t *nodev1.Terms, caller *peer) *terms {
	if t == nil {
		return nil
	}
	decoded := &terms{call: t.GetCall(), caller: caller, chain: t.GetChain(), operation: t.GetOperation()}
	if len(decoded.chain) > 0 {
		decoded.until = time.Now().Add(time.Duration(t.GetPatienceMs()) * time.Millisecond)
	}
	return decoded
}

// letterHead is the trace id and the length ahead of each message in a run.
const letterHead = 12

// appendTo adds the letter to the messages of a run.
func (l *letter) appendTo(messages []byte) ([]byte, error) {
	start := len(messages)
	messages = append(binary.LittleEndian.AppendUint64(messages, l.trace), 0, 0, 0, 0)
	if l.msg == nil {
		messages = append(messages, l.body...)
	} else {
		var err error
		// The sender has just measured it.
		if messages, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(messages, l.msg); err != nil {
			return nil, because(err, invalid, "%s cannot be encoded", l.method.Name)
		}
	}
	binary.LittleEndian.PutUint32(messages[start+8:], uint32(len(messages)-start-letterHead))
	return messages, nil
}

// unpack appends the messages of a run to letters, each like the model, still encoded.
func unpack(letters []letter, messages []byte, model letter) (_ []letter, ok bool) {
	for len(messages) >= letterHead {
		size := binary.LittleEndian.Uint32(messages[8:])
		if uint64(size) > uint64(len(messages)-letterHead) {
			break
		}
		model.trace, model.size = binary.LittleEndian.Uint64(messages), int(size)
		model.body, messages = messages[letterHead:letterHead+size], messages[letterHead+size:]
		letters = append(letters, model)
	}
	return letters, len(messages) == 0
}

// open decodes a letter that has only its bytes. That is left to the actor's own
// goroutine, so that a link never waits for it and refused or moved mail is spared it.
func (l *letter) open() (err error) {
	if l.msg == nil {
		l.msg, err = decode(l.method.Message, l.body)
		l.body = nil
	}
	return err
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
