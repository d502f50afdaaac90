// Package musterv1 is the wire protocol between clients and a cluster.
package musterv1

import (
	"errors"
	"fmt"
	"strings"
)

// Errorf returns an error with this code.
func Errorf(code Code, format string, args ...any) *Error {
	// Protobuf refuses to encode a string that is not UTF-8.
	return &Error{Code: code, Message: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
}

// CodeOf returns the code of the first Error in err's chain, CODE_INTERNAL if
// there is none, and CODE_UNSPECIFIED for nil.
func CodeOf(err error) Code {
	if err == nil {
		return Code_CODE_UNSPECIFIED
	}
	return Public(err).GetCode()
}

// Public returns what a client may be told about err: the first Error in its
// chain, or else CODE_INTERNAL with none of err's text.
func Public(err error) *Error {
	if named, ok := errors.AsType[*Error](err); ok {
		return named
	}
	return Errorf(Code_CODE_INTERNAL, "the server failed; its log says why")
}

// Name is the code in lower case without its prefix, such as "pass_expired".
func (c Code) Name() string {
	return strings.ToLower(strings.TrimPrefix(c.String(), "CODE_"))
}

// Error returns the reason or the code's name, then the message.
func (e *Error) Error() string {
	name := e.GetReason()
	if name == "" {
		name = e.GetCode().Name()
	}
	if e.GetMessage() == "" {
		return name
	}
	return name + ": " + e.GetMessage()
}

// Is matches an Error with the same code and, if it has one, the same reason.
// So errors.Is works on an error that has crossed the network.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && t.GetCode() == e.GetCode() && (t.GetReason() == "" || t.GetReason() == e.GetReason())
}
