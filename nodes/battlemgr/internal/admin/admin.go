// Package admin serves the admin port of BattleMgr and of `muster matchmaker`. The API
// under /v1/ and the page of hosts need the token; the probes and the metrics do not.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Handler answers for n.
func Handler(n *node.Node, token string, desks []*app.Desk, books map[string]*rulebook.Book) http.Handler {
	routes := operations(n)
	maps.Copy(routes, matchmaking{n, books}.routes())
	routes["GET /v1/nodes"] = func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, node.StatusOf(n.Member.Nodes())) }
	mux := Streams(token, "`muster token` prints the token", desks, routes)
	if n.ProcessReady != nil {
		n.HandleOps(mux, n.ProcessReady)
	} else {
		n.HandleOps(mux, n.Ready)
	}
	return mux
}

// Streams returns a mux with the hosts of these apps and more of the API. hint tells a
// caller without the token where to find it.
func Streams(token, hint string, desks []*app.Desk, more map[string]http.HandlerFunc) *http.ServeMux {
	s := streams(desks)
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/hosts", s.list)
	api.HandleFunc("PUT /v1/hosts/{app}/{host}/drain", s.drain)
	api.HandleFunc("DELETE /v1/hosts/{app}/{host}/drain", s.drain)
	for pattern, handler := range more {
		api.Handle(pattern, handler)
	}
	g := guard{sha256.Sum256([]byte(token)), hint}
	mux := http.NewServeMux()
	mux.Handle("/v1/", g.api(api))
	mux.Handle("GET /hosts", g.page(s.show))
	mux.Handle("POST /hosts", g.page(s.submit))
	return mux
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the caller has gone
}

type guard struct {
	token [sha256.Size]byte // so that the comparison tells nothing of its length
	hint  string
}

func (g guard) matches(shown string) bool {
	got := sha256.Sum256([]byte(shown))
	return subtle.ConstantTimeCompare(got[:], g.token[:]) == 1
}

func (g guard) api(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		w.Header().Set("Cache-Control", "no-store")
		if !strings.EqualFold(scheme, "Bearer") || !g.matches(shown) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			node.WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN,
				"send the header `Authorization: Bearer TOKEN`; %s", g.hint))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// page has the browser ask for the token as a password. The browser then sends it for any
// site, so other sites' forms are refused.
func (g guard) page(next http.HandlerFunc) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if _, password, _ := r.BasicAuth(); !g.matches(password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="any user name, and the admin token as password"`)
			http.Error(w, "Sign in with any user name and the admin token as password; "+g.hint+".", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}))
}
