package actor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/internal/spec"
)

// None is the reply of a method that has nothing to say. Its handler returns nil.
type None = *emptypb.Empty

// Method takes an M to an actor whose state is an S, and brings back an R. A kind
// has one method for each message type.
type Method[M, R, S proto.Message] struct{ def *spec.Method }

// NewMethod declares a method; S is inferred from the kind.
func NewMethod[M, R, S proto.Message](kind Kind[S]) Method[M, R, S] {
	def := &spec.Method{Kind: kind.def, Message: spec.TypeOf[M](), Reply: spec.TypeOf[R]()}
	if def.Message != nil {
		def.Name = string(def.Message.Descriptor().FullName())
	}
	return Method[M, R, S]{def}
}

// Handle binds the method's handler. A nil reply reaches the caller as an empty R.
func (m Method[M, R, S]) Handle(handle func(*Context, S, M) (R, error)) Part {
	run := func(c *spec.Context, state, msg proto.Message) (proto.Message, error) {
		return handle((*Context)(c), state.(S), msg.(M))
	}
	name := fmt.Sprintf("the handler of %s on kind %q", m.def.Name, m.def.Kind.Name)
	if m.def.Message == nil || m.def.Reply == nil {
		return spec.Provide(name, errors.New("its message and its reply must be pointers to generated types"))
	}
	return spec.Provide(name, checked(m.def.Kind, spec.Handler{Method: m.def, Func: run}))
}

// Tell sends msg and does not wait for it to be handled. When the actor has too
// much mail, Tell waits until ctx's deadline (10 s without one) and then fails with
// [ErrMailboxFull]. From a durable actor, the message leaves after the save.
//
// ctx is a handler's context, or one derived from it.
func (m Method[M, R, S]) Tell(ctx context.Context, id string, msg M) error {
	return m.TellAt(ctx, Address{ID: id}, msg)
}

// TellAt is Tell without a look in the directory. An address that is out of date
// costs time and nothing else.
func (m Method[M, R, S]) TellAt(ctx context.Context, to Address, msg M) error {
	from := spec.OriginOf(ctx)
	if from == nil {
		return errNoCluster
	}
	return from.Runtime.Tell(ctx, from, m.def, spec.Target(to), msg)
}

// Ask sends msg and waits for the reply until ctx's deadline (10 s without one).
// An actor that asks handles nothing else meanwhile.
func (m Method[M, R, S]) Ask(ctx context.Context, id string, msg M) (R, error) {
	return m.AskAt(ctx, Address{ID: id}, msg)
}

// AskAt is Ask without a look in the directory.
func (m Method[M, R, S]) AskAt(ctx context.Context, to Address, msg M) (R, error) {
	var none R
	from := spec.OriginOf(ctx)
	if from == nil {
		return none, errNoCluster
	}
	reply, err := from.Runtime.Ask(ctx, from, m.def, spec.Target(to), msg)
	if err != nil {
		return none, err
	}
	return reply.(R), nil
}

// After hands msg to c's own actor once d has passed. It replaces a timer of the
// same name. An actor may have 1024 timers and watches.
func (m Method[M, R, S]) After(c *Context, name string, d time.Duration, msg M) error {
	return c.turn().After(name, d, m.def, msg)
}

// Watch hands msg to c's own actor once the other actor is no longer active: it
// has stopped, gone idle or lost its node. A move does not count. If it is not
// active now, msg comes at once.
func (m Method[M, R, S]) Watch(c *Context, other Ref, msg M) error {
	return c.turn().Watch(spec.Ref(other), m.def, msg)
}

// Go runs work off the mailbox and hands its result to c's own actor, wherever
// that is by then. work must not touch the state or c. It is lost with its node.
// An actor may have 64 running.
func (m Method[M, R, S]) Go(c *Context, work func(context.Context) M) error {
	return c.turn().Go(m.def, func(ctx context.Context) proto.Message { return work(ctx) })
}

// Ref names an actor of any kind.
type Ref spec.Ref

// Ref names the actor with this id.
func (k Kind[S]) Ref(id string) Ref { return Ref(spec.NewRef(k.def, id)) }
