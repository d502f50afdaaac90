package actor

import (
	"errors"
	"strings"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Errors of sending. Match them with [errors.Is]. When the runtime gives one other
// than ErrOutcomeUnknown, ErrPanic or an error about the reply, the message was not
// handled and will not be. But a handler may also return one that it got itself.
var (
	// ErrOutcomeUnknown follows a timeout, a lost node or a save that got no answer.
	ErrOutcomeUnknown = named(musterv1.Code_CODE_OUTCOME_UNKNOWN)
	// ErrUnavailable means that a store or a node could not be reached. Try again.
	ErrUnavailable = named(musterv1.Code_CODE_UNAVAILABLE)
	// ErrNotFound means that there is no such actor.
	ErrNotFound = named(musterv1.Code_CODE_NOT_FOUND)
	// ErrExists means that the actor to create is there already.
	ErrExists = named(musterv1.Code_CODE_CONFLICT)
	// ErrUnknownMessage means that the receiving node has no such kind or handler.
	ErrUnknownMessage = named(musterv1.Code_CODE_UNKNOWN_MESSAGE)
	// ErrInvalid means a bad id, or a message that cannot be encoded.
	ErrInvalid = named(musterv1.Code_CODE_INVALID)
	// ErrTooLarge means a message, reply or durable state over 1 MiB, or too many timers, watches or jobs.
	ErrTooLarge = named(musterv1.Code_CODE_TOO_LARGE)
	// ErrMailboxFull means that the actor had no room until the deadline.
	ErrMailboxFull = named(musterv1.Code_CODE_MAILBOX_FULL)
	// ErrCycle means that the actor asked is itself waiting on the caller.
	ErrCycle = named(musterv1.Code_CODE_CALL_CYCLE)
	// ErrPanic means that the handler panicked. Its node has logged the stack.
	ErrPanic = named(musterv1.Code_CODE_PANIC)
)

var errNoCluster = errors.New("actor: this context belongs to no cluster; use a handler's context, or one derived from it")

func named(code musterv1.Code) error { return &musterv1.Error{Code: code} }

// Reject is the error with which a handler refuses. It keeps its identity across nodes:
// [errors.Is] matches two with one reason, a short name such as "guild_full", wrapped or
// not. Other errors arrive as text. lobby.Reject and battle.Reject make the same error.
func Reject(reason string) error {
	return &musterv1.Error{Code: musterv1.Code_CODE_REJECTED, Reason: strings.ToValidUTF8(reason, "\uFFFD")}
}
