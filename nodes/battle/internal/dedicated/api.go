package dedicated

import (
	"bytes"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxBody = 256 << 10 // bytes
	// maxWaiting limits the requests of one process that wait for a change.
	maxWaiting = 32
	// longestWait is shorter than the timeouts of the engines' HTTP clients.
	longestWait = 20 * time.Second
)

// empty is the answer that says nothing.
type empty struct{}

// Handler is the process's API, for a port of its own on loopback.
func (s *Server) Handler() http.Handler {
	own := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"POST /v1/ready":    func(*http.Request) (any, error) { s.becomeReady(); return empty{}, nil },
		"POST /v1/health":   func(*http.Request) (any, error) { s.beat(); return empty{}, nil },
		"GET /v1/battle":    s.getBattle,
		"POST /v1/admit":    s.admit,
		"POST /v1/leave":    s.leave,
		"POST /v1/backfill": s.backfill,
		"POST /v1/result":   s.postResult,
		"/": func(r *http.Request) (any, error) {
			return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no call %.16s %.64q; docs/dedicated-servers.md lists them", r.Method, r.URL.Path)
		},
	} {
		own.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if body, err := answer(r); err != nil {
				node.WriteError(w, statusOf(err), err)
			} else {
				writeJSON(w, http.StatusOK, body)
			}
		})
	}
	agones := s.agonesHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case !strings.HasPrefix(r.URL.Path, "/v1/"):
			agones.ServeHTTP(w, r)
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(shown), []byte(s.token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			node.WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_TOKEN_INVALID, "send this process's own BATTLE_API_TOKEN as Authorization: Bearer TOKEN"))
		default:
			own.ServeHTTP(w, r)
		}
	})
}

func statusOf(err error) int {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_INVALID:
		return http.StatusBadRequest
	case musterv1.Code_CODE_PASS_INVALID, musterv1.Code_CODE_PASS_EXPIRED, musterv1.Code_CODE_PASS_USED, musterv1.Code_CODE_FORBIDDEN:
		return http.StatusForbidden
	case musterv1.Code_CODE_NOT_FOUND:
		return http.StatusNotFound
	case musterv1.Code_CODE_TOO_LARGE:
		return http.StatusRequestEntityTooLarge
	case musterv1.Code_CODE_RATE_LIMITED:
		return http.StatusTooManyRequests
	case musterv1.Code_CODE_OUTCOME_UNKNOWN:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	text, _ := json.Marshal(body) // these types always encode
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

// read refuses unknown fields, since a misspelt one would quietly change a result.
func read(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a body is at most %d KiB", maxBody>>10)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err != nil || !bytes.HasPrefix(body, []byte("{")) || !json.Valid(body) {
		return invalid("the body must be one JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%.64s cannot be this %.64s", wrong.Field, wrong.Value)
	} else if err != nil {
		return invalid("the body has an %.128s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// wait counts a request that waits for changes, until done.
func (s *Server) wait() (done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == maxWaiting {
		return nil, musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d requests wait for a change already; one is enough", maxWaiting)
	}
	s.waiting++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waiting--
	}, nil
}

func (s *Server) brief() (briefing, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.briefing, s.changed
}

// getBattle answers at once or, with ?after=VERSION, when there is a later version.
func (s *Server) getBattle(r *http.Request) (any, error) {
	b, changed := s.brief()
	if !r.URL.Query().Has("after") {
		return b, nil
	}
	after, err := strconv.Atoi(r.URL.Query().Get("after"))
	if err != nil {
		return nil, invalid("after is the version that you have, or 0")
	}
	done, err := s.wait()
	if err != nil {
		return nil, err
	}
	defer done()
	for timeout := time.After(longestWait); b.Version <= after; b, changed = s.brief() {
		select {
		case <-changed:
		case <-timeout:
			return b, nil
		case <-r.Context().Done():
			return b, nil
		}
	}
	return b, nil
}

// inBattle reads a request, and runs act unless there is no battle yet.
func (s *Server) inBattle(r *http.Request, request any, act func(b *battle, now time.Time) error) error {
	err := read(r, request)
	if err == nil {
		s.change(func(now time.Time) {
			if s.battle == nil {
				err = musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "this server has no battle yet")
			} else {
				err = act(s.battle, now)
			}
		})
	}
	return err
}

func (s *Server) admit(r *http.Request) (any, error) {
	var (
		request struct{ Pass string }
		id      string
	)
	err := s.inBattle(r, &request, func(b *battle, now time.Time) (err error) {
		id, err = b.admit(request.Pass, now)
		return err
	})
	if err != nil {
		return nil, err
	}
	b, _ := s.brief() // nobody drops out of a roster
	return b.Players[slices.IndexFunc(b.Players, func(p player) bool { return p.PlayerID == id })], nil
}

func (s *Server) leave(r *http.Request) (any, error) {
	var request struct{ PlayerID string }
	return empty{}, s.inBattle(r, &request, func(b *battle, now time.Time) error {
		if !b.invited[request.PlayerID] {
			return invalid("%.80q is no playerId of this battle", request.PlayerID)
		}
		b.remove(request.PlayerID, now)
		return nil
	})
}

func (s *Server) backfill(r *http.Request) (any, error) {
	var request struct{ Wanted *bool }
	return empty{}, s.inBattle(r, &request, func(b *battle, _ time.Time) error {
		if request.Wanted == nil {
			return invalid("wanted must be true or false")
		}
		b.sim.SetBackfill(*request.Wanted)
		return nil
	})
}

// postResult answers once the result is saved.
func (s *Server) postResult(r *http.Request) (any, error) {
	var o outcome
	if err := s.inBattle(r, &o, func(b *battle, _ time.Time) error { return b.finish(o) }); err != nil {
		return nil, err
	}
	select {
	case <-s.saved:
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case <-time.After(longestWait):
		return nil, musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "the worker has the result and is still trying to save it; you may exit, or post it again")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stored.GetEnding() != musterv1.Ending_ENDING_FINISHED {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the cluster has given this battle up, so its result does not count")
	}
	return map[string][]string{"winners": append([]string{}, s.stored.GetWinners()...)}, nil
}
