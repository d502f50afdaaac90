package accounts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxAllowed bounds an allow-list.
	MaxAllowed = 1000

	maxZone = 32
	// maintenanceLag is the age at which a Login reads the zones under maintenance again.
	maintenanceLag = 500 * time.Millisecond
	// maintenanceKey keeps all zones' rows in one bucket, so that one query reads them.
	maintenanceKey = "maintenance"
	// readPatience is how long sign-ins wait for that query before they go by its last answer.
	readPatience = 2 * time.Second
)

// Maintenance closes a zone to all accounts but some.
type Maintenance struct {
	Message string
	Allow   []string // accounts' ids
}

// Refusal is what a player who is kept or put out is told.
func (m *Maintenance) Refusal() *musterv1.Error {
	if m.Message == "" {
		return musterv1.Errorf(musterv1.Code_CODE_MAINTENANCE, "the zone is closed for maintenance; try again later")
	}
	return musterv1.Errorf(musterv1.Code_CODE_MAINTENANCE, "%s", m.Message)
}

type maintenanceRow struct {
	Zone    string `gorm:"primaryKey"`
	Bucket  int
	Message string
	Allowed string // separated by spaces
}

func (maintenanceRow) TableName() string { return "muster_maintenance" }

// SetMaintenance closes a zone, which need not be running, or opens it if m is nil.
// It returns half a second later, when every Login goes by it.
func (s *Store) SetMaintenance(ctx context.Context, zone string, m *Maintenance) error {
	if err := errors.Join(shard.CheckID("a zone's name", zone, maxZone), m.Check()); err != nil {
		return err
	}
	err := s.shards.Do(ctx, maintenanceKey, func(db *gorm.DB, bucket int) error {
		if m == nil {
			return db.Where("zone = ?", zone).Delete(&maintenanceRow{}).Error
		}
		return db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&maintenanceRow{zone, bucket, m.Message, strings.Join(m.Allow, " ")}).Error
	})
	if err == nil {
		time.Sleep(maintenanceLag)
	}
	return err
}

// Check returns CODE_INVALID for what SetMaintenance would refuse.
func (m *Maintenance) Check() error {
	if m == nil {
		return nil
	}
	if len(m.Allow) > MaxAllowed {
		return invalid("an allow-list may have at most %d accounts, not %d", MaxAllowed, len(m.Allow))
	}
	if i := slices.IndexFunc(m.Allow, func(id string) bool { return !IsID(id) }); i >= 0 {
		return invalid("%.64q on the allow-list is not an account's id, which is the part of a player's id before the @", m.Allow[i])
	}
	return CheckNotice("a maintenance message", m.Message)
}

// Maintenance returns the zones that are closed, by name.
func (s *Store) Maintenance(ctx context.Context) (map[string]*Maintenance, error) {
	var rows []maintenanceRow
	if err := s.shards.Do(ctx, maintenanceKey, func(db *gorm.DB, _ int) error { return db.Find(&rows).Error }); err != nil {
		return nil, err
	}
	closed := map[string]*Maintenance{}
	for _, r := range rows {
		closed[r.Zone] = &Maintenance{r.Message, strings.Fields(r.Allowed)}
	}
	return closed, nil
}

// Closures is Store.Maintenance for every sign-in, at two queries a second.
type Closures struct {
	store *Store

	mu     sync.Mutex // guards the rest, and is held while reading
	closed map[string]*Maintenance
	err    error // of the last read, until one has succeeded
	stale  time.Time
}

// Closures returns a reader that has read nothing yet.
func (s *Store) Closures() *Closures { return &Closures{store: s} }

// Get returns what the caller must not change. While the shard that keeps it is down, and
// nobody can change it either, it is the last answer, so that the other shards' players get in.
func (c *Closures) Get() (map[string]*Maintenance, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began := c.store.now(); !began.Before(c.stale) {
		ctx, cancel := context.WithTimeout(context.Background(), readPatience)
		defer cancel()
		if closed, err := c.store.Maintenance(ctx); err == nil {
			c.closed, c.err, c.stale = closed, nil, began.Add(maintenanceLag)
		} else if c.stale = c.store.now().Add(maintenanceLag); c.closed == nil {
			c.err = err
		}
	}
	return c.closed, c.err
}
