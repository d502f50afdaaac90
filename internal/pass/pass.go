package pass

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A pass is the unpadded base64url of
//
//	format | nonce | expiry in Unix ms | door | player | subject | HMAC-SHA-256 of all that, cut to 128 bits
//
// where each string follows its length as a varint.
const (
	format     = 1
	nonceSize  = 12
	headerSize = 1 + nonceSize + 8
	macSize    = 16

	// MaxLength bounds a pass's text. Real ones take about 120 characters.
	MaxLength = 2048
)

// nonce tells one pass from every other.
type nonce [nonceSize]byte

// Claims is what a pass says. Its holder can read it but not change it.
type Claims struct {
	Door    string    // the ID of the node that it opens
	Player  string    // empty for a visitor
	Subject string    // a session's, battle's or seat's id
	Expires time.Time // kept to the millisecond
}

// Sign returns a URL-safe pass, a different one each time.
func (k *Keys) Sign(c Claims) string { return seal(k.passKeys[0], c) }

func seal(key []byte, c Claims) string {
	var n nonce
	_, _ = rand.Read(n[:]) // never fails
	body := append(make([]byte, 0, 128), format)
	body = append(body, n[:]...)
	body = binary.BigEndian.AppendUint64(body, uint64(c.Expires.UnixMilli()))
	for _, field := range []string{c.Door, c.Player, c.Subject} {
		body = binary.AppendUvarint(body, uint64(len(field)))
		body = append(body, field...)
	}
	return base64.RawURLEncoding.EncodeToString(append(body, mac(key, body)...))
}

// Verify returns the claims of a pass for this door, or CODE_PASS_INVALID or
// CODE_PASS_EXPIRED. It remembers nothing, so a pass may be shown again.
func (k *Keys) Verify(pass, door string, now time.Time) (Claims, error) {
	c, _, err := k.verify(pass, door, now)
	return c, err
}

func (k *Keys) verify(pass, door string, now time.Time) (Claims, nonce, error) {
	if pass == "" {
		return Claims{}, nonce{}, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this door needs a pass; show the one from the previous hop")
	}
	c, n, ok := open(k.passKeys, pass)
	switch {
	case !ok:
		return Claims{}, n, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this cluster did not sign the pass; get a new one from the previous hop")
	case c.Door != door:
		return Claims{}, n, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "the pass is for another node, or this one has restarted; get a new one from the previous hop")
	case !now.Before(c.Expires):
		return Claims{}, n, errExpired()
	}
	return c, n, nil
}

func errExpired() error {
	return musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "the pass has expired; get a new one from the previous hop and use it at once")
}

// open checks the signature and only then reads the claims.
func open(keys [][]byte, pass string) (c Claims, n nonce, ok bool) {
	if len(pass) > MaxLength {
		return c, n, false
	}
	raw, err := base64.RawURLEncoding.DecodeString(pass)
	// The decoder forgives line breaks and spare bits, but a pass has one spelling.
	if err != nil || len(raw) < headerSize+macSize || base64.RawURLEncoding.EncodeToString(raw) != pass {
		return c, n, false
	}
	body, signature := raw[:len(raw)-macSize], raw[len(raw)-macSize:]
	signed := slices.ContainsFunc(keys, func(key []byte) bool { return hmac.Equal(signature, mac(key, body)) })
	if !signed || body[0] != format {
		return c, n, false
	}
	copy(n[:], body[1:])
	c.Expires = time.UnixMilli(int64(binary.BigEndian.Uint64(body[1+nonceSize:])))
	rest := body[headerSize:]
	for _, field := range []*string{&c.Door, &c.Player, &c.Subject} {
		size, read := binary.Uvarint(rest)
		if read <= 0 || size > uint64(len(rest)-read) {
			return c, n, false
		}
		rest = rest[read:]
		*field, rest = string(rest[:size]), rest[size:]
	}
	return c, n, true
}

func mac(key, body []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(body)
	return h.Sum(nil)[:macSize]
}
