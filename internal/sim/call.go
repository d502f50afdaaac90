package sim

import (
	"errors"
	"math"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Disconnection is an error with which a handler has its caller removed.
type Disconnection struct{ Reason *musterv1.Error }

func (d Disconnection) Error() string { return d.Reason.Error() }
func (d Disconnection) Unwrap() error { return d.Reason }

// Call handles a reliable request and queues the response. Success is answered
// only if the request has an id. A player who is not present is ignored.
func (b *Battle) Call(id string, r *musterv1.Request) {
	if p := b.viewer(id); p != nil {
		b.answer(p, r.GetId(), b.call(p, &musterv1.Call{Entity: r.GetEntity(), Message: r.GetMessage(), SeenTick: r.GetSeenTick()}))
	}
}

// Report handles what came on the unreliable channel. Inputs are handled once and
// in order: one that follows a gap, or passes MaxCalls, waits until it is repeated.
func (b *Battle) Report(id string, r *musterv1.Report) {
	p := b.viewer(id)
	if p == nil || p.outbox.view == nil {
		return
	}
	p.outbox.view.Acknowledge(r)
	for _, c := range r.GetCalls() {
		if p.presence != present || p.calls >= MaxCalls {
			return
		}
		if input := c.GetInput(); input != 0 {
			if p.outbox.owesInput = true; input != p.input+1 {
				continue
			}
			p.input = input
			if e := b.world.Get(c.GetEntity()); e != nil && e.Owner == id {
				b.world.SetInput(e, input)
			}
		}
		b.answer(p, 0, b.call(p, c))
	}
}

func (b *Battle) answer(p *player, request uint32, refusal *musterv1.Error) {
	if p.presence == present && (refusal != nil || request != 0) {
		b.queue(p, &musterv1.Frame{Body: &musterv1.Frame_Response{Response: &musterv1.Response{Id: request, Error: refusal}}})
	}
}

// Chunk hands the mode what a player sent on a custom channel.
func (b *Battle) Chunk(id string, c *musterv1.Chunk) {
	if p := b.viewer(id); p != nil && !p.spectator && b.mode.OnChunk != nil {
		b.run(func() { b.mode.OnChunk(b, id, c) })
	}
}

func (b *Battle) call(p *player, r *musterv1.Call) *musterv1.Error {
	p.calls++
	switch {
	case b.result != nil:
		return errOver()
	case b.tick == 0:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the battle has not begun; it waits for its players")
	case p.calls > MaxCalls:
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "more than %d calls in one tick; send fewer", MaxCalls)
	case p.spectator:
		return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "a spectator cannot make calls")
	case p.trip != nil:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "you are on your way to another battle")
	}

	url := r.GetMessage().GetTypeUrl()
	name := protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:])
	call, ok := b.mode.Calls[name]
	if !ok {
		return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "mode %s has no call %.100q", b.mode.Name, url)
	}
	count(b.stats.Received, call.Type.Descriptor().FullName(), len(r.GetMessage().GetValue()))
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

	if seen := r.GetSeenTick(); seen != 0 && seen < b.tick {
		b.lag = min(b.tick-seen, b.ticksIn(b.mode.Rewind))
	}
	var err error
	b.run(func() {
		if validate := b.mode.Validators[name]; validate != nil {
			err = validate(b, p.GetPlayerId(), m.Interface())
		}
		if err == nil {
			err = call.Handle(b, p.GetPlayerId(), entity, m.Interface())
		}
	})
	b.lag = 0
	switch {
	case b.result.GetEnding() == musterv1.Ending_ENDING_FAULT:
		return musterv1.Errorf(musterv1.Code_CODE_PANIC, "the game failed on this call; the server's log says why")
	case err == nil:
		return nil
	}
	if d, ok := errors.AsType[Disconnection](err); ok {
		b.dismiss(p, d.Reason)
	} else if _, named := errors.AsType[*musterv1.Error](err); !named {
		b.log.Error("call failed", "battle", b.id, "mode", b.mode.Name, "player", p.GetPlayerId(), "call", name, "error", err)
	}
	return musterv1.Public(err)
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
