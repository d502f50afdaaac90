package shard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
)

var (
	// ErrShardList is returned on opening a list of shards that disagrees with the
	// stored map. Going on would look for players where they are not.
	ErrShardList = errors.New("wrong list of shards")
	// ErrMoving is returned on opening databases to which shards are being added.
	ErrMoving = errors.New("rows are being moved to new shards; wait for `muster migrate`, or run it again if it was cut short")
)

const mapFormat = 1

// bucketMap is stored as JSON, the same in every database of a set.
type bucketMap struct {
	Format  int      `json:"format"`
	Shards  []string `json:"shards"`  // identities, in the order of the list
	Buckets []int    `json:"buckets"` // each bucket's index in Shards
	// Move is set while the rows are on their way to where Buckets says.
	Move *move `json:"move,omitempty"`
}

// parseMap reads the map that the database of this name holds.
func parseMap(name string, encoded []byte) (m bucketMap, err error) {
	err = json.Unmarshal(encoded, &m)
	if m.Format > mapFormat {
		return m, fmt.Errorf("%w: the bucket map in %s has format %d; run the newer binary", ErrTooNew, name, m.Format)
	}
	fits := func(buckets []int) bool {
		return len(buckets) == Buckets && slices.Min(buckets) >= 0 && slices.Max(buckets) < len(m.Shards)
	}
	if err != nil || !fits(m.Buckets) || m.Move != nil && !fits(m.Move.From) {
		return m, fmt.Errorf("the bucket map in %s is damaged; restore that database from a backup", name)
	}
	return m, nil
}

// shardRow is the one row in which a database says what it is. The identity is
// random, so it survives a move to another address and is lost with the data.
type shardRow struct {
	Slot      int `gorm:"primaryKey;autoIncrement:false"` // always 1
	Identity  string
	BucketMap []byte // NULL until the database joins a set
}

func (shardRow) TableName() string { return "muster_shard" }

// identify returns each database's row and identity.
func (s *Set) identify(ctx context.Context) (rows []shardRow, identities []string, err error) {
	rows, identities = make([]shardRow, len(s.shards)), make([]string, len(s.shards))
	for i, d := range s.shards {
		if err := d.run(ctx, rows[i].load); err != nil {
			return nil, nil, fmt.Errorf("cannot read the identity of %s: %w", d.name, err)
		}
		if twin := slices.Index(identities, rows[i].Identity); twin >= 0 {
			return nil, nil, fmt.Errorf("%w: %s and %s are one database, or copies of one; give each shard a database of its own", ErrShardList, s.shards[twin].name, d.name)
		}
		identities[i] = rows[i].Identity
	}
	return rows, identities, nil
}

// loadMap checks the list against the stored map, after storing one if the
// databases are new. A refused list stores no map.
func (s *Set) loadMap(ctx context.Context) error {
	rows, identities, err := s.identify(ctx)
	if err != nil {
		return err
	}
	for i, row := range rows {
		if err := s.adopt(i, row.BucketMap, identities); err != nil {
			return err
		}
	}
	if s.buckets == nil {
		for bucket := range Buckets {
			s.buckets = append(s.buckets, bucket%len(s.shards))
		}
	}
	encoded, err := json.Marshal(bucketMap{Format: mapFormat, Shards: identities, Buckets: s.buckets})
	if err != nil {
		return err
	}
	// All nodes write in the order of the identities. Of two that start together
	// with different lists, one wins the first database they share, and the other stops there.
	for _, identity := range slices.Sorted(slices.Values(identities)) {
		i := slices.Index(identities, identity)
		if rows[i].BucketMap != nil {
			continue
		}
		if err := s.shards[i].run(ctx, func(db *gorm.DB) error { return rows[i].offer(db, encoded) }); err != nil {
			return fmt.Errorf("cannot store the bucket map in %s: %w", s.shards[i].name, err)
		}
		if err := s.adopt(i, rows[i].BucketMap, identities); err != nil {
			return err
		}
	}
	for i, d := range s.shards {
		d.guard.expect(rows[i].BucketMap)
	}
	return nil
}

// load reads the row, and makes it on the first start.
func (r *shardRow) load(db *gorm.DB) error {
	if err := db.Take(r).Error; !errors.Is(err, gorm.ErrRecordNotFound) {
		return err
	}
	if err := db.Create(&shardRow{Slot: 1, Identity: rand.Text()}).Error; err != nil && !errors.Is(err, gorm.ErrDuplicatedKey) {
		return err
	}
	return db.Take(r).Error
}

// offer stores a map unless there is one, and reads back whichever won.
func (r *shardRow) offer(db *gorm.DB, encoded []byte) error {
	if err := db.Model(&shardRow{}).Where("bucket_map IS NULL").Update("bucket_map", encoded).Error; err != nil {
		return err
	}
	return db.Take(r).Error
}

// adopt takes the map that shard i holds, if it has one, once it fits the list.
func (s *Set) adopt(i int, encoded []byte, identities []string) error {
	if encoded == nil {
		return nil
	}
	name := s.shards[i].name
	m, err := parseMap(name, encoded)
	if err != nil {
		return err
	}
	if m.Move != nil {
		return ErrMoving
	}
	if fault := s.compare(m.Shards, identities, name); fault != "" {
		return fmt.Errorf("%w: %s", ErrShardList, fault)
	}
	if s.buckets != nil && !slices.Equal(s.buckets, m.Buckets) {
		return fmt.Errorf("%w: the bucket map in %s differs from the others'; restore all shards from the same backup", ErrShardList, name)
	}
	s.buckets = m.Buckets
	return nil
}

// compare says how the listed identities differ from those stored in source.
func (s *Set) compare(stored, listed []string, source string) string {
	if slices.Equal(stored, listed) {
		return ""
	}
	var strangers []string
	for i, identity := range listed {
		if !slices.Contains(stored, identity) {
			strangers = append(strangers, s.shards[i].name)
		}
	}
	switch known := len(listed) - len(strangers); {
	case len(strangers) > 0 && known == len(stored):
		return fmt.Sprintf("%d are listed, but the data is spread over %d; stop the nodes and run `muster migrate` to spread it further, or remove %s",
			len(listed), len(stored), strings.Join(strangers, " and "))
	case len(strangers) > 0:
		return fmt.Sprintf("%s is empty or belongs to another set than %s; list the databases that were first used together, and restore a lost one from its backup",
			strangers[0], source)
	case known < len(stored):
		return fmt.Sprintf("only %d of the %d that hold the data are listed; list them all, in their first order", known, len(stored))
	}
	var order []string
	for _, identity := range stored {
		order = append(order, s.shards[slices.Index(listed, identity)].name)
	}
	return "the order has changed; put first " + strings.Join(order, ", then ")
}
