// Package pass derives all of a cluster's keys from its secret, and signs and
// checks the passes that open one door for one player and the tokens that stand
// for an account.
//
// A node holds a list of secrets. It signs with the first and accepts what any
// of them signed, so a secret is replaced in three rolling restarts: [old, new],
// then [new, old], then [new].
//
// The package does no I/O and takes the time from its caller. Everything in it
// is safe for concurrent use. No error holds a secret or a pass.
package pass

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MinSecret is the least number of characters in a secret.
const MinSecret = 32

const secretAdvice = "make one with `openssl rand -hex 32` and give it to every node in MUSTER_CLUSTER_SECRET"

var (
	// ErrNoSecret is returned by NewKeys for an empty list.
	ErrNoSecret = errors.New("cluster.secret is not set")
	// ErrShortSecret is returned by NewKeys for a secret under MinSecret characters.
	ErrShortSecret = errors.New("a cluster secret is too short")
)

// HKDF labels. Nodes of different versions must agree on them.
const (
	labelAuthority = "muster v1 node authority"
	labelPass      = "muster v1 pass"
	labelToken     = "muster v1 account token"
	labelAdmin     = "muster v1 admin token"
)

// Keys holds what a list of secrets yields. It never changes.
type Keys struct {
	passKeys    [][]byte            // one per secret
	tokenKeys   [][]byte            // one per secret
	authorities []ed25519.PublicKey // one per secret
	certificate tls.Certificate     // this process's own, signed by the first authority
	adminTokens []string            // one per secret
}

// NewKeys derives the keys. The first secret signs and all of them verify.
func NewKeys(secrets []string) (*Keys, error) {
	if len(secrets) == 0 || len(secrets) == 1 && secrets[0] == "" {
		return nil, fmt.Errorf("%w: %s", ErrNoSecret, secretAdvice)
	}
	k := &Keys{}
	for i, secret := range secrets {
		if utf8.RuneCountInString(secret) < MinSecret {
			which := "cluster.secret"
			if i > 0 {
				which = fmt.Sprintf("entry %d of cluster.other_secrets", i)
			}
			return nil, fmt.Errorf("%w: %s needs at least %d characters; %s", ErrShortSecret, which, MinSecret, secretAdvice)
		}
		if err := k.add(secret); err != nil {
			return nil, fmt.Errorf("derive keys from cluster.secret: %w", err)
		}
	}
	return k, nil
}

func (k *Keys) add(secret string) error {
	derived := map[string][]byte{}
	for _, label := range []string{labelAuthority, labelPass, labelToken, labelAdmin} {
		key, err := hkdf.Key(sha256.New, []byte(secret), nil, label, 32)
		if err != nil {
			return err
		}
		derived[label] = key
	}
	authority := ed25519.NewKeyFromSeed(derived[labelAuthority])
	k.passKeys = append(k.passKeys, derived[labelPass])
	k.tokenKeys = append(k.tokenKeys, derived[labelToken])
	k.authorities = append(k.authorities, ed25519.PublicKey(authority[ed25519.SeedSize:]))
	k.adminTokens = append(k.adminTokens, base64.RawURLEncoding.EncodeToString(derived[labelAdmin]))
	if len(k.passKeys) > 1 {
		return nil
	}
	var err error
	k.certificate, err = newCertificate(authority)
	return err
}

// NewSecret returns 256 random bits as text that needs no quoting in a shell.
func NewSecret() string {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // never fails
	return hex.EncodeToString(secret[:])
}

// AdminToken is the admin API's default token. It follows the first secret and
// does not reveal it.
func (k *Keys) AdminToken() string { return k.adminTokens[0] }

// AdminTokens returns the token of each secret, in their order.
func (k *Keys) AdminTokens() []string { return slices.Clone(k.adminTokens) }

// String keeps the keys out of logs.
func (k *Keys) String() string { return fmt.Sprintf("keys of %d secrets", len(k.passKeys)) }
