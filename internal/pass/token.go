package pass

import (
	"strconv"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Token is what an account's token says. It is laid out as a pass is, under a key
// of its own, so neither can stand for the other.
type Token struct {
	Account string
	// Family is shared by the token of a sign-in and all that are refreshed from it.
	Family string
	// Epoch is the account's at that sign-in. Raising the account's revokes the token.
	Epoch   int64
	Expires time.Time // kept to the millisecond
}

// SignToken returns a URL-safe token, a different one each time.
func (k *Keys) SignToken(t Token) string {
	return seal(k.tokenKeys[0], Claims{Door: strconv.FormatInt(t.Epoch, 10), Player: t.Account, Subject: t.Family, Expires: t.Expires})
}

// VerifyToken returns what a token says, or CODE_TOKEN_INVALID. Whether it has
// been revoked is for the caller to look up.
func (k *Keys) VerifyToken(token string, now time.Time) (Token, error) {
	c, _, ok := open(k.tokenKeys, token)
	epoch, err := strconv.ParseInt(c.Door, 10, 64)
	switch {
	case !ok || err != nil:
		return Token{}, musterv1.Errorf(musterv1.Code_CODE_TOKEN_INVALID, "this cluster did not sign the token; sign in with a credential")
	case !now.Before(c.Expires):
		return Token{}, musterv1.Errorf(musterv1.Code_CODE_TOKEN_INVALID, "the token has expired; sign in with a credential")
	}
	return Token{Account: c.Player, Family: c.Subject, Epoch: epoch, Expires: c.Expires}, nil
}
