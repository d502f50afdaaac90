// Package bot lets a game say how its modes are played without a person. The
// command `muster bots` and the demo page's opponents use these brains.
package bot

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Brain plays one battle, until b.Next returns io.EOF; it then returns nil or
// io.EOF. If it returns either early, the bot stands still until the end. Any
// other error, or a panic, fails the bot. Many bots run one Brain at once.
// b.Session leads to the Lobby, as for a bot that shops.
type Brain func(ctx context.Context, b *client.Battle) error

// Define makes brain the bot of these modes. Pass the result to Main.
func Define(brain Brain, modes ...string) actor.Part {
	var parts []actor.Part
	for _, b := range bots(brain, modes) {
		parts = append(parts, spec.Provide(b.name, b.value))
	}
	return spec.Group(parts...)
}

// DedicatedBrain is a [Brain] for a dedicated server. It speaks the game's own protocol, and
// returns when the battle is over.
type DedicatedBrain func(ctx context.Context, place *musterv1.Assigned) error

// DefineDedicated is Define for modes with dedicated servers.
func DefineDedicated(brain DedicatedBrain, modes ...string) actor.Part {
	var parts []actor.Part
	for _, b := range bots(brain, modes) {
		parts = append(parts, spec.Provide(b.name, b.value))
	}
	return spec.Group(parts...)
}

type named struct {
	name  string
	value any
}

// bots leaves spec.Provide to its caller, from where it finds the game's line.
func bots[B Brain | DedicatedBrain](brain B, modes []string) (all []named) {
	if brain == nil || len(modes) == 0 {
		return []named{{"a bot", errors.New("it needs a brain and at least one mode")}}
	}
	for _, mode := range modes {
		all = append(all, named{fmt.Sprintf("the bot of mode %q", mode), map[string]B{mode: brain}})
	}
	return all
}
