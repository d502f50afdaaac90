package accounts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/netip"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// allowance lets a burst of wrong guesses through, and then one in each interval.
// Its whole state is the time by which the guesses so far are paid off. A refused
// guess costs nothing, so a wait does not grow.
type allowance struct {
	burst    int64
	interval time.Duration
}

const (
	pairBurst, pairInterval       = 5, time.Minute
	nameBurst, nameInterval       = 30, 30 * time.Second
	addressBurst, addressInterval = 100, 3 * time.Second
)

var (
	// At one name from one address.
	perPair = allowance{pairBurst, pairInterval}
	// At one name from all addresses that are not trusted with it. One address
	// alone cannot use this up.
	perName = allowance{nameBurst, nameInterval}
	// At all names from one address, but for those that it is trusted with.
	perAddress = allowance{addressBurst, addressInterval}
)

const (
	// trustFor is how long an address that gave a name's password is spared what others guess.
	trustFor = 90 * 24 * time.Hour
	// sweepBatch bounds the rows that one statement of Sweep removes.
	sweepBatch = 500
)

// wait returns the milliseconds until the next guess is allowed.
func (a allowance) wait(paid, now int64) int64 {
	return max(paid-now-(a.burst-1)*a.interval.Milliseconds(), 0)
}

// charge adds guesses, or takes them back.
func (a allowance) charge(paid, now, guesses int64) int64 {
	return max(paid, now) + guesses*a.interval.Milliseconds()
}

// guessRow lies on the shard of its subject: a name's credential, or an address.
type guessRow struct {
	Subject   string `gorm:"primaryKey"`
	Source    string `gorm:"primaryKey"`
	Bucket    int
	PaidMs    int64
	TrustedMs int64
	ExpiresMs int64
}

func (guessRow) TableName() string { return "muster_guesses" }

// anySource marks the row that sums up a subject.
const anySource = "*"

// source names a client's network: its IPv4 address, or its IPv6 /64.
func (c Caller) source() string {
	network := c.Addr
	if addr, err := netip.ParseAddrPort(c.Addr); err == nil {
		ip := addr.Addr().Unmap()
		prefix, _ := ip.Prefix(min(ip.BitLen(), 64)) // the length is in range
		network = prefix.String()
	}
	sum := sha256.Sum256([]byte(network))
	return hex.EncodeToString(sum[:16])
}

// throttle runs check if a guess at the name with this key is allowed. The name is
// charged first, so that guesses in flight on any nodes count, and the address
// after, so that many players behind one may sign in at once.
func (s *Store) throttle(ctx context.Context, by Caller, key string, check func() (right bool, err error)) error {
	source := by.source()
	address := "address:" + source
	var fromAddress guessRow
	err := s.shards.Do(ctx, address, func(db *gorm.DB, _ int) error {
		return db.Where("subject = ? AND source = ?", address, anySource).Find(&fromAddress).Error
	})
	if err != nil {
		return err
	}
	var trusted bool
	charge := func(name, pair *guessRow, now, guesses int64) {
		pair.PaidMs = perPair.charge(pair.PaidMs, now, guesses)
		if !trusted {
			name.PaidMs = perName.charge(name.PaidMs, now, guesses)
		}
	}
	err = s.tally(ctx, key, source, func(name, pair *guessRow, now int64) error {
		wait := perPair.wait(pair.PaidMs, now)
		if trusted = pair.TrustedMs > now; !trusted {
			wait = max(wait, perName.wait(name.PaidMs, now), perAddress.wait(fromAddress.PaidMs, now))
		}
		if wait > 0 {
			refusal := musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many wrong passwords; try again in %d s", (wait+999)/1000)
			refusal.RetryAfterMs = uint64(wait)
			return refusal
		}
		charge(name, pair, now, 1)
		return nil
	})
	if err != nil {
		return err
	}
	right, err := check()
	ctx = context.WithoutCancel(ctx) // hanging up neither dodges a charge nor loses a refund
	if err == nil && !right {
		return errors.Join(
			musterv1.Errorf(musterv1.Code_CODE_WRONG_PASSWORD, "the name or the password is wrong; check both, or register first"),
			s.tally(ctx, address, anySource, func(all, _ *guessRow, now int64) error {
				all.PaidMs = perAddress.charge(all.PaidMs, now, 1)
				return nil
			}))
	}
	s.logged(s.tally(ctx, key, source, func(name, pair *guessRow, now int64) error {
		if charge(name, pair, now, -1); err == nil {
			pair.TrustedMs = now + trustFor.Milliseconds()
		}
		return nil
	}))
	return err
}

// trust records that the caller has set the password of the name with this key.
func (s *Store) trust(ctx context.Context, by Caller, key string) {
	s.logged(s.tally(ctx, key, by.source(), func(_, pair *guessRow, now int64) error {
		pair.PaidMs, pair.TrustedMs = now, now+trustFor.Milliseconds()
		return nil
	}))
}

// logged takes a failure that is no reason to refuse a right password.
func (s *Store) logged(err error) {
	if err != nil {
		s.shards.Log().Debug("the count of guesses was not corrected", "error", err)
	}
}

// tally changes a subject's rows for all sources and for one, under the first one's lock.
func (s *Store) tally(ctx context.Context, subject, source string, change func(all, one *guessRow, now int64) error) error {
	key := []clause.Column{{Name: "subject"}, {Name: "source"}}
	return s.shards.Do(ctx, subject, func(db *gorm.DB, bucket int) error {
		return db.Transaction(func(tx *gorm.DB) error {
			all, one := guessRow{Subject: subject, Source: anySource, Bucket: bucket}, guessRow{Subject: subject, Source: source, Bucket: bucket}
			if err := tx.Clauses(clause.OnConflict{Columns: key, DoUpdates: clause.AssignmentColumns([]string{"bucket"})}).Create(&all).Error; err != nil {
				return err
			}
			rows := []*guessRow{&all}
			if source != anySource {
				rows = append(rows, &one)
			}
			for _, r := range rows {
				if err := tx.Find(r).Error; err != nil {
					return err
				}
			}
			if err := change(&all, &one, s.now().UnixMilli()); err != nil {
				return err
			}
			for _, r := range rows {
				r.ExpiresMs = max(r.PaidMs, r.TrustedMs)
			}
			return tx.Clauses(clause.OnConflict{Columns: key, UpdateAll: true}).Create(rows).Error
		})
	})
}

// Sweep removes the counts of guesses that no longer matter. Any nodes may run it at once.
func (s *Store) Sweep(ctx context.Context) error {
	var errs []error
	for i := range s.shards.All() {
		for more := true; more; {
			more = false
			errs = append(errs, s.shards.DoOn(ctx, i, func(db *gorm.DB) error {
				now := s.now().UnixMilli()
				var old []guessRow
				if err := db.Where("expires_ms < ?", now).Limit(sweepBatch).Find(&old).Error; err != nil || len(old) == 0 {
					return err
				}
				err := db.Where("expires_ms < ?", now).Delete(&old).Error
				more = err == nil && len(old) == sweepBatch
				return err
			}))
		}
	}
	return errors.Join(errs...)
}
