// Package console serves the operators' web console. Its files hold nothing of the
// cluster: the page asks for the admin token, and sends it with each call to the admin
// API. There is no cookie, so a browser gives another site's requests no authority.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"path"

	"github.com/muster/muster/internal/node"
)

//go:embed web/index.html web/*.css web/icon.svg web/dist/*.js
var files embed.FS

// With no Trusted Types policy allowed, the browser refuses to parse any text as HTML or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The system's own table may lack these, or have them wrong.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Mount adds the page at / and its files under /console/. It names them and the API by
// relative URLs, so a proxy may put it under any path.
func Mount(mux *node.Mux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /console/{file...}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("file")) })
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	content, err := fs.ReadFile(files, "web/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header.Set("Content-Type", types[path.Ext(name)])
	w.Write(content)
}
