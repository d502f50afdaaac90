package actor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/muster/muster/internal/spec"
)

// Context is a handler's way to its own actor and to the cluster. It is a
// [context.Context] that ends when the node stops. Use it only until the handler
// returns; [Method.Go] is for anything longer. Other goroutines may only send with it.
type Context spec.Context

func (c *Context) origin() *spec.Origin { return (*spec.Context)(c).Origin() }
func (c *Context) turn() spec.Turn      { return c.origin().Turn }

// Kind is the name of the actor's kind.
func (c *Context) Kind() string {
	kind, _, _ := c.turn().Self()
	return kind
}

// ID is the actor's id.
func (c *Context) ID() string { return c.Address().ID }

// Address says where the actor is now.
func (c *Context) Address() Address {
	_, id, node := c.turn().Self()
	return Address{ID: id, Node: node}
}

// Log returns a logger that names the actor and the trace.
func (c *Context) Log() *slog.Logger { return c.turn().Log() }

// Cancel drops the timer of this name, if there is one.
func (c *Context) Cancel(timer string) { c.turn().Cancel(timer) }

// Unwatch drops the watch on other, if there is one.
func (c *Context) Unwatch(other Ref) { c.turn().Unwatch(spec.Ref(other)) }

// Stop deactivates the actor when the handler has returned, and drops its timers
// and watches. Later messages meet a new activation, or [ErrNotFound] if the kind
// is explicit and not durable.
func (c *Context) Stop() { c.turn().Stop() }

// Deadline reports that a handler has none.
func (c *Context) Deadline() (time.Time, bool) { return time.Time{}, false }

// Done is closed when the node stops.
func (c *Context) Done() <-chan struct{} { return (*spec.Context)(c).Parent().Done() }

// Err is not nil once the node has stopped.
func (c *Context) Err() error { return (*spec.Context)(c).Parent().Err() }

// Value implements [context.Context].
func (c *Context) Value(key any) any {
	if _, ok := key.(spec.OriginKey); ok {
		return c.origin()
	}
	return (*spec.Context)(c).Parent().Value(key)
}

// WithOperation marks the messages sent with the returned context. A durable actor
// handles an operation id once for each message type, and answers repeats with the first reply, so a
// send that ended in [ErrOutcomeUnknown] can be repeated. An id is 1 to 100 bytes, or
// the send fails with [ErrInvalid].
func WithOperation(ctx context.Context, id string) context.Context {
	from := spec.OriginOf(ctx)
	if from == nil {
		return ctx
	}
	marked := *from
	marked.Operation, marked.Marked = id, true
	return spec.WithOrigin(ctx, marked)
}

// TraceID is shared by a message and everything that its handler sends, on any
// node. It is empty outside a handler and its slow work.
func TraceID(ctx context.Context) string {
	if from := spec.OriginOf(ctx); from != nil && from.Trace != 0 {
		return fmt.Sprintf("%016x", from.Trace)
	}
	return ""
}
