// Package entrance is the public HTTP door to streams: Epic's Matchmaker routes, the
// queue page, and the same queue as a JSON API.
//
// It keeps nothing that matters, so any BattleMgr can answer any request. A visitor is
// known by a token, which it holds in a cookie or from the API; only a hash of it goes further.
package entrance

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	customPath = "/custom_html/"
	serverPath = "/signallingserver"
	apiPath    = "/api/queue"
)

// Options is what an Entrance needs.
type Options struct {
	Settings seat.Entrance
	Desks    []*app.Desk
	// Default is the app for visitors who name none, or "".
	Default string
	// OnlyDefault leaves ?app= to the player page, as Epic's Matchmaker has no apps.
	OnlyDefault bool
	// Secret makes the tokens of named visitors. Every entrance of a fleet needs the same.
	Secret string
	// Player returns who was given this pass by a Login, or "". It may be nil.
	Player  func(pass string) string
	Metrics prometheus.Registerer
}

// Entrance is an http.Handler. It takes a request's RemoteAddr for the visitor's.
type Entrance struct {
	opts   Options
	apps   map[string]*door
	logins *logins
	static *os.Root // may be nil
}

// door is the entrance to one app.
type door struct {
	*app.Desk
	page                     template
	seated, waiting, refused prometheus.Counter
}

// New reads the queue pages. Close the entrance when it is no longer served.
func New(o Options) (*Entrance, error) {
	e := &Entrance{opts: o, apps: map[string]*door{}, logins: newLogins(o.Settings.Passwords)}
	answers := promauto.With(o.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_entrance_answers_total", Help: "Requests for a seat, by what they were told.",
	}, []string{"app", "outcome"})
	for _, desk := range o.Desks {
		page, err := loadTemplate(desk.Settings.Queue.Page, desk.Name)
		if err != nil {
			return nil, err
		}
		count := func(outcome string) prometheus.Counter { return answers.WithLabelValues(desk.Name, outcome) }
		e.apps[desk.Name] = &door{desk, page, count("seated"), count("waiting"), count("refused")}
	}
	if o.Settings.StaticRoot != "" {
		var err error
		if e.static, err = os.OpenRoot(o.Settings.StaticRoot); err != nil {
			return nil, fmt.Errorf("cannot serve the folder of static files: %w", err)
		}
	}
	return e, nil
}

// Close releases the folder of static files.
func (e *Entrance) Close() {
	if e.static != nil {
		_ = e.static.Close() // it was only read
	}
}

// ServeHTTP matches routes as Epic's Matchmaker does: in any letter case, with or
// without a last slash, and with 404 for a wrong method.
func (e *Entrance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h["Cache-Control"], h["X-Content-Type-Options"] = noStore, noSniff
	path := strings.TrimSuffix(r.URL.Path, "/")
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if name, ok := below(path, customPath); reads && (ok || path == "") {
		e.browser(w, r, name)
	} else if strings.EqualFold(path, serverPath) && (reads || r.Method == http.MethodOptions) {
		if e.crossOrigin(w, r) {
			e.signallingServer(w, r)
		}
	} else if token, ok := below(path, apiPath+"/"); ok || strings.EqualFold(path, apiPath) {
		if e.crossOrigin(w, r) {
			e.api(w, r, token)
		}
	} else if !reads || !e.serveStatic(w, r) {
		http.NotFound(w, r)
	}
}

// Header values that every answer shares, and nothing changes.
var (
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
	htmlType = []string{"text/html; charset=utf-8"}
)

// below returns the one segment that follows prefix in path.
func below(path, prefix string) (segment string, ok bool) {
	if len(path) <= len(prefix) || !strings.EqualFold(path[:len(prefix)], prefix) {
		return "", false
	}
	if segment = path[len(prefix):]; segment == "." || segment == ".." || strings.Contains(segment, "/") {
		return "", false
	}
	return segment, true
}

func (e *Entrance) door(name string) (*door, error) {
	if name == "" || e.opts.OnlyDefault {
		name = e.opts.Default
	}
	if d := e.apps[name]; d != nil {
		return d, nil
	}
	if name == "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "several apps are streamed here; choose one with ?app=NAME")
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no app of that name is streamed here; check the ?app= in the address")
}

// serveStatic serves plain files only: no folder is listed, and no hidden file is sent.
func (e *Entrance) serveStatic(w http.ResponseWriter, r *http.Request) bool {
	if e.static == nil || strings.Contains(r.URL.Path, "/.") || strings.Contains(r.URL.Path, `\`) {
		return false
	}
	file, err := e.static.Open(strings.TrimPrefix(r.URL.Path, "/"))
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, info.Name(), info.ModTime(), file)
	return true
}

// crossOrigin applies the list of origins, and returns whether r is yet to be answered. A
// script that could not read its answer is refused, so that it takes no seat.
func (e *Entrance) crossOrigin(w http.ResponseWriter, r *http.Request) bool {
	h, origin := w.Header(), r.Header.Get("Origin")
	h.Add("Vary", "Origin")
	for _, allowed := range e.opts.Settings.CORSOrigins {
		if allowed == "*" {
			h.Set("Access-Control-Allow-Origin", "*")
		} else if strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) {
			h.Set("Access-Control-Allow-Origin", origin)
		}
	}
	own := origin == "" || strings.HasPrefix(e.ownURL(r)+"/", origin+"/") || r.Header.Get("Sec-Fetch-Site") == "same-origin"
	if !own && h.Get("Access-Control-Allow-Origin") == "" {
		fail(w, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "this site is not among the entrance's allowed origins; the operator can add it"))
		return false
	}
	if r.Method != http.MethodOptions {
		return true
	}
	h.Set("Access-Control-Allow-Methods", "GET,HEAD,PUT,PATCH,POST,DELETE")
	if asked := r.Header.Get("Access-Control-Request-Headers"); asked != "" {
		h.Add("Vary", "Access-Control-Request-Headers")
		h.Set("Access-Control-Allow-Headers", asked)
	}
	w.WriteHeader(http.StatusNoContent)
	return false
}

// ownURL is the entrance as this visitor reaches it, with no slash at the end.
func (e *Entrance) ownURL(r *http.Request) string {
	switch {
	case e.opts.Settings.EntranceURL != "":
		return strings.TrimRight(e.opts.Settings.EntranceURL, "/")
	case secure(r):
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// secure may believe the header of anyone, since it shapes only that caller's own answer.
func secure(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}
