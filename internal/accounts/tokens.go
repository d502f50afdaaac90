package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/muster/muster/internal/pass"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxTokenLifetime bounds a token's life, and so how long a revocation is kept.
	MaxTokenLifetime = 365 * 24 * time.Hour
	// maxRevocations bounds an account's rows. One more revokes all of its tokens.
	maxRevocations = 1000
)

type revocationRow struct {
	AccountID string `gorm:"primaryKey"`
	Family    string `gorm:"primaryKey"`
	Bucket    int
	ExpiresMs int64
}

func (revocationRow) TableName() string { return "muster_revocations" }

// Tokens issues and checks tokens. Issuing writes nothing; a revocation is a row.
type Tokens struct {
	store    *Store
	keys     *pass.Keys
	lifetime time.Duration
}

// Tokens returns those that live for lifetime, which is at most MaxTokenLifetime.
func (s *Store) Tokens(keys *pass.Keys, lifetime time.Duration) *Tokens {
	return &Tokens{s, keys, lifetime}
}

// Issue returns a token for an account that has just proved itself. If it did so
// by a token, revoking either revokes both.
func (t *Tokens) Issue(a Account) *musterv1.Token {
	claims := pass.Token{Account: a.ID, Family: cmp.Or(a.family, rand.Text()[:16]), Epoch: a.tokenEpoch, Expires: t.store.now().Add(t.lifetime)}
	return &musterv1.Token{Token: t.keys.SignToken(claims), ExpiresUnixMs: claims.Expires.UnixMilli()}
}

// Check returns a token's account, or CODE_TOKEN_INVALID or CODE_BANNED.
func (t *Tokens) Check(ctx context.Context, token string) (Account, error) {
	claims, r, err := t.verify(ctx, token)
	if err != nil {
		return Account{}, err
	}
	a, err := r.admit(t.store.now())
	a.family = claims.Family
	return a, err
}

func (t *Tokens) verify(ctx context.Context, token string) (claims pass.Token, row *accountRow, err error) {
	if claims, err = t.keys.VerifyToken(token, t.store.now()); err != nil {
		return claims, nil, err
	}
	var revoked int64
	err = t.store.read(ctx, claims.Account, func(db *gorm.DB, r *accountRow) error {
		row = r
		return db.Model(&revocationRow{}).Where("account_id = ? AND family = ?", claims.Account, claims.Family).Count(&revoked).Error
	})
	if is(err, musterv1.Code_CODE_NOT_FOUND) || err == nil && (revoked > 0 || row.TokenEpoch != claims.Epoch) {
		err = musterv1.Errorf(musterv1.Code_CODE_TOKEN_INVALID, "the token has been revoked; sign in with a credential")
	}
	return claims, row, err
}

// Revoke ends a token's family, even that of a banned account. A token that is
// no good any more needs nothing done.
func (t *Tokens) Revoke(ctx context.Context, token string) error {
	claims, _, err := t.verify(ctx, token)
	if is(err, musterv1.Code_CODE_TOKEN_INVALID) {
		return nil
	} else if err != nil {
		return err
	}
	now := t.store.now()
	return t.store.change(ctx, claims.Account, func(tx *gorm.DB, bucket int) error {
		if err := tx.Where("account_id = ? AND expires_ms < ?", claims.Account, now.UnixMilli()).Delete(&revocationRow{}).Error; err != nil {
			return err
		}
		var kept int64
		if err := tx.Model(&revocationRow{}).Where("account_id = ?", claims.Account).Count(&kept).Error; err != nil {
			return err
		}
		if kept >= maxRevocations {
			return raiseEpoch(tx, claims.Account)
		}
		// The hour is for a refresh in flight, and for clocks that differ.
		expires := now.Add(MaxTokenLifetime + time.Hour).UnixMilli()
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&revocationRow{claims.Account, claims.Family, bucket, expires}).Error
	})
}

// RevokeAll ends every token of a token's account, even a banned one, and returns its id.
func (t *Tokens) RevokeAll(ctx context.Context, token string) (id string, err error) {
	claims, _, err := t.verify(ctx, token)
	if err != nil {
		return "", err
	}
	return claims.Account, t.store.RevokeTokens(ctx, claims.Account)
}

// RevokeTokens ends every token that an account has been given so far.
func (s *Store) RevokeTokens(ctx context.Context, id string) error {
	return s.change(ctx, id, func(tx *gorm.DB, _ int) error { return raiseEpoch(tx, id) })
}

func raiseEpoch(tx *gorm.DB, id string) error {
	if err := living(tx, id).Update("token_epoch", gorm.Expr("token_epoch + 1")).Error; err != nil {
		return err
	}
	return tx.Where("account_id = ?", id).Delete(&revocationRow{}).Error
}
