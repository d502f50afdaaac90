// Package replica keeps copies of a battle's entities in step over a channel that
// loses, repeats and reorders, helped by one that does not. docs/replication.md
// has the format.
//
// On the server a [World] is changed freely and then committed. Commit encodes and
// compares each entity that was marked, once for all viewers, and stamps the parts
// that differ; other entities are never looked at. What came and went between two
// commits is never seen. A [View] knows which stamp of each entity its viewer has
// acknowledged, and sends every part with a later one until that is acknowledged
// too. Viewers at the same stamp share the encoded record.
//
// On the client a [Mirror] applies deltas. It needs no schema: it rebuilds each
// entity's protobuf encoding.
//
// Nothing here does I/O or is safe for concurrent use. Deltas are never changed
// once returned, so they may be read from any goroutine.
package replica

// Limits of an entity.
const (
	// MaxEntityBytes limits its encoded state.
	MaxEntityBytes = 16 << 10
	// MaxDepth limits how deep its messages nest. A map's entry counts as one.
	MaxDepth = 32
)

// MaxDatagram limits an encoded Delta on the unreliable channel, and a Report.
const MaxDatagram = 1100

// A record begins with the varint id<<3 | kind, to which hasInput may be added.
const (
	recordRemoved = 0
	recordPatch   = 1
	recordWhole   = 2
	hasInput      = 4
)

// A patch is made of protobuf's own records, which set a field, and of these, which
// take the place of a wire type and are followed by a key.
const (
	opEnter  = 3 // then a patch for the message under that key
	opDelete = 4
	opSet    = 6 // then the protobuf record of a list's element
)
