//go:build real

package rank

import (
	"testing"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	"github.com/muster/muster/internal/testenv"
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
		check(t, f.redis.Save(t.Context()).Err())
		f.submit("sum", "b", 2)
		server.Restart()
		f.want("sum", 0, "1:b=2 2:a=1")

		server.Stop()
		f.submit("sum", "c", 3)
		server.Start()
		f.want("sum", 0, "1:c=3 2:b=2 3:a=1")
	})
}
