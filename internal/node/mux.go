package node

import (
	"encoding/json"
	"net/http"
	"slices"
)

// RoutesRoute is where the ops and admin ports list their routes, given the admin token.
const RoutesRoute = "GET /routes"

// Mux is an http.ServeMux that can list its patterns, so that a test can try every one
// of them without the token. Add all routes before serving.
type Mux struct {
	mux      http.ServeMux
	patterns []string
}

// Handle is that of http.ServeMux.
func (m *Mux) Handle(pattern string, h http.Handler) {
	m.mux.Handle(pattern, h)
	m.patterns = append(m.patterns, pattern)
}

// HandleFunc is that of http.ServeMux.
func (m *Mux) HandleFunc(pattern string, h http.HandlerFunc) { m.Handle(pattern, h) }

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.mux.ServeHTTP(w, r) }

// List answers with the patterns, sorted.
func (m *Mux) List(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"routes": slices.Sorted(slices.Values(m.patterns))}) // it fails only if the caller has gone
}
