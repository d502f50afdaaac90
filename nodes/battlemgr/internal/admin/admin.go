// Package admin serves BattleMgr's admin port. Everything under /v1/ needs the
// token; the probes and the metrics do not.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Handler answers for n.
func Handler(n *node.Node, token string) http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/nodes", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(node.StatusOf(n.Member.Nodes())) // it fails only if the caller has gone
	})

	mux := http.NewServeMux()
	mux.Handle("/v1/", guard(token, api))
	if n.ProcessReady != nil {
		n.HandleOps(mux, n.ProcessReady)
	} else {
		n.HandleOps(mux, n.Ready)
	}
	return mux
}

func guard(token string, next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(token)) // so that the comparison tells nothing of its length
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(shown))
		w.Header().Set("Cache-Control", "no-store")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			node.WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN,
				"send the header `Authorization: Bearer TOKEN`; `muster token` prints the token"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
