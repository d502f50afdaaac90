package zookeeper

import (
	"context"
	"errors"

	"github.com/go-zookeeper/zk"

	"github.com/muster/muster/cluster"
)

func (s *session) Publish(ctx context.Context, name string, data []byte) error {
	node := s.published + "/" + name
	if err := s.create(ctx, node, data, zk.FlagPersistent); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return s.set(ctx, node, data, anyVersion)
}

func (s *session) Published(ctx context.Context, name string) ([]byte, error) {
	node := s.published + "/" + name
	data, err := call(ctx, s.connection, func() (data []byte, err error) {
		// This watch, unlike a read's, is also set on a node that does not exist yet.
		if s.client.Notify != nil && !s.setWatched(node, true) {
			if _, _, _, err := s.zk.ExistsW(node); err != nil {
				s.setWatched(node, false)
				return nil, err
			}
		}
		data, _, err = s.zk.Get(node)
		return data, err
	})
	if errors.Is(err, cluster.ErrNoEntry) {
		return nil, nil
	}
	return data, err
}
