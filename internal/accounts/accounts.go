// Package accounts keeps who may sign in: accounts with their credentials, tokens,
// bans and characters, the guesses at passwords, and the zones under maintenance.
//
// An account's rows lie on the shard of its id, and a credential on the shard of
// its own hash. A new account gets an id in its first credential's bucket, so one
// transaction makes both and one query reads both. credential.go says how a later
// credential is joined to an account without a transaction across shards.
//
// A failure of the database is CODE_UNAVAILABLE, wrapped with its cause. No error
// or row holds a device id, a password, a proof or a token.
package accounts

import (
	"context"
	"crypto/rand"
	"math"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	idLength = 16
	idDigits = "abcdefghijklmnopqrstuvwxyz234567"
	// forever is the end of a ban that has none.
	forever = math.MaxInt64
)

// Account is who signed in.
type Account struct {
	ID   string // 16 characters of lower-case base32
	Name string // to show; only a registered one is unique

	tokenEpoch int64
	// family is that of the token that was shown, if one was.
	family string
}

// Store is safe for concurrent use.
type Store struct {
	shards *shard.Set
	hasher *hasher
	now    func() time.Time
}

// New returns the accounts in these databases.
func New(shards *shard.Set) *Store { return &Store{shards, newHasher(), time.Now} }

type accountRow struct {
	AccountID     string `gorm:"primaryKey"`
	Bucket        int
	Name          string
	CreatedMs     int64
	TokenEpoch    int64
	BannedUntilMs int64
	BanReason     string
	DeletedMs     int64 // set from Delete to Purge
}

func (accountRow) TableName() string { return "muster_accounts" }

// admit returns the account, unless it is banned.
func (r *accountRow) admit(now time.Time) (Account, error) {
	ban := r.ban(now)
	if ban == nil {
		return Account{ID: r.AccountID, Name: r.Name, tokenEpoch: r.TokenEpoch}, nil
	}
	return Account{}, BanError(ban, now)
}

func (r *accountRow) ban(now time.Time) *musterv1.Ban {
	switch {
	case r.BannedUntilMs == forever:
		return &musterv1.Ban{Reason: r.BanReason}
	case r.BannedUntilMs > now.UnixMilli():
		return &musterv1.Ban{Reason: r.BanReason, UntilUnixMs: r.BannedUntilMs}
	}
	return nil
}

// BanError is what a banned player is told.
func BanError(ban *musterv1.Ban, now time.Time) *musterv1.Error {
	err := musterv1.Errorf(musterv1.Code_CODE_BANNED, "this account is banned")
	if until := ban.GetUntilUnixMs(); until != 0 {
		err.Message += " until " + time.UnixMilli(until).UTC().Format("2006-01-02 15:04 UTC")
		err.RetryAfterMs = uint64(max(until-now.UnixMilli(), 1))
	}
	if ban.GetReason() != "" {
		err.Message += ": " + ban.GetReason()
	}
	return err
}

// spareIDs keeps the draws of newID that fell into other buckets. Without it, each id
// would take as many draws as there are buckets.
var spareIDs struct {
	sync.Mutex
	of [shard.Buckets][]string
}

// newID returns a random id in this bucket.
func newID(bucket int) string {
	const kept = 8
	spareIDs.Lock()
	defer spareIDs.Unlock()
	for len(spareIDs.of[bucket]) == 0 {
		id := strings.ToLower(rand.Text()[:idLength])
		if spares := &spareIDs.of[shard.Bucket(id)]; len(*spares) < kept {
			*spares = append(*spares, id)
		}
	}
	last := len(spareIDs.of[bucket]) - 1
	id := spareIDs.of[bucket][last]
	spareIDs.of[bucket] = spareIDs.of[bucket][:last]
	return id
}

// IsID reports whether text has the form of an account's id.
func IsID(text string) bool { return len(text) == idLength && strings.Trim(text, idDigits) == "" }

// load returns nil if the account has been deleted, or never was.
func load(db *gorm.DB, id string) (*accountRow, error) {
	rows, err := db.Raw("SELECT name, created_ms, token_epoch, banned_until_ms, ban_reason FROM muster_accounts WHERE account_id = ? AND deleted_ms = 0", id).Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if !rows.Next() {
		return nil, rows.Err()
	}
	r := &accountRow{AccountID: id}
	return r, rows.Scan(&r.Name, &r.CreatedMs, &r.TokenEpoch, &r.BannedUntilMs, &r.BanReason)
}

// read runs query with an account's row, or returns CODE_NOT_FOUND.
func (s *Store) read(ctx context.Context, id string, query func(*gorm.DB, *accountRow) error) error {
	return s.shards.Do(ctx, id, func(db *gorm.DB, _ int) error {
		r, err := load(db, id)
		if err != nil {
			return err
		}
		if r == nil {
			return errNoAccount(id)
		}
		return query(db, r)
	})
}

// change runs work in a transaction that holds an account's row, so that it comes
// wholly before the account's deletion, or returns CODE_NOT_FOUND.
func (s *Store) change(ctx context.Context, id string, work func(tx *gorm.DB, bucket int) error) error {
	return s.shards.Do(ctx, id, func(db *gorm.DB, bucket int) error {
		return db.Transaction(func(tx *gorm.DB) error {
			held := living(tx, id).Update("bucket", bucket)
			if held.Error != nil {
				return held.Error
			}
			if held.RowsAffected == 0 {
				return errNoAccount(id)
			}
			return work(tx, bucket)
		})
	})
}

func living(db *gorm.DB, id string) *gorm.DB {
	return db.Model(&accountRow{}).Where("account_id = ? AND deleted_ms = 0", id)
}

func errNoAccount(id string) error {
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no account with the id %.64q", id)
}

func is(err error, code musterv1.Code) bool { return musterv1.CodeOf(err) == code }

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}
