package shard

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"sync/atomic"
)

var errMapChanged = errors.New("its bucket map has changed since this node started; restart the node with the present mysql.shards")

// guard keeps a node that slept through a migration from writing by the old map. A
// migration changes the map and then sees that no other connection is left, and
// each new connection checks the map.
type guard struct{ stored atomic.Pointer[[]byte] }

func (g *guard) expect(stored []byte) { g.stored.Store(&stored) }

type guardedConnector struct {
	driver.Connector
	guard *guard
}

func (c guardedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if want := c.guard.stored.Load(); err == nil && want != nil {
		if err = checkMap(ctx, conn.(driver.QueryerContext), *want); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, err
}

func checkMap(ctx context.Context, conn driver.QueryerContext, want []byte) error {
	rows, err := conn.QueryContext(ctx, "SELECT bucket_map FROM muster_shard", nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make([]driver.Value, 1)
	if err := rows.Next(row); err != nil {
		return err
	}
	if stored, _ := row[0].([]byte); !bytes.Equal(stored, want) {
		return errMapChanged
	}
	return nil
}
