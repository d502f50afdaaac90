package accounts

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// characterRow is written before the player that it stands for, and removed after it.
type characterRow struct {
	AccountID string `gorm:"primaryKey"`
	Zone      string `gorm:"primaryKey"`
	Bucket    int
}

func (characterRow) TableName() string { return "muster_characters" }

// AddCharacter records that an account is about to get its player in a zone, or
// returns CODE_NOT_FOUND. It is safe to repeat.
func (s *Store) AddCharacter(ctx context.Context, id, zone string) error {
	return s.change(ctx, id, func(tx *gorm.DB, bucket int) error {
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&characterRow{id, zone, bucket}).Error
	})
}

func zonesOf(db *gorm.DB, id string) (zones []string, err error) {
	err = db.Model(&characterRow{}).Where("account_id = ?", id).Order("zone").Pluck("zone", &zones).Error
	return zones, err
}

// Standing returns nil if an account may play now, and otherwise CODE_BANNED or CODE_NOT_FOUND.
func (s *Store) Standing(ctx context.Context, id string) error {
	return s.read(ctx, id, func(_ *gorm.DB, r *accountRow) error {
		_, err := r.admit(s.now())
		return err
	})
}

// Get returns all that is kept of an account but its secrets, or CODE_NOT_FOUND.
func (s *Store) Get(ctx context.Context, id string) (a *musterv1.Account, err error) {
	err = s.read(ctx, id, func(db *gorm.DB, r *accountRow) (err error) {
		a = &musterv1.Account{AccountId: id, Name: r.Name, CreatedUnixMs: r.CreatedMs, Ban: r.ban(s.now())}
		if a.Zones, err = zonesOf(db, id); err != nil {
			return err
		}
		return db.Model(&methodRow{}).Where("account_id = ?", id).Order("method").Pluck("method", &a.Methods).Error
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Named is Get for the account that registered a name, in any spelling that signs in to it.
func (s *Store) Named(ctx context.Context, name string) (*musterv1.Account, error) {
	clean, err := cleanName(name)
	if err != nil {
		return nil, err
	}
	h, err := s.resolve(ctx, nameKey(clean))
	if err != nil {
		return nil, err
	}
	if h == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no account has registered the name %q; a guest is found by its id", clean)
	}
	return s.Get(ctx, h.AccountID)
}

// Ban refuses an account's sign-ins until then, or for ever if until is zero. It
// replaces an earlier ban. Sessions are for the caller to end, afterwards.
func (s *Store) Ban(ctx context.Context, id, reason string, until time.Time) error {
	if err := CheckNotice("a ban's reason", reason); err != nil {
		return err
	}
	if until.IsZero() {
		return s.setBan(ctx, id, reason, forever)
	}
	return s.setBan(ctx, id, reason, until.UnixMilli())
}

// Unban lifts an account's ban, if it has one.
func (s *Store) Unban(ctx context.Context, id string) error { return s.setBan(ctx, id, "", 0) }

func (s *Store) setBan(ctx context.Context, id, reason string, untilMs int64) error {
	return s.change(ctx, id, func(tx *gorm.DB, _ int) error {
		return living(tx, id).Updates(map[string]any{"banned_until_ms": untilMs, "ban_reason": reason}).Error
	})
}

// Delete ends an account and frees its credentials. From its first write nothing
// signs in to the account. It returns the zones in which players are left to erase;
// Deleting lists the account until Purge says that they are gone.
//
// It is safe to repeat, and does nothing for an account that does not exist.
func (s *Store) Delete(ctx context.Context, id string) (zones []string, err error) {
	err = s.shards.Do(ctx, id, func(db *gorm.DB, _ int) (err error) {
		if err := living(db, id).Updates(map[string]any{"deleted_ms": s.now().UnixMilli(), "name": "", "ban_reason": ""}).Error; err != nil {
			return err
		}
		zones, err = zonesOf(db, id)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Every shard is asked, since the account does not list a claim that was cut short.
	var errs []error
	for i := range s.shards.All() {
		errs = append(errs, s.shards.DoOn(ctx, i, func(db *gorm.DB) error {
			var keys []string
			if err := db.Model(&credentialRow{}).Where("account_id = ?", id).Pluck("credential", &keys).Error; err != nil || len(keys) == 0 {
				return err
			}
			if err := db.Where("subject IN ?", keys).Delete(&guessRow{}).Error; err != nil {
				return err
			}
			return db.Where("credential IN ? AND account_id = ?", keys, id).Delete(&credentialRow{}).Error
		}))
	}
	return zones, errors.Join(errs...)
}

// Deleting returns up to limit accounts from each shard that are between Delete and
// Purge, oldest first. With an error come those of the shards that answered.
func (s *Store) Deleting(ctx context.Context, limit int) (ids []string, err error) {
	for i := range s.shards.All() {
		var some []string
		err = errors.Join(err, s.shards.DoOn(ctx, i, func(db *gorm.DB) error {
			return db.Model(&accountRow{}).Where("deleted_ms > 0").Order("deleted_ms").Limit(limit).Pluck("account_id", &some).Error
		}))
		ids = append(ids, some...)
	}
	return ids, err
}

// Purge removes the last rows of an account for which Delete has succeeded. It does
// nothing to any other.
func (s *Store) Purge(ctx context.Context, id string) error {
	return s.shards.Do(ctx, id, func(db *gorm.DB, _ int) error {
		return db.Transaction(func(tx *gorm.DB) error {
			gone := tx.Where("account_id = ? AND deleted_ms > 0", id).Delete(&accountRow{})
			if gone.Error != nil || gone.RowsAffected == 0 {
				return gone.Error
			}
			for _, table := range []any{&methodRow{}, &characterRow{}, &revocationRow{}} {
				if err := tx.Where("account_id = ?", id).Delete(table).Error; err != nil {
					return err
				}
			}
			return nil
		})
	})
}
