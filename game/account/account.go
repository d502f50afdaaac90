// Package account lets players sign in with an identity from elsewhere: a store, a
// console, or the studio's own account service.
//
//	muster.Main(account.Provider("studio", func(ctx context.Context, proof string) (account.Identity, error) {
//		user, ok, err := studio.Check(ctx, proof)
//		if err == nil && !ok {
//			err = account.ErrRefused
//		}
//		return account.Identity{Subject: user.ID, Name: user.Nickname}, err
//	}))
package account

import (
	"context"
	"errors"
	"regexp"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Identity is whom a proof stands for.
type Identity struct {
	// Subject is the provider's lasting id of the person, 1 to 1024 bytes. The same
	// subject always leads to the same account.
	Subject string
	// Name is shown to other players, and read only when the account is made. If it is
	// empty or breaks the rules for names, the account is called "Player-" and four characters.
	Name string
}

// ErrRefused is what a provider returns for a proof that is wrong or has expired.
// The client gets CODE_WRONG_PASSWORD.
var ErrRefused error = musterv1.Errorf(musterv1.Code_CODE_WRONG_PASSWORD, "the identity provider refused the proof; get a new one")

var providerName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

// Provider adds a way to sign in. Stored accounts depend on its name, so that never changes.
//
// Login nodes call verify with what the client sent, which may be anything up to 16
// KiB, from many goroutines at once. It has 5 seconds. ErrRefused and errors made by
// actor.Reject reach the client; any other is logged, and the client is told to try
// again. A panic fails that one request.
func Provider(name string, verify func(ctx context.Context, proof string) (Identity, error)) actor.Part {
	var value any = spec.Provider{Name: name, Verify: func(ctx context.Context, proof string) (string, string, error) {
		who, err := verify(ctx, proof)
		return who.Subject, who.Name, err
	}}
	switch {
	case !providerName.MatchString(name) || name == "guest" || name == "password":
		value = errors.New(`its name must be 1 to 32 lower-case letters, digits, - and _, begin with a letter, and be neither "guest" nor "password"`)
	case verify == nil:
		value = errors.New("its function is nil")
	}
	return spec.Provide(`identity provider "`+name+`"`, value)
}
