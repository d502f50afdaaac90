package fleet

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed web/index.html web/player.css web/dist/*.js
var web embed.FS

// page serves the built-in player page.
func page() http.Handler {
	public, err := fs.Sub(web, "web")
	if err != nil {
		panic(err) // Only for a malformed path.
	}
	files := http.FileServerFS(public)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'")
		h.Set("Referrer-Policy", "no-referrer") // the page's URL holds the pass
		h.Set("X-Content-Type-Options", "nosniff")
		files.ServeHTTP(w, r)
	})
}
