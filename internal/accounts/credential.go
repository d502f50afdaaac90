package accounts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"gorm.io/gorm"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Linking a credential to an account takes three writes:
//
//  1. claim: the credential's row is inserted, which decides who gets a name;
//  2. enter: the account lists it, which decides which name the account gets;
//  3. settle: the credential's row is marked.
//
// Whoever finds a claim that is not settled carries it on. Step 2 fails only for
// reasons that last: the account is gone, or lists another credential of that
// method. The claim is then removed. So a crash leaves no name stuck and none shared.

// The methods that are not a provider's.
const (
	methodGuest    = "guest"
	methodPassword = "password"
)

// maxRaces bounds the rounds of a call that keeps losing a credential to others.
const maxRaces = 4

type credentialRow struct {
	Credential   string `gorm:"primaryKey"`
	Bucket       int
	AccountID    string
	Method       string
	Name         string // as registered; only with a password
	PasswordHash string // PHC form
	Settled      bool
}

func (credentialRow) TableName() string { return "muster_credentials" }

// methodRow lists a credential with its account.
type methodRow struct {
	AccountID  string `gorm:"primaryKey"`
	Method     string `gorm:"primaryKey"`
	Bucket     int
	Credential string
}

func (methodRow) TableName() string { return "muster_methods" }

// holder is a settled credential and its living account.
type holder struct {
	credentialRow
	account *accountRow
}

// credential returns a row's key. Stored rows depend on it, so it never changes.
func credential(method, subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return method + ":" + hex.EncodeToString(sum[:])
}

// resolve returns who holds a credential, or nil if it is free.
func (s *Store) resolve(ctx context.Context, key string) (*holder, error) {
	h, err := s.lookUp(ctx, key)
	if err != nil || h == nil || h.Settled && h.account != nil {
		return h, err
	}
	if !h.Settled {
		err = s.settle(ctx, &h.credentialRow)
	}
	if err == nil {
		err = s.read(ctx, h.AccountID, func(_ *gorm.DB, r *accountRow) error {
			h.account = r
			return nil
		})
	}
	if is(err, musterv1.Code_CODE_NOT_FOUND) || is(err, musterv1.Code_CODE_CONFLICT) {
		return nil, s.release(ctx, &h.credentialRow)
	}
	return h, err
}

// lookUp reads a credential, and its account if that lives on the same shard.
func (s *Store) lookUp(ctx context.Context, key string) (found *holder, err error) {
	const query = `SELECT c.account_id, c.method, c.name, c.password_hash, c.settled, a.account_id IS NOT NULL,
		COALESCE(a.name, ''), COALESCE(a.token_epoch, 0), COALESCE(a.banned_until_ms, 0), COALESCE(a.ban_reason, '')
		FROM muster_credentials c LEFT JOIN muster_accounts a ON a.account_id = c.account_id AND a.deleted_ms = 0
		WHERE c.credential = ?`
	err = s.shards.Do(ctx, key, func(db *gorm.DB, _ int) error {
		rows, err := db.Raw(query, key).Rows()
		if err != nil {
			return err
		}
		defer rows.Close()
		if !rows.Next() {
			return rows.Err()
		}
		c, a, together := credentialRow{Credential: key}, accountRow{}, false
		err = rows.Scan(&c.AccountID, &c.Method, &c.Name, &c.PasswordHash, &c.Settled, &together, &a.Name, &a.TokenEpoch, &a.BannedUntilMs, &a.BanReason)
		if found = (&holder{credentialRow: c}); together {
			a.AccountID, found.account = c.AccountID, &a
		}
		return err
	})
	return found, err
}

// create makes an account with its first credential. It returns nil if that is taken.
func (s *Store) create(ctx context.Context, c credentialRow, name string) (*accountRow, error) {
	var a *accountRow
	err := s.shards.Do(ctx, c.Credential, func(db *gorm.DB, bucket int) error {
		c.Bucket, c.AccountID, c.Settled = bucket, newID(bucket), true
		a = &accountRow{AccountID: c.AccountID, Bucket: bucket, Name: name, CreatedMs: s.now().UnixMilli()}
		err := db.Transaction(func(tx *gorm.DB) error {
			for _, row := range []any{&c, a, &methodRow{c.AccountID, c.Method, bucket, c.Credential}} {
				if err := tx.Create(row).Error; err != nil {
					return err
				}
			}
			return nil
		})
		if errors.Is(err, gorm.ErrDuplicatedKey) {
			a, err = nil, nil
		}
		return err
	})
	return a, err
}

// claim is step 1. It does nothing if the credential has a row.
func (s *Store) claim(ctx context.Context, c credentialRow) error {
	return s.shards.Do(ctx, c.Credential, func(db *gorm.DB, bucket int) error {
		c.Bucket = bucket
		if err := db.Create(&c).Error; !errors.Is(err, gorm.ErrDuplicatedKey) {
			return err
		}
		return nil
	})
}

// enter is step 2.
func (s *Store) enter(ctx context.Context, c *credentialRow) error {
	return s.change(ctx, c.AccountID, func(tx *gorm.DB, bucket int) error {
		listed, err := checkMethod(tx, c)
		if err != nil || listed {
			return err
		}
		if c.Name != "" {
			if err := living(tx, c.AccountID).Update("name", c.Name).Error; err != nil {
				return err
			}
		}
		return tx.Create(&methodRow{c.AccountID, c.Method, bucket, c.Credential}).Error
	})
}

// checkMethod returns CODE_CONFLICT if c's account lists another credential of c's method.
func checkMethod(db *gorm.DB, c *credentialRow) (listed bool, err error) {
	var keys []string
	if err := db.Model(&methodRow{}).Where("account_id = ? AND method = ?", c.AccountID, c.Method).Pluck("credential", &keys).Error; err != nil {
		return false, err
	}
	if len(keys) > 0 && keys[0] != c.Credential {
		return false, errMethodUsed(c.Method)
	}
	return len(keys) > 0, nil
}

// settle is steps 2 and 3.
func (s *Store) settle(ctx context.Context, c *credentialRow) error {
	if err := s.enter(ctx, c); err != nil {
		return err
	}
	return s.shards.Do(ctx, c.Credential, func(db *gorm.DB, _ int) error { return heldBy(db, c).Update("settled", true).Error })
}

func (s *Store) release(ctx context.Context, c *credentialRow) error {
	return s.shards.Do(ctx, c.Credential, func(db *gorm.DB, _ int) error { return heldBy(db, c).Delete(&credentialRow{}).Error })
}

// heldBy selects c's row, unless another account has it by now.
func heldBy(db *gorm.DB, c *credentialRow) *gorm.DB {
	return db.Model(&credentialRow{}).Where("credential = ? AND account_id = ?", c.Credential, c.AccountID)
}

// link offers c to its account, and returns who holds the credential after that.
func (s *Store) link(ctx context.Context, c credentialRow) (*holder, error) {
	for range maxRaces {
		if h, err := s.resolve(ctx, c.Credential); err != nil || h != nil {
			return h, err
		}
		err := s.read(ctx, c.AccountID, func(db *gorm.DB, _ *accountRow) error {
			_, err := checkMethod(db, &c)
			return err
		})
		if err == nil {
			err = s.claim(ctx, c)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errRaced()
}

func errMethodUsed(method string) error {
	return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "this account signs in by %s already, and can have only one such credential", method)
}

func errRaced() error {
	return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "others are changing this credential at the same time; try again")
}
