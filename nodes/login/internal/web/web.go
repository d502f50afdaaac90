// Package web serves Login's HTTP port: the game's page, the TypeScript SDK, and
// the bots that give a lone visitor an opponent.
package web

import (
	"net/http"

	"github.com/muster/muster/client/ts"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/spec"
)

// Handler runs up to maxBots at once.
func Handler(n *node.Node, maxBots int) http.Handler {
	mux := http.NewServeMux()
	for _, page := range spec.All[spec.Page](n.Game) {
		files, err := page.Root()
		if err != nil {
			n.Log.Warn("the game's page cannot be read", "error", err)
		}
		mux.Handle("GET /", http.FileServerFS(files))
	}
	mux.Handle("GET /sdk/", http.StripPrefix("/sdk", http.FileServerFS(ts.Files())))
	mux.Handle("POST /bots", http.NewCrossOriginProtection().Handler(newBots(n, maxBots)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Hops lead to other hosts and ports, so only connections may leave the origin.
		w.Header().Set("Content-Security-Policy", "default-src 'self'; connect-src *; img-src 'self' data:")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}
