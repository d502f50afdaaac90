package actorsys

import nodev1 "github.com/muster/muster/proto/node/v1"

// Transport carries batches between nodes. It may lose some, when a connection is
// cut. Listen gives the real one and Network.Listen one for tests.
type Transport interface {
	// Addr is what other nodes dial.
	Addr() string
	// Close may be called more than once.
	Close()

	// serve starts handing over batches; earlier ones are dropped.
	serve(receive func(*nodev1.Batch))
	dial(addr string, pull func() *nodev1.Batch) line
}

// line leads to one address.
type line interface {
	// kick calls pull later, when its batch can be written, and sends that unless it
	// is nil. It does not block.
	kick()
	hangUp()
}
