// Package admin serves the admin port of BattleMgr and of `muster matchmaker`. The API
// under /v1/ and the page of hosts need the token; the probes, the metrics and the
// console's files do not.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/console"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Handler answers for n. more are the routes that other packages add.
func Handler(n *node.Node, desks []*app.Desk, books map[string]*rulebook.Book, more ...Routes) http.Handler {
	own := []Routes{operations(n), matchmaking{n, books}.routes(), inspector{n}.routes(), {
		"GET /v1/discovery":    n.Discovery,
		"GET /v1/history":      keepHistory(n.Context(), n.Member.Nodes).serve,
		"GET /v1/openapi.json": serveOpenAPI,
		"GET /v1/cluster": func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, map[string]string{"name": n.Cluster.Name, "node": n.Entry.ID, "zone": n.Entry.Zone, "build": n.Entry.Build})
		},
	}}
	mux := guard{n.IsAdminToken, "`muster token` prints the token"}.mux(desks, append(own, more...)...)
	console.Mount(mux)
	if n.ProcessReady != nil {
		n.HandleOps(mux, n.ProcessReady)
	} else {
		n.HandleOps(mux, n.Ready)
	}
	return mux
}

// Streams returns a mux with only the hosts of these apps. hint tells a caller without the
// token where to find it.
func Streams(token, hint string, desks []*app.Desk) *node.Mux {
	want := sha256.Sum256([]byte(token)) // so that the comparison tells nothing of its length
	return guard{hint: hint, matches: func(shown string) bool {
		got := sha256.Sum256([]byte(shown))
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}}.mux(desks)
}

type guard struct {
	matches func(token string) bool
	hint    string
}

func (g guard) mux(desks []*app.Desk, more ...Routes) *node.Mux {
	s := streams(desks)
	api := join(append(more, Routes{
		"GET /v1/hosts": s.list, "PUT /v1/hosts/{app}/{host}/drain": s.drain, "DELETE /v1/hosts/{app}/{host}/drain": s.drain,
	})...)
	mux := new(node.Mux)
	mux.Handle("/v1/", g.api(api))
	mux.Handle(node.RoutesRoute, g.api(http.HandlerFunc(mux.List)))
	mux.Handle("GET /hosts", g.page(s.show))
	mux.Handle("POST /hosts", g.page(s.submit))
	return mux
}

// api also refuses a change that another site's page asks for. No browser adds the token
// to such a request, but a proxy that signs operators in might.
func (g guard) api(next http.Handler) http.Handler {
	sites := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		if !strings.EqualFold(scheme, "Bearer") || !g.matches(shown) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			node.WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN,
				"send the header `Authorization: Bearer TOKEN`; %s", g.hint))
			return
		}
		if sites.Check(r) != nil {
			node.WriteError(w, http.StatusForbidden, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN,
				"this request comes from another site's page; a proxy in front of the admin port must pass the Host header on"))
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
