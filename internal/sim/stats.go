package sim

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/replica"
)

// Stats counts from the start of a battle. Its maps hold only the mode's own types.
type Stats struct {
	Overruns uint64
	// Sent counts events, once for each receiver. Received counts calls.
	Sent, Received map[protoreflect.FullName]*replica.Traffic
}

func count(byType map[protoreflect.FullName]*replica.Traffic, name protoreflect.FullName, size int) {
	t := byType[name]
	if t == nil {
		t = new(replica.Traffic)
		byType[name] = t
	}
	t.Add(size)
}

// Stats is to be read only, and at once.
func (b *Battle) Stats() Stats { return b.stats }

// ClassTraffic counts the records of a class that have been sent.
func (b *Battle) ClassTraffic(class *replica.Class) replica.Traffic { return b.world.Sent(class) }

// Overran is for the host to say that a tick ended after the next was due.
func (b *Battle) Overran() { b.stats.Overruns++ }

// Connection describes a player's link. It is zero if the player has none.
func (b *Battle) Connection(id string) link.Stats {
	if b.player(id).presence != present || b.links == nil {
		return link.Stats{}
	}
	return b.links(id)
}
