package cluster

import (
	"context"
	"fmt"
	"regexp"
)

// MaxPublished bounds a published document, in bytes.
const MaxPublished = 128 << 10

var validDocument = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

func checkDocument(name string, data []byte) error {
	if !validDocument.MatchString(name) || len(data) > MaxPublished {
		return fmt.Errorf("a document has a name of 1 to 100 letters, digits, '-' or '_', and at most %d bytes", MaxPublished)
	}
	return nil
}

// Publish stores a document for the whole cluster, in place of any of that name. It
// outlives the node. An empty one is as good as none. A call that fails may have stored it.
func (m *Member) Publish(ctx context.Context, name string, data []byte) error {
	if err := checkDocument(name, data); err != nil {
		return err
	}
	return m.use(ctx, func(ctx context.Context, s Session) error { return s.Publish(ctx, name, data) })
}

// Published returns a document as of some moment during the call, or nothing. Its next
// change closes Changed, unless the node is cut off then. Do not change the data.
func (m *Member) Published(ctx context.Context, name string) (data []byte, err error) {
	if err := checkDocument(name, nil); err != nil {
		return nil, err
	}
	err = m.use(ctx, func(ctx context.Context, s Session) error {
		if err := s.Sync(ctx); err != nil {
			return err
		}
		data, err = s.Published(ctx, name)
		return err
	})
	return data, err
}
