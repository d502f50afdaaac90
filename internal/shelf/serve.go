package shelf

import (
	"bytes"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/internal/link"
)

const (
	// Route is where a door serves the clients' part.
	Route  = "GET " + prefix + "{digest}"
	prefix = "/content/"

	// A download gets a minute, and a second more for each so many bytes.
	slowestRate = 32 << 10
)

// URL is where the door with this WebSocket serves a digest.
func URL(webSocketURL, digest string) string {
	return "http" + strings.TrimSuffix(strings.TrimPrefix(webSocketURL, "ws"), link.WebPath) + prefix + digest
}

// Handler serves Route. elsewhere returns the WebSocket URL of another door that has a digest, or "".
// A digest cannot be guessed, so only those who have signed in can begin to share one.
func (s *Shelf) Handler(elsewhere func(digest string) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		digest, h := r.PathValue("digest"), w.Header()
		h.Set("Access-Control-Allow-Origin", "*")
		e := s.find(func(e *Edition) bool { return e.digest == digest })
		if e == nil {
			h.Set("Cache-Control", "no-store")
			if door := elsewhere(digest); door != "" {
				http.Redirect(w, r, URL(door, digest), http.StatusTemporaryRedirect)
			} else {
				http.Error(w, "this node has no such version of the game's data; sign in again", http.StatusNotFound)
			}
			return
		}
		body := e.download
		if takesGzip(r) && r.Header.Get("Range") == "" {
			body = e.zipped()
			h.Set("Content-Encoding", "gzip")
		}
		h.Set("Content-Type", "application/octet-stream")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
		h.Set("Vary", "Accept-Encoding")
		// A writer that has no deadlines is served all the same.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute + time.Duration(len(body)/slowestRate)*time.Second))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	})
}

func takesGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			return weight == "" || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
