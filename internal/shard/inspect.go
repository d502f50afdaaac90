package shard

import (
	"context"
	"fmt"
	"log/slog"
)

// Inspect reports what would keep a node from opening the shards: a server that cannot be
// reached, or a list that disagrees with the stored map. It migrates nothing, so a newer
// binary may look at an older cluster.
func Inspect(ctx context.Context, settings Settings, log *slog.Logger) error {
	l, s := settings.list(ctx, log, looking), &Set{log: log}
	defer func() { _ = s.Close() }()
	rows, identities := make([]shardRow, l.count), make([]string, l.count)
	for i := range l.count {
		d, err := l.connect(i)
		if err != nil {
			return err
		}
		s.shards = append(s.shards, d)
		// One that no node has used yet has no identity, and perhaps no table.
		if err := d.db.WithContext(ctx).Limit(1).Find(&rows[i]).Error; err != nil && mysqlCode(err) != codeNoTable {
			return fmt.Errorf("cannot read %s: %w; check that entry of mysql.shards, and its user's privileges", d.name, err)
		}
		identities[i] = rows[i].Identity
	}
	for i, row := range rows {
		if err := s.adopt(i, row.BucketMap, identities); err != nil {
			return err
		}
	}
	return nil
}

const codeNoTable = 1146
