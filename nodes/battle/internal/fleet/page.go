package fleet

import (
	"cmp"
	"embed"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

const (
	streamPath = "/stream/"
	appsPath   = streamPath + "apps/"
)

//go:embed web/index.html web/player.css web/dist/*.js
var web embed.FS

// Handler serves the pages under /stream/, and viewers' sockets at any path, since
// Epic's pages differ in which they dial.
func (f *Fleet) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+streamPath, http.StripPrefix(streamPath, files("")))
	for name, a := range f.apps {
		mux.Handle("GET "+appsPath+name+"/", http.StripPrefix(appsPath+name, http.HandlerFunc(a.servePage)))
	}
	return f.withSockets(mux, func(r *http.Request) *app {
		return f.apps[cmp.Or(r.URL.Query().Get("app"), f.opts.Settings.Default())]
	})
}

func (a *app) playerHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", a.servePage)
	return a.fleet.withSockets(mux, func(*http.Request) *app { return a })
}

// withSockets takes the WebSockets out. open names the app of one that has no pass.
func (f *Fleet) withSockets(pages http.Handler, open func(*http.Request) *app) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			f.serveViewer(w, r, open(r))
		} else {
			pages.ServeHTTP(w, r)
		}
	})
}

func (a *app) servePage(w http.ResponseWriter, r *http.Request) {
	files(a.current().WebRoot).ServeHTTP(w, r)
}

// files serves a folder, or the built-in page for "".
func files(webRoot string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h, name := w.Header(), strings.TrimPrefix(path.Clean("/"+r.URL.Path), "/")
		h.Set("Cache-Control", "no-cache")
		h.Set("Referrer-Policy", "no-referrer") // the page's URL holds the pass
		h.Set("X-Content-Type-Options", "nosniff")
		if webRoot == "" {
			h.Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'")
			serveFile(w, r, web, path.Join("web", strings.TrimSuffix(name, "player.html")))
			return
		}
		root, err := os.OpenRoot(webRoot) // which no link leads out of
		if err != nil {
			http.NotFound(w, r)
			return
		}
		defer func() { _ = root.Close() }()
		serveFile(w, r, root.FS(), name)
	})
}

// serveFile lists no folder and shows no hidden file. Epic's home page is player.html.
func serveFile(w http.ResponseWriter, r *http.Request, from fs.FS, name string) {
	for _, file := range []string{name, path.Join(name, "index.html"), path.Join(name, "player.html")} {
		if info, err := fs.Stat(from, file); err == nil && info.Mode().IsRegular() && !strings.Contains("/"+file, "/.") {
			http.ServeFileFS(w, r, from, file)
			return
		}
	}
	http.NotFound(w, r)
}
