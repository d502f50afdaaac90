//go:build real

package rank

import (
	"fmt"
	"testing"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func init() {
	realRedis = func(t *testing.T) directory.Settings {
		return directory.Settings{URL: "redis://" + testenv.Redis(t).Addr}
	}
}

func TestARedisThatGoesBackToASnapshotIsNotBelieved(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		server := testenv.Redis(t)
		f := newFixture(t, shards, directory.Settings{URL: "redis://" + server.Addr})
		f.submit("sum", "a", 1)
		f.want("sum", 0, "1:a=1")
		check(t, directory.Client(f.redis).Save(t.Context()).Err())
		f.submit("sum", "b", 2)
		server.Restart()
		f.want("sum", 0, "1:b=2 2:a=1")

		server.Stop()
		f.submit("sum", "c", 3)
		server.Start()
		f.want("sum", 0, "1:c=3 2:b=2 3:a=1")
	})
}

func TestABuildReadsEachRowOnce(t *testing.T) {
	const players = 40 * perPut
	dsn := fmt.Sprintf("root@tcp(%s)/once", testenv.MariaDB(t).Addr) // a server of its own, for the counter
	shards, err := shard.OpenMySQL(t.Context(), shard.Settings{Shards: []string{dsn}}, nil)
	check(t, err)
	defer shards.Close()
	db, rows := shards.All()[0], make([]row, players)
	for i := range rows {
		rows[i] = row{PlayerID: fmt.Sprint(i), Board: "best", Season: 1, Zone: "eu", Version: 1}
	}
	check(t, db.CreateInBatches(rows, perPut).Error)
	size := newFixture(t, shards, realRedis(t)).read("", &musterv1.GetRanking{Board: "best"}).GetSize()
	var looks struct{ Value int }
	check(t, db.Raw("SHOW GLOBAL STATUS LIKE 'Handler_icp_attempts'").Scan(&looks).Error)
	if size != players || looks.Value > 2*players {
		t.Fatalf("MariaDB looked at %d entries of its index for %d rows", looks.Value, size)
	}
}
