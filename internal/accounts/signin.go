package accounts

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A device id's length in bytes. It is a secret, so it must be too long to guess.
const (
	minDeviceID = 16
	maxDeviceID = 128
)

// Caller is what a sign-in depends on besides its credential.
type Caller struct {
	// Addr is the client's HOST:PORT, by which its guesses are counted.
	Addr string
	// NoNew, if set, is returned in place of making an account.
	NoNew error
}

// Identity is whom a provider has vouched for.
type Identity struct {
	Provider, Subject string
	// Name is read when the account is made. One that breaks the rules is left out.
	Name string
}

func (i Identity) row() credentialRow {
	return credentialRow{Credential: credential("provider:"+i.Provider, i.Subject), Method: i.Provider}
}

// Guest returns the account of a device, and makes one the first time. Only then
// is the name read; an empty one becomes "Guest-" and four characters.
func (s *Store) Guest(ctx context.Context, by Caller, g *musterv1.Guest) (Account, error) {
	if n := len(g.GetDeviceId()); n < minDeviceID || n > maxDeviceID {
		return Account{}, invalid("a device id must have %d to %d bytes, not %d; make a random one and keep it", minDeviceID, maxDeviceID, n)
	}
	c := credentialRow{Credential: credential("device", g.GetDeviceId()), Method: methodGuest}
	return s.findOrCreate(ctx, by, c, func() (string, error) {
		if strings.TrimSpace(g.GetName()) == "" {
			return "Guest-" + rand.Text()[:4], nil
		}
		return cleanName(g.GetName())
	})
}

// External returns the account of an identity, and makes one the first time.
func (s *Store) External(ctx context.Context, by Caller, who Identity) (Account, error) {
	return s.findOrCreate(ctx, by, who.row(), func() (string, error) {
		if name, err := cleanName(who.Name); err == nil {
			return name, nil
		}
		return "Player-" + rand.Text()[:4], nil
	})
}

func (s *Store) findOrCreate(ctx context.Context, by Caller, c credentialRow, name func() (string, error)) (Account, error) {
	for range maxRaces {
		h, err := s.resolve(ctx, c.Credential)
		if err != nil {
			return Account{}, err
		}
		if h != nil {
			return h.account.admit(s.now())
		}
		if by.NoNew != nil {
			return Account{}, by.NoNew
		}
		shown, err := name()
		if err != nil {
			return Account{}, err
		}
		a, err := s.create(ctx, c, shown)
		if err != nil {
			return Account{}, err
		}
		if a != nil {
			return a.admit(s.now())
		}
	}
	return Account{}, errRaced()
}

// Password signs in to the account of that name, or registers it. An unknown name
// takes as long as a wrong password, and both are CODE_WRONG_PASSWORD. After too
// many of those, or when too many calls wait to hash, it returns CODE_RATE_LIMITED.
func (s *Store) Password(ctx context.Context, by Caller, p *musterv1.Password) (Account, error) {
	c, password, err := typed(p, p.GetRegister())
	if err != nil {
		return Account{}, err
	}
	h, err := s.resolve(ctx, c.Credential)
	if err != nil {
		return Account{}, err
	}
	if !p.GetRegister() {
		if err := s.guess(ctx, by, c.Credential, h, password); err != nil {
			return Account{}, err
		}
		return h.account.admit(s.now())
	}
	if by.NoNew != nil {
		return Account{}, by.NoNew
	}
	if h != nil {
		return Account{}, errTaken()
	}
	if c.PasswordHash, err = s.hash(ctx, password); err != nil {
		return Account{}, err
	}
	a, err := s.create(ctx, c, c.Name)
	if err != nil {
		return Account{}, err
	}
	if a == nil {
		return Account{}, errTaken()
	}
	s.trust(ctx, by, c.Credential)
	return a.admit(s.now())
}

// typed checks a name and a password, and returns the name's row without a hash.
func typed(p *musterv1.Password, isNew bool) (c credentialRow, password string, err error) {
	name, err := cleanName(p.GetName())
	if err != nil {
		return c, "", err
	}
	password, err = cleanPassword(p.GetPassword(), isNew)
	return credentialRow{Credential: nameKey(name), Method: methodPassword, Name: name}, password, err
}

func nameKey(clean string) string { return credential("name", foldName(clean)) }

func (s *Store) hash(ctx context.Context, password string) (string, error) {
	h, err := s.hasher.hash(ctx, password)
	return h.encode(), err
}

// guess returns nil if password is that of h, which may be nil.
func (s *Store) guess(ctx context.Context, by Caller, key string, h *holder, password string) error {
	stored := decoy()
	if h != nil {
		var err error
		if stored, err = parseHash(h.PasswordHash); err != nil {
			return fmt.Errorf("account %s: %w", h.AccountID, err)
		}
	}
	return s.throttle(ctx, by, key, func() (bool, error) {
		right, err := s.hasher.check(ctx, stored, password)
		return right && h != nil, err
	})
}

// LinkPassword lets an account sign in by a name that was free, and gives it that
// name. Repeating it with the same name and password succeeds.
func (s *Store) LinkPassword(ctx context.Context, by Caller, id string, p *musterv1.Password) error {
	c, password, err := typed(p, true)
	if err != nil {
		return err
	}
	c.AccountID = id
	if c.PasswordHash, err = s.hash(ctx, password); err != nil {
		return err
	}
	switch h, err := s.link(ctx, c); {
	case err != nil:
		return err
	case h.AccountID != id:
		return errTaken()
	case h.PasswordHash != c.PasswordHash: // an earlier call's, with another salt
		if err = s.guess(ctx, by, c.Credential, h, password); is(err, musterv1.Code_CODE_WRONG_PASSWORD) {
			return errMethodUsed(methodPassword)
		}
		return err
	}
	s.trust(ctx, by, c.Credential)
	return nil
}

// LinkExternal lets an account sign in as an identity that has no account. It is safe to repeat.
func (s *Store) LinkExternal(ctx context.Context, id string, who Identity) error {
	c := who.row()
	c.AccountID = id
	h, err := s.link(ctx, c)
	if err == nil && h.AccountID != id {
		return musterv1.Errorf(musterv1.Code_CODE_NAME_TAKEN, "this %s identity has an account already; sign in with it instead", who.Provider)
	}
	return err
}

func errTaken() error {
	return musterv1.Errorf(musterv1.Code_CODE_NAME_TAKEN, "an account has this name already; choose another, or sign in to it")
}
