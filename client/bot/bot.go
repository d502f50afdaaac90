// Package bot lets a game say how its modes are played without a person. The
// command `muster bots` and the demo page's opponents use these brains.
package bot

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/spec"
)

// Brain plays one battle, until b.Next returns io.EOF; it then returns nil or
// io.EOF. If it returns either early, the bot stands still until the end. Any
// other error, or a panic, fails the bot. Many bots run one Brain at once.
type Brain func(ctx context.Context, b *client.Battle) error

// Define makes brain the bot of these modes. Pass the result to Main.
func Define(brain Brain, modes ...string) spec.Part {
	if brain == nil || len(modes) == 0 {
		return spec.Provide("a bot", errors.New("it needs a brain and at least one mode"))
	}
	parts := make([]spec.Part, len(modes))
	for i, mode := range modes {
		parts[i] = spec.Provide(fmt.Sprintf("the bot of mode %q", mode), map[string]Brain{mode: brain})
	}
	return spec.Group(parts...)
}
