package node

import (
	"crypto/sha256"
	"crypto/subtle"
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
