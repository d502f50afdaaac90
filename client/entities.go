package client

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Entity is a client's copy of one of a battle's entities.
type Entity[T proto.Message] struct {
	ID uint32
	// Owner is a player's id, or empty for the server.
	Owner string
	// State is shared between callers: do not write to it. Later deltas leave it as it is.
	State T
}

// Entities returns the entities of class T that are in view, by id, as of the last Next.
func Entities[T proto.Message](b *Battle) []Entity[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	var found []Entity[T]
	for _, e := range b.entities {
		if state, ok := e.State.(T); ok {
			found = append(found, Entity[T]{e.ID, e.Owner, state})
		}
	}
	slices.SortFunc(found, func(a, b Entity[T]) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

func (b *Battle) applyLocked(delta *musterv1.Delta) {
	for _, e := range delta.GetEntities() {
		// A class that this program lacks has no state, and so matches no T.
		state, _ := link.Unpack(e.GetState())
		b.entities[e.GetId()] = Entity[proto.Message]{e.GetId(), e.GetOwner(), state}
	}
	for _, id := range delta.GetRemoved() {
		delete(b.entities, id)
	}
	b.tick = delta.GetTick()
}
