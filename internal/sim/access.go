package sim

import (
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// ID is the battle's id.
func (b *Battle) ID() string { return b.id }

// Mode is the battle's mode, to be read only.
func (b *Battle) Mode() *Mode { return b.mode }

// Log names the battle in every record.
func (b *Battle) Log() *slog.Logger { return b.log.With("battle", b.id, "mode", b.mode.Name) }

// State is the mode's private state.
func (b *Battle) State() proto.Message { return b.state }

// Rand is the battle's random source.
func (b *Battle) Rand() *rand.Rand { return b.rand }

// Roster lists the players, to be read only.
func (b *Battle) Roster() []*musterv1.Participant { return b.roster }

// Participant is a player's entry in the roster.
func (b *Battle) Participant(id string) *musterv1.Participant { return b.player(id).Participant }

// Loadout is nil if the player has brought none.
func (b *Battle) Loadout(id string) *anypb.Any {
	if b.player(id); b.gear == nil {
		return nil
	}
	return b.gear(id)
}

// Shared is what the match agreed on under this name, or empty.
func (b *Battle) Shared(name string) string { return b.shared[name] }

// Present reports whether a player has joined and not left.
func (b *Battle) Present(id string) bool {
	p := b.byID[id]
	return p != nil && p.presence == present
}

// Spawn adds an entity with a copy of state.
func (b *Battle) Spawn(class *replica.Class, owner string, state proto.Message) *replica.Entity {
	b.checkClass(class)
	b.checkOwner(owner)
	if b.world.Len() >= MaxEntities {
		panic(fmt.Sprintf("more than %d entities", MaxEntities))
	}
	own := class.Type.New().Interface()
	proto.Merge(own, state)
	return b.world.Spawn(class, owner, own)
}

// Entity returns the entity of this class and id, or nil.
func (b *Battle) Entity(class *replica.Class, id uint32) *replica.Entity {
	if e := b.world.Get(id); e != nil && e.Class == class {
		return e
	}
	b.checkClass(class)
	return nil
}

// Entities yields a class's entities, oldest first.
func (b *Battle) Entities(class *replica.Class) iter.Seq[*replica.Entity] {
	b.checkClass(class)
	return b.world.All(class)
}

// Lag is how far behind the player whose call is being handled was looking.
func (b *Battle) Lag() time.Duration {
	return time.Duration(b.lag) * time.Second / time.Duration(b.mode.TickRate)
}

// Ago returns e's state as it was so long ago, at most the mode's Rewind.
func (b *Battle) Ago(e *replica.Entity, d time.Duration) (proto.Message, bool) {
	ticks := b.ticksIn(min(max(d, 0), b.mode.Rewind))
	if ticks == 0 {
		return e.State, true
	}
	return e.At(b.tick - min(ticks, b.tick))
}

// ticksIn rounds a short time to ticks.
func (b *Battle) ticksIn(d time.Duration) uint32 {
	return uint32((d*time.Duration(b.mode.TickRate) + time.Second/2) / time.Second)
}

// OwnersNear returns the players who own an entity within radius of p.
func (b *Battle) OwnersNear(p replica.Positioned, radius float32) map[string]bool {
	return b.world.OwnersNear(p, radius)
}

// Edit marks e as changed.
func (b *Battle) Edit(e *replica.Entity) { b.world.Mark(e) }

// Remove takes e out of the battle.
func (b *Battle) Remove(e *replica.Entity) { b.world.Remove(e) }

// SetOwner hands e to a player, or with an empty id to the server.
func (b *Battle) SetOwner(e *replica.Entity, owner string) {
	b.checkOwner(owner)
	b.world.SetOwner(e, owner)
}

func (b *Battle) checkClass(class *replica.Class) {
	if !slices.Contains(b.mode.Classes, class) {
		panic(fmt.Sprintf("class %s is not in the Config.Classes of mode %s", class.Name(), b.mode.Name))
	}
}

func (b *Battle) checkOwner(owner string) {
	if owner != "" {
		b.player(owner)
	}
}

func (b *Battle) player(id string) *player {
	p := b.byID[id]
	if p == nil {
		panic(fmt.Sprintf("player %q is not in this battle", id))
	}
	return p
}
