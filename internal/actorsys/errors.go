package actorsys

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/busy"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	accepted       = musterv1.Code_CODE_UNSPECIFIED
	invalid        = musterv1.Code_CODE_INVALID
	notFound       = musterv1.Code_CODE_NOT_FOUND
	unknownMessage = musterv1.Code_CODE_UNKNOWN_MESSAGE
	conflict       = musterv1.Code_CODE_CONFLICT
	unavailable    = musterv1.Code_CODE_UNAVAILABLE
	outcomeUnknown = musterv1.Code_CODE_OUTCOME_UNKNOWN
	full           = musterv1.Code_CODE_FULL
	tooLarge       = musterv1.Code_CODE_TOO_LARGE
	mailboxFull    = musterv1.Code_CODE_MAILBOX_FULL
)

var (
	errClosed = musterv1.Errorf(unavailable, "the node is stopping")

	// errPassing matches the troubles that end by themselves, which an Ask waits out.
	errPassing    = passing("")
	errNoLease    = passing("the node has lost touch with ZooKeeper")
	errRebuilding = passing("the actor directory is being rebuilt")
)

func passing(message string) error {
	return &musterv1.Error{Code: unavailable, Reason: "unavailable", Message: message}
}

func errNoHandler(kind, message string) error {
	return musterv1.Errorf(unknownMessage, "kind %q has no handler for %s; pass it to Main on every node", kind, message)
}

func errMailboxFull(to key) error {
	return busy.Coded(mailboxFull, "%s has too much mail; send less or later", to)
}

func errCycle(path []string) error {
	return musterv1.Errorf(musterv1.Code_CODE_CALL_CYCLE, "%s; make one of these a Tell", strings.Join(path, " asks "))
}

// because names an error for clients and keeps its cause for logs.
func because(cause error, code musterv1.Code, format string, args ...any) error {
	return fmt.Errorf("%w: %w", musterv1.Errorf(code, format, args...), cause)
}

// failure is an error that came through a call, from this node or another.
type failure struct{ *nodev1.Failure }

func (f failure) Error() string { return f.GetText() }

func (f failure) Unwrap() error {
	if f.GetError() == nil {
		return nil
	}
	return f.GetError()
}

func encodeFailure(err error) *nodev1.Failure {
	if err == nil {
		return nil
	}
	f := &nodev1.Failure{Text: clip(err.Error())}
	if named, ok := errors.AsType[*musterv1.Error](err); ok {
		f.Error = &musterv1.Error{Code: named.GetCode(), Reason: clip(named.GetReason()), Message: clip(named.GetMessage()), RetryAfterMs: named.GetRetryAfterMs()}
	}
	return f
}

// clip makes any text fit to travel: one invalid byte would fail a whole batch.
func clip(text string) string {
	const limit = 4096
	return strings.ToValidUTF8(text[:min(len(text), limit)], "\uFFFD")
}
