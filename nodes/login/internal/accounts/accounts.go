// Package accounts turns a device id, or a name and a password, into an account.
//
// A row is one way to sign in, on the shard of its credential. The credential is
// the primary key, so first sign-ins that race on any nodes make one account.
//
// A failure of the database is CODE_UNAVAILABLE, wrapped with its cause. No
// error or row holds a device id or a password.
package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A device id's length in bytes. It is a secret, so it must be too long to guess.
const (
	minDeviceID = 16
	maxDeviceID = 128
)

// Account is who signed in.
type Account struct {
	ID   string // 16 random characters of lower-case base32
	Name string // to show; guests' names are not unique
}

// Store is safe for concurrent use.
type Store struct {
	shards *shard.Set
	hasher *hasher
}

// New returns the accounts in these databases.
func New(shards *shard.Set) *Store { return &Store{shards, newHasher()} }

type row struct {
	Credential   string `gorm:"primaryKey"`
	Bucket       int
	AccountID    string
	Name         string
	PasswordHash string // PHC form; empty for a guest
	CreatedMs    int64
}

func (row) TableName() string { return "muster_accounts" }

func (r *row) account() Account { return Account{r.AccountID, r.Name} }

// credential returns a row's key. Stored rows depend on it, so it never changes.
func credential(method, subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return method + ":" + hex.EncodeToString(sum[:])
}

// Guest returns the account of a device, and makes one the first time. Only then
// is the name read; an empty one becomes "Guest-" and four characters.
func (s *Store) Guest(ctx context.Context, g *musterv1.Guest) (Account, error) {
	if n := len(g.GetDeviceId()); n < minDeviceID || n > maxDeviceID {
		return Account{}, invalid("a device id must have %d to %d bytes, not %d; make a random one and keep it", minDeviceID, maxDeviceID, n)
	}
	key := credential("device", g.GetDeviceId())
	r, err := s.find(ctx, key)
	if err != nil {
		return Account{}, err
	}
	if r != nil {
		return r.account(), nil
	}
	name := "Guest-" + rand.Text()[:4]
	if strings.TrimSpace(g.GetName()) != "" {
		if name, err = cleanName(g.GetName()); err != nil {
			return Account{}, err
		}
	}
	account, _, err := s.create(ctx, key, name, "")
	return account, err
}

// Password signs in to the account of that name, or registers it. An unknown
// name takes as long as a wrong password, and both are CODE_WRONG_PASSWORD.
// When too many calls wait to hash, it returns CODE_RATE_LIMITED.
func (s *Store) Password(ctx context.Context, p *musterv1.Password) (Account, error) {
	name, err := cleanName(p.GetName())
	if err != nil {
		return Account{}, err
	}
	password, err := cleanPassword(p.GetPassword(), p.GetRegister())
	if err != nil {
		return Account{}, err
	}
	key := credential("name", foldName(name))
	r, err := s.find(ctx, key)
	if err != nil {
		return Account{}, err
	}
	if p.GetRegister() {
		if r != nil {
			return Account{}, errTaken()
		}
		return s.register(ctx, key, name, password)
	}
	stored := decoy()
	if r != nil {
		if stored, err = parseHash(r.PasswordHash); err != nil {
			return Account{}, fmt.Errorf("account %s: %w", r.AccountID, err)
		}
	}
	right, err := s.hasher.check(ctx, stored, password)
	if err != nil {
		return Account{}, err
	}
	if !right || r == nil {
		return Account{}, musterv1.Errorf(musterv1.Code_CODE_WRONG_PASSWORD, "the name or the password is wrong; check both, or register first")
	}
	return r.account(), nil
}

func (s *Store) register(ctx context.Context, key, name, password string) (Account, error) {
	h, err := s.hasher.hash(ctx, password)
	if err != nil {
		return Account{}, err
	}
	account, created, err := s.create(ctx, key, name, h.encode())
	if err == nil && !created {
		return Account{}, errTaken()
	}
	return account, err
}

// find returns nil if there is no such row.
func (s *Store) find(ctx context.Context, key string) (*row, error) {
	var rows []row
	err := s.shards.Do(ctx, key, func(db *gorm.DB, _ int) error {
		return db.Where("credential = ?", key).Find(&rows).Error
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// create returns a new account, or the one that got the credential first.
func (s *Store) create(ctx context.Context, key, name, passwordHash string) (account Account, created bool, err error) {
	r := row{Credential: key, AccountID: strings.ToLower(rand.Text()[:16]), Name: name, PasswordHash: passwordHash, CreatedMs: time.Now().UnixMilli()}
	err = s.shards.Do(ctx, key, func(db *gorm.DB, bucket int) error {
		r.Bucket = bucket
		err := db.Create(&r).Error
		if created = err == nil; errors.Is(err, gorm.ErrDuplicatedKey) {
			r = row{}
			return db.Where("credential = ?", key).Take(&r).Error
		}
		return err
	})
	if err != nil {
		return Account{}, false, err
	}
	return r.account(), created, nil
}

func errTaken() error {
	return musterv1.Errorf(musterv1.Code_CODE_NAME_TAKEN, "an account has this name already; choose another, or sign in to it")
}

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}
