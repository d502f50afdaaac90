package spec

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Kind describes a family of actors. It does not change once it is in use.
type Kind struct {
	Name  string
	State protoreflect.MessageType
	// Role names the nodes that host it.
	Role string
	// Durable kinds save before they reply.
	Durable bool
	// Explicit kinds exist only once created.
	Explicit bool
	// Idle is how long an actor stays active without work.
	Idle time.Duration
	// Mailbox is how many messages may wait.
	Mailbox int
	// Awake lists ids that their hosts keep active.
	Awake []string

	// The rest is for Muster's own kinds.

	// Builtin kinds have their handlers on their hosts only, and no middleware.
	Builtin bool
	// Zoned kinds have ids of the form name@zone and are placed in that zone.
	Zoned bool
	// Counted kinds make up their hosts' ability.
	Counted bool
	// Pinned kinds hold something of their node, such as a socket, and cannot move.
	Pinned bool
	// Fleeting kinds end while mail is on its way, so a Tell that finds none is no dead letter.
	Fleeting bool
	// PlayOn kinds do not pause when their node's lease lapses.
	PlayOn bool
	// Unsaved is a message field of a durable state that is neither saved nor rolled back.
	Unsaved protoreflect.FieldDescriptor
}

// KindOption hides Kind's fields from games.
type KindOption struct{ apply func(*Kind) }

// NewKindOption returns the option that calls apply.
func NewKindOption(apply func(*Kind)) KindOption { return KindOption{apply} }

// Apply does nothing for the zero option.
func (o KindOption) Apply(k *Kind) {
	if o.apply != nil {
		o.apply(k)
	}
}

// Method is one type of message that a kind takes.
type Method struct {
	Kind *Kind
	// Name is the message's full protobuf name.
	Name           string
	Message, Reply protoreflect.MessageType
}

// HandlerFunc handles one message. The reply may be nil.
type HandlerFunc func(c *Context, state, msg proto.Message) (reply proto.Message, err error)

// Handler binds a function to a method.
type Handler struct {
	Method *Method
	Func   HandlerFunc
}

// Starter binds the function that runs when an actor of the kind is activated.
type Starter struct {
	Kind *Kind
	Func HandlerFunc
}

// Middleware wraps every handler of a game's kinds.
type Middleware func(next HandlerFunc) HandlerFunc

// DeadLetter describes a Tell that was not handled, or whose outcome is unknown.
type DeadLetter struct {
	// Kind and ID name the receiver.
	Kind, ID string
	// Message is the message's full protobuf name.
	Message string
	Cause   error
}

// DeadLetterFunc is told of each dead letter.
type DeadLetterFunc func(DeadLetter)

// Ref names an actor of any kind.
type Ref struct {
	kind *Kind
	id   string
}

// NewRef is the opposite of Split.
func NewRef(kind *Kind, id string) Ref { return Ref{kind, id} }

// Split returns the actor's kind and id.
func (r Ref) Split() (*Kind, string) { return r.kind, r.id }

// Target names a receiver. Node, if set, is tried before the directory.
type Target struct{ ID, Node string }

// Runtime is what a node offers to senders.
type Runtime interface {
	Tell(ctx context.Context, from *Origin, m *Method, to Target, msg proto.Message) error
	Ask(ctx context.Context, from *Origin, m *Method, to Target, msg proto.Message) (proto.Message, error)
	Create(ctx context.Context, k *Kind, id string, state proto.Message) error
	Locate(ctx context.Context, k *Kind, id string) (node string, err error)
	Move(ctx context.Context, k *Kind, id, node string) error
}

// Turn is what a running handler can do to its own actor.
type Turn interface {
	Self() (kind, id, node string)
	Log() *slog.Logger
	After(name string, d time.Duration, m *Method, msg proto.Message) error
	Cancel(name string)
	Watch(other Ref, m *Method, msg proto.Message) error
	Unwatch(other Ref)
	Go(m *Method, work func(context.Context) proto.Message) error
	Stop()
}

// Origin is what a context says about the messages sent with it.
type Origin struct {
	Runtime Runtime
	// Turn is nil outside a handler.
	Turn Turn
	// Trace is zero if each message starts a trace of its own.
	Trace     uint64
	Operation string
	// Marked says that Operation was given, even if it is empty.
	Marked bool
}

// Context is the context of a handler.
type Context struct {
	parent context.Context
	origin Origin
}

// Init readies c, which the runtime keeps inside an actor, and returns its origin.
func (c *Context) Init(parent context.Context, o Origin) *Origin {
	c.parent, c.origin = parent, o
	return &c.origin
}

// Parent ends when the node stops.
func (c *Context) Parent() context.Context { return c.parent }

// Origin describes the handler as a sender.
func (c *Context) Origin() *Origin { return &c.origin }

// OriginKey is the context key of an *Origin.
type OriginKey struct{}

// WithOrigin returns a context that sends as o.
func WithOrigin(ctx context.Context, o Origin) context.Context {
	return context.WithValue(ctx, OriginKey{}, &o)
}

// OriginOf returns nil if ctx belongs to no node.
func OriginOf(ctx context.Context) *Origin {
	o, _ := ctx.Value(OriginKey{}).(*Origin)
	return o
}
