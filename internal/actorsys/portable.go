package actorsys

import (
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Portable is a Local with which a pinned actor can move, to a node that the mover names.
// Its methods run on the actor's goroutine.
type Portable interface {
	Local
	// Pack puts it into the actor's state. Unless that fails, Stay, Leave or Close follows.
	Pack() error
	// Stay undoes Pack.
	Stay()
	// Leave says that the node has the actor. Close follows.
	Leave(to cluster.Entry)
	// Arrive comes before the first turn of one that was unpacked.
	Arrive(c *actor.Context)
}

// Unpacker makes the Local of an actor that is moving here, or nil if it had none. It
// runs while the actor is still its old node's: an error leaves it there, and if the move
// fails later, the Local is closed.
type Unpacker func(id string, state proto.Message) (Portable, error)

// Carry lets the actors of a hosted kind move although it is pinned.
func (s *System) Carry(kind string, unpack Unpacker) { s.hosted[kind].unpack = unpack }

// mayMoveTo takes an empty id for any node.
func (c *cell) mayMoveTo(node string) bool {
	_, portable := c.local.(Portable)
	return !c.kind.Pinned || node != "" && c.kind.unpack != nil && (c.local == nil || portable)
}

// unpack is for an adopted cell that has not been launched.
func (c *cell) unpack(state proto.Message) error {
	if c.kind.unpack == nil {
		return nil
	}
	local, err := c.kind.unpack(c.id, state)
	if local != nil {
		c.local = local
		c.order(func() { local.Arrive((*actor.Context)(&c.context)) })
	}
	return err
}

// ErrOrphaned is the actor.ErrNotFound of an actor that plays on without the lease and whose
// node has died. It may yet be created again, until its entry is swept. It has a reason,
// since only that and the code reach an asker.
var ErrOrphaned error = &musterv1.Error{Code: notFound, Reason: "orphaned", Message: "its node has died"}
