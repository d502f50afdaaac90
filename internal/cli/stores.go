package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
)

const embeddedShards = 2

// embedStores gives the process stores of its own, with the databases in dir.
func (p *process) embedStores(ctx context.Context, dir string) (closeAll func(), err error) {
	p.env.Registry = memory.New(cmp.Or(p.settings.ZooKeeper.SessionTimeout, 10*time.Second))
	redis, err := directory.Embed()
	if err != nil {
		return nil, err
	}
	if p.env.Directory, err = directory.Dial(redis.Settings(), p.settings.Cluster.Name); err != nil {
		redis.Close()
		return nil, err
	}
	closeRedis := func() {
		_ = p.env.Directory.Close()
		redis.Close()
	}
	if p.env.Shards, err = shard.OpenSQLite(ctx, dir, embeddedShards, p.env.Log); err != nil {
		closeRedis()
		return nil, err
	}
	return func() {
		_ = p.env.Shards.Close()
		closeRedis()
	}, nil
}
