package actor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/spec"
)

// Part is muster.Part, under a name that the packages below the root can use.
type Part = spec.Part

// Kind is a family of actors whose state is an S.
type Kind[S proto.Message] struct{ def *spec.Kind }

// Option changes how a kind's actors live.
type Option spec.KindOption

func option(apply func(*spec.Kind)) Option { return Option(spec.NewKindOption(apply)) }

// Durable saves the state, timers and watches after each handler that changes
// them, before the reply. A handler that fails changes nothing.
func Durable() Option { return option(func(k *spec.Kind) { k.Durable = true }) }

// Explicit makes a message to an actor that was never created fail with
// [ErrNotFound]. Without it, the first message brings an actor with empty state.
func Explicit() Option { return option(func(k *spec.Kind) { k.Explicit = true }) }

// IdleAfter deactivates an actor that has had no message, timer, watch or slow
// work for d. The default is two minutes. State that is not durable is then gone.
func IdleAfter(d time.Duration) Option { return option(func(k *spec.Kind) { k.Idle = d }) }

// Awake keeps the actors with these ids active. When their node dies they come
// back on another by themselves.
func Awake(ids ...string) Option {
	return option(func(k *spec.Kind) { k.Awake = append(k.Awake, ids...) })
}

const defaultMailbox = 4096

// Mailbox sets how many messages may wait for one actor. The default is 4096.
func Mailbox(size int) Option { return option(func(k *spec.Kind) { k.Mailbox = size }) }

// OnWorkers hosts the kind on Battle workers instead of Lobbies.
func OnWorkers() Option { return option(func(k *spec.Kind) { k.Role = "battle" }) }

// NewKind declares a kind. Its name is stored with durable actors: up to 32
// lower-case letters, digits and underscores.
func NewKind[S proto.Message](name string, options ...Option) Kind[S] {
	def := &spec.Kind{Name: name, State: spec.TypeOf[S](), Role: "lobby", Idle: 2 * time.Minute, Mailbox: defaultMailbox}
	for _, o := range options {
		spec.KindOption(o).Apply(def)
	}
	return Kind[S]{def}
}

// Create makes an actor with this state, or fails with [ErrExists].
func (k Kind[S]) Create(ctx context.Context, id string, state S) error {
	from := spec.OriginOf(ctx)
	if from == nil {
		return errNoCluster
	}
	return from.Runtime.Create(ctx, k.def, id, state)
}

// Locate says where an actor is now, or fails with [ErrNotFound] if it is not active.
func (k Kind[S]) Locate(ctx context.Context, id string) (Address, error) {
	from := spec.OriginOf(ctx)
	if from == nil {
		return Address{}, errNoCluster
	}
	node, err := from.Runtime.Locate(ctx, k.def, id)
	if err != nil {
		return Address{}, err
	}
	return Address{ID: id, Node: node}, nil
}

// Move takes an active actor to the node with this id, or with "" to another
// that is picked by load. Its state, timers and mail go with it, and senders see
// only a pause. If the move fails, the actor goes on where it was. A handler that
// moves its own actor, or one that is asking it, does not wait: the move follows.
func (k Kind[S]) Move(ctx context.Context, id, node string) error {
	from := spec.OriginOf(ctx)
	if from == nil {
		return errNoCluster
	}
	return from.Runtime.Move(ctx, k.def, id, node)
}

// OnStart runs start each time an actor is activated, before its first message.
// A move is not an activation. If start fails, so does the waiting mail.
func (k Kind[S]) OnStart(start func(*Context, S) error) Part {
	run := func(c *spec.Context, state, _ proto.Message) (proto.Message, error) {
		return nil, start((*Context)(c), state.(S))
	}
	return spec.Provide(fmt.Sprintf("OnStart of kind %q", k.def.Name), checked(k.def, spec.Starter{Kind: k.def, Func: run}))
}

// Address is an actor's id and the id of the node where it was seen.
type Address struct{ ID, Node string }

var kindName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)

// checked returns value, or the error that stops the game at start.
func checked(k *spec.Kind, value any) any {
	switch {
	case k.State == nil:
		return errors.New("a kind's state must be a pointer to a generated message")
	case !k.Builtin && !kindName.MatchString(k.Name):
		return errors.New("a kind's name is up to 32 lower-case letters, digits and underscores, starting with a letter")
	case k.Idle <= 0 || k.Mailbox <= 0:
		return errors.New("IdleAfter and Mailbox must be above zero")
	case k.Explicit && len(k.Awake) > 0:
		return errors.New("a kind cannot be both Explicit and Awake")
	}
	return value
}
