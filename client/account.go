package client

import (
	"context"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Token stands for the account on this device. Keep it in place of a password, and
// sign in with FromToken. Each sign-in gives a fresh one.
func (s *Session) Token() *musterv1.Token { return s.conn.signIn().GetToken() }

// The functions below ask the Login at addr about the account of a token. They need no session.

// Account returns the account: its name, its ways to sign in, and the zones in which it has a character.
func Account(ctx context.Context, addr, token string, opts ...Option) (*musterv1.Account, error) {
	account := new(musterv1.Account)
	if err := askLogin(ctx, addr, gather(addr, opts).dialer, &musterv1.GetAccount{Token: token}, account); err != nil {
		return nil, err
	}
	return account, nil
}

// LinkAccount lets the account also sign in with c, which comes from Register or External.
// It fails with CODE_NAME_TAKEN if another account has c, and is safe to repeat.
func LinkAccount(ctx context.Context, addr, token string, c Credential, opts ...Option) (*musterv1.Account, error) {
	var given musterv1.SignIn
	if c.fill != nil {
		c.fill(&given)
	}
	m := &musterv1.LinkAccount{Token: token}
	switch credential := given.GetCredential().(type) {
	case *musterv1.SignIn_Password:
		m.Credential = &musterv1.LinkAccount_Password{Password: credential.Password}
	case *musterv1.SignIn_External:
		m.Credential = &musterv1.LinkAccount_External{External: credential.External}
	default:
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "only a credential from Register or External can be linked")
	}
	account := new(musterv1.Account)
	if err := askLogin(ctx, addr, gather(addr, opts).dialer, m, account); err != nil {
		return nil, err
	}
	return account, nil
}

// RefreshToken returns a token with a full lifetime again.
func RefreshToken(ctx context.Context, addr, token string, opts ...Option) (*musterv1.Token, error) {
	fresh := new(musterv1.Token)
	if err := askLogin(ctx, addr, gather(addr, opts).dialer, &musterv1.RefreshToken{Token: token}, fresh); err != nil {
		return nil, err
	}
	return fresh, nil
}

// SignOut revokes the token, with all that it was refreshed from or into. An open
// Session is the caller's to close.
func SignOut(ctx context.Context, addr, token string, opts ...Option) error {
	return askLogin(ctx, addr, gather(addr, opts).dialer, &musterv1.SignOut{Token: token}, nil)
}

// SignOutEverywhere revokes all of the account's tokens and ends its sessions.
func SignOutEverywhere(ctx context.Context, addr, token string, opts ...Option) error {
	return askLogin(ctx, addr, gather(addr, opts).dialer, &musterv1.SignOut{Token: token, Everywhere: true}, nil)
}
