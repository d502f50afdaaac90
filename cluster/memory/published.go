package memory

import (
	"bytes"
	"context"

	"github.com/muster/muster/cluster"
)

func (s *session) Publish(ctx context.Context, name string, data []byte) error {
	return s.do(ctx, func() error {
		s.r.published[name] = bytes.Clone(data)
		s.r.broadcast(cluster.Event{Kind: cluster.DocumentChanged})
		return nil
	})
}

func (s *session) Published(ctx context.Context, name string) (data []byte, err error) {
	err = s.do(ctx, func() error {
		data = s.r.published[name]
		return nil
	})
	return data, err
}
