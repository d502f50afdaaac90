package tasks

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// perScan is how many ids one look for a zone's players reads from each shard. A page of mail fits.
const perScan = maxPace

// needPlayers fails unless all of them exist. It asks only their own shards.
func (s store) needPlayers(ctx context.Context, players []string) error {
	byShard := map[*gorm.DB][]string{}
	for _, id := range players {
		db, _ := s.shards.For(id)
		byShard[db] = append(byShard[db], id)
	}
	for _, ids := range byShard {
		var found []string
		err := s.shards.Do(ctx, ids[0], func(db *gorm.DB, _ int) error {
			return db.Table("muster_actors").Where("kind = ? AND id IN ?", kinds.Player.Spec.Name, ids).Pluck("id", &found).Error
		})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(ids, func(id string) bool { return !slices.Contains(found, id) }); i >= 0 {
			return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no player %s", ids[i])
		}
	}
	return nil
}

// inZone returns up to limit of a zone's players after cursor, in order of id, and the
// cursor after them, which is empty at the end. A cursor holds however the shards change.
func (s store) inZone(ctx context.Context, zone, cursor string, limit int) (players []string, next string, err error) {
	scans := make([][]string, len(s.shards.All()))
	for i := range scans {
		err := s.shards.DoOn(ctx, i, func(db *gorm.DB) error {
			table := "muster_actors"
			if db.Name() == "mysql" { // or MariaDB may walk each page from the kind's first row
				table += " FORCE INDEX (PRIMARY)"
			}
			return db.Table(table).Where("kind = ? AND id > ?", kinds.Player.Spec.Name, cursor).Order("id").Limit(perScan).Pluck("id", &scans[i]).Error
		})
		if err != nil {
			return nil, "", err
		}
		if ids := scans[i]; len(ids) == perScan && (next == "" || ids[perScan-1] < next) {
			next = ids[perScan-1] // beyond it, this shard has ids that were not read
		}
	}
	players = slices.DeleteFunc(slices.Concat(scans...), func(id string) bool {
		return !strings.HasSuffix(id, "@"+zone) || next != "" && id > next
	})
	if slices.Sort(players); len(players) > limit {
		players, next = players[:limit], players[limit-1]
	}
	return players, next, nil
}
