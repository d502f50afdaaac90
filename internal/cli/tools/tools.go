// Package tools holds the commands that only cmd/muster has, so that a game's binary
// carries neither the .proto compiler nor the starter.
package tools

import "github.com/spf13/cobra"

// All returns new and gen.
func All() []*cobra.Command { return []*cobra.Command{newCommand(), genCommand()} }
