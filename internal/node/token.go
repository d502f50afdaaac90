package node

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// AdminTokens returns admin.token, or else the token of each cluster secret, so that an
// operator is let in throughout a change of secret. The first is the one to send.
func (e *Env) AdminTokens() []string {
	if e.AdminToken != "" {
		return []string{e.AdminToken}
	}
	return e.Keys.AdminTokens()
}

// IsAdminToken reports whether shown is one of AdminTokens, in a time that tells
// nothing of them.
func (e *Env) IsAdminToken(shown string) bool {
	got, matches := sha256.Sum256([]byte(shown)), 0
	for _, token := range e.AdminTokens() {
		want := sha256.Sum256([]byte(token))
		matches |= subtle.ConstantTimeCompare(got[:], want[:])
	}
	return matches == 1
}

// guarded lets only those through who have the admin token.
func (e *Env) guarded(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " "); !strings.EqualFold(scheme, "Bearer") || !e.IsAdminToken(shown) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN,
				"this needs the admin token as `Authorization: Bearer TOKEN`; use the node's own cluster.secret and admin.token"))
			return
		}
		next(w, r)
	})
}
