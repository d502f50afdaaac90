package sim

import (
	"errors"
	"math"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Call handles a player's request and queues the response. Success is answered
// only if the request has an id. A player who is not present is ignored.
func (b *Battle) Call(id string, r *musterv1.Request) {
	p := b.byID[id]
	if p == nil || p.presence != present {
		return
	}
	if refusal := b.call(p, r); refusal != nil || r.GetId() != 0 {
		b.queue(p, &musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: r.GetId(), Error: refusal}}})
	}
}

func (b *Battle) call(p *player, r *musterv1.Request) *musterv1.Error {
	switch {
	case b.result != nil:
		return errOver()
	case b.tick == 0:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the battle has not begun; it waits for its players")
	case p.calls >= MaxCalls:
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "more than %d calls in one tick; send fewer", MaxCalls)
	}
	p.calls++

	name := r.GetMessage().MessageName()
	call, ok := b.mode.Calls[name]
	if !ok {
		return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "mode %s has no call %.100q", b.mode.Name, r.GetMessage().GetTypeUrl())
	}
	entity, refusal := b.target(p, name, call.Class, r.GetEntity())
	if refusal != nil {
		return refusal
	}
	m := call.Type.New()
	decode := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: MaxCallDepth}
	if decode.Unmarshal(r.GetMessage().GetValue(), m.Interface()) != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the payload is not a %s, or nests deeper than %d", name, MaxCallDepth)
	}
	if field := notFinite(m); field != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s must be a finite number", field.FullName())
	}

	b.run(func() {
		err := call.Handle(b, p.GetPlayerId(), entity, m.Interface())
		if err == nil {
			return
		}
		if !errors.As(err, &refusal) {
			b.log.Error("call failed", "battle", b.id, "mode", b.mode.Name, "player", p.GetPlayerId(), "call", name, "error", err)
			refusal = musterv1.Public(err)
		}
	})
	if b.result.GetEnding() == musterv1.Ending_ENDING_FAULT {
		return musterv1.Errorf(musterv1.Code_CODE_PANIC, "the game failed on this call; the server's log says why")
	}
	return refusal
}

// target finds the entity that a call is made on: nil for the battle itself.
func (b *Battle) target(p *player, call, class protoreflect.FullName, id uint32) (*replica.Entity, *musterv1.Error) {
	e := b.world.Get(id)
	switch {
	case class == "" && id == 0:
		return nil, nil
	case class == "":
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is a call on the battle; send it with entity 0", call)
	case id == 0:
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is a call on a %s; send it with the id of yours", call, class)
	case e == nil:
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no entity %d", id)
	case e.Owner != p.GetPlayerId():
		return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "entity %d is not yours", id)
	case e.Class.Name() != class:
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is a call on a %s, and entity %d is a %s", call, class, id, e.Class.Name())
	}
	return e, nil
}

// notFinite returns a field, at any depth, that holds NaN or an infinity, or nil.
func notFinite(m protoreflect.Message) (found protoreflect.FieldDescriptor) {
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.IsList():
			for i := 0; i < v.List().Len() && found == nil; i++ {
				found = notFiniteValue(field, field.Kind(), v.List().Get(i))
			}
		case field.IsMap():
			v.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool {
				found = notFiniteValue(field, field.MapValue().Kind(), item)
				return found == nil
			})
		default:
			found = notFiniteValue(field, field.Kind(), v)
		}
		return found == nil
	})
	return found
}

func notFiniteValue(field protoreflect.FieldDescriptor, kind protoreflect.Kind, v protoreflect.Value) protoreflect.FieldDescriptor {
	if kind == protoreflect.MessageKind || kind == protoreflect.GroupKind {
		return notFinite(v.Message())
	}
	if (kind == protoreflect.FloatKind || kind == protoreflect.DoubleKind) && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)) {
		return field
	}
	return nil
}
