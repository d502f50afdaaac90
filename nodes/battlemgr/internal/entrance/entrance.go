// Package entrance is the public HTTP door to streams. It sends each visitor to
// a seat's player page, or shows a waiting page that asks again by itself.
//
// It keeps no state, so any BattleMgr can answer, and waiting visitors are not
// served in any order.
package entrance

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxQuery       = 2048 // bytes
	reserveTimeout = 10 * time.Second
	// wayBack is the parameter that tells the player page where to get a new seat.
	wayBack = "entrance"
)

//go:embed waiting.html
var waitingPage []byte

// reserved are the parameters that a visitor may not set.
var reserved = []string{"pass", "ss", wayBack}

type entrance struct {
	settings seat.Settings
	reserve  func(ctx context.Context, app string) (string, error)
	log      *slog.Logger
}

// Handler serves the entrance. Only GET / calls reserve, which takes a seat and
// returns its page's URL; its CODE_FULL or CODE_UNAVAILABLE gives the waiting page.
func Handler(s seat.Settings, reserve func(ctx context.Context, app string) (pageURL string, err error), log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", &entrance{settings: s, reserve: reserve, log: log})
	return mux
}

func (e *entrance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if len(r.URL.RawQuery) > maxQuery {
		http.Error(w, fmt.Sprintf("The query may have at most %d bytes.", maxQuery), http.StatusRequestURITooLong)
		return
	}
	// To a browser a semicolon is plain text, but ParseQuery refuses it.
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		http.Error(w, "The query is malformed; write a percent sign as %25.", http.StatusBadRequest)
		return
	}
	app, problem := e.app(query.Get("app"))
	switch {
	case problem != "":
		http.Error(w, problem, http.StatusNotFound)
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusOK)
	case strings.HasPrefix(r.Header.Get("Sec-Purpose"), "prefetch"):
		// The browser is only guessing. It drops an error, and asks again on a real visit.
		http.Error(w, "A seat cannot be fetched ahead of a visit.", http.StatusServiceUnavailable)
	default:
		e.admit(w, r, app, query)
	}
}

// app returns the app that a visitor means, or else what to tell them.
func (e *entrance) app(name string) (app, problem string) {
	if len(e.settings.Apps) == 0 {
		return "", "Nothing is streamed here. The operator can add an app under stream.apps."
	}
	if name == "" {
		name = e.settings.Default()
	}
	if name == "" {
		return "", "Several apps are streamed here. Choose one with ?app=NAME."
	}
	if _, ok := e.settings.Apps[name]; !ok {
		return "", "No app of that name is streamed here. Check the ?app= in the address."
	}
	return name, ""
}

func (e *entrance) admit(w http.ResponseWriter, r *http.Request, app string, query url.Values) {
	ctx, cancel := context.WithTimeout(r.Context(), reserveTimeout)
	defer cancel()
	page, err := e.reserve(ctx, app)
	if err == nil {
		w.Header().Set("Location", withQuery(page, r, query))
		w.WriteHeader(http.StatusFound)
		return
	}
	status := http.StatusOK
	if code := musterv1.CodeOf(err); code != musterv1.Code_CODE_FULL && code != musterv1.Code_CODE_UNAVAILABLE {
		// The visitor's best move is the same, but a monitor should see the fault.
		status = http.StatusServiceUnavailable
		if r.Context().Err() == nil {
			e.log.Warn("could not reserve a seat", "app", app, "error", err)
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(waitingPage)
}

// withQuery adds the visitor's query and the way back to a page's URL.
func withQuery(page string, r *http.Request, query url.Values) string {
	for key := range query {
		// Epic's library reads parameters in any letter case.
		if slices.ContainsFunc(reserved, func(name string) bool { return strings.EqualFold(name, key) }) {
			delete(query, key)
		}
	}
	back := url.URL{Scheme: "http", Host: r.Host, Path: "/", RawQuery: query.Encode()}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		back.Scheme = "https"
	}
	query.Set(wayBack, back.String())
	if strings.Contains(page, "?") {
		return page + "&" + query.Encode()
	}
	return page + "?" + query.Encode()
}
