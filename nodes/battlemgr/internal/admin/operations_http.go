package admin

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// parameters says where each of a route's parameters goes: a *string or a *uint32.
type parameters map[string]any

// readQuery refuses a parameter that the route does not have, since a slip would widen a list unseen.
func readQuery(r *http.Request, known parameters) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the query is malformed: %.100s", err.Error())
	}
	for name, values := range query {
		if len(values) > 1 || !utf8.ValidString(values[0]) {
			return musterv1.Errorf(musterv1.Code_CODE_INVALID, "give the parameter %.40q once, in UTF-8", name)
		}
		switch into := known[name].(type) {
		case *string:
			*into = values[0]
		case *uint32:
			number, err := strconv.ParseUint(values[0], 10, 32)
			if err != nil {
				return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s must be a whole number from 0, not %.40q", name, values[0])
			}
			*into = uint32(number)
		default:
			return musterv1.Errorf(musterv1.Code_CODE_INVALID, "there is no parameter %.40q; this route has %v", name, slices.Sorted(maps.Keys(known)))
		}
	}
	return nil
}

// segment returns a part of the path as a message can carry it.
func segment(r *http.Request, name string) string {
	return strings.ToValidUTF8(r.PathValue(name), "\uFFFD")
}

func callerOf(r *http.Request) *nodev1.Caller {
	return &nodev1.Caller{Name: strings.ToValidUTF8(r.Header.Get("Muster-Operator"), "\uFFFD"), Address: r.RemoteAddr}
}

func statusOf(err error) int {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_INVALID:
		return http.StatusBadRequest
	case musterv1.Code_CODE_NOT_FOUND:
		return http.StatusNotFound
	case musterv1.Code_CODE_CONFLICT, musterv1.Code_CODE_REJECTED:
		return http.StatusConflict
	case musterv1.Code_CODE_TOO_LARGE:
		return http.StatusRequestEntityTooLarge
	case musterv1.Code_CODE_RATE_LIMITED:
		return http.StatusTooManyRequests
	case musterv1.Code_CODE_INTERNAL, musterv1.Code_CODE_PANIC:
		return http.StatusInternalServerError
	default:
		return http.StatusServiceUnavailable
	}
}

// answer writes err if there is one, and otherwise reply with this status.
func (o operator) answer(w http.ResponseWriter, status int, reply proto.Message, err error) {
	var body []byte
	if err == nil {
		body, err = protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(reply)
	}
	if err != nil {
		o.node.Report("an operator's request", err)
		if status = statusOf(err); status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		}
		node.WriteError(w, status, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
}
