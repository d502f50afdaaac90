package lobby

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/shard"
)

// wantNoRows waits until no real shard holds a player's actor, direct chats, orders or operations.
func wantNoRows(t *testing.T, c *rig.Cluster, player string) {
	if c.Shards == nil {
		return // `muster dev` keeps its files to itself
	}
	shards := must(shard.OpenMySQL(t.Context(), shard.Settings{Shards: c.Shards}, slog.Default()))(t)
	defer shards.Close()
	account, _, _ := strings.Cut(player, "@")
	eventually(t, func() error {
		for table, column := range map[string]string{"muster_actors": "id", "muster_operations": "id", "muster_ledger": "player_id"} {
			for _, db := range shards.All() {
				var rows int64
				check(t, db.Table(table).Where(column+" LIKE ?", "%"+account+"%").Count(&rows).Error)
				if rows > 0 {
					return fmt.Errorf("%s has %d rows of %s", table, rows, player)
				}
			}
		}
		return nil
	})
}
