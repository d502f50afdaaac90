package actor

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/spec"
)

// Handler is any method's handler, as middleware sees it.
type Handler func(c *Context, state, msg proto.Message) (reply proto.Message, err error)

// Use wraps the handlers of all the game's kinds. The first passed to Main is the
// outermost. The name tells one middleware from another.
func Use(name string, wrap func(next Handler) Handler) Part {
	return spec.Provide(fmt.Sprintf("middleware %q", name), spec.Middleware(func(next spec.HandlerFunc) spec.HandlerFunc {
		wrapped := wrap(func(c *Context, state, msg proto.Message) (proto.Message, error) {
			return next((*spec.Context)(c), state, msg)
		})
		return func(c *spec.Context, state, msg proto.Message) (proto.Message, error) {
			return wrapped((*Context)(c), state, msg)
		}
	}))
}

// DeadLetter describes a Tell that was not handled, or whose outcome is unknown.
type DeadLetter struct {
	// Kind and ID name the receiver.
	Kind, ID string
	// Message is the message's full protobuf name.
	Message string
	// Cause matches one of this package's errors.
	Cause error
}

// OnDeadLetter calls report for each dead letter, on the node that found it, from
// any goroutine. It must not block. Dead letters are also counted and logged.
func OnDeadLetter(report func(DeadLetter)) Part {
	return spec.Provide("OnDeadLetter", spec.DeadLetterFunc(func(d spec.DeadLetter) { report(DeadLetter(d)) }))
}
