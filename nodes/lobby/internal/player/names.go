package player

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/spec"
)

// Requests lists what a player may ask: the built-in requests and the game's own.
func Requests(game *spec.Game) []protoreflect.FullName {
	names := slices.Collect(maps.Keys(builtins))
	for _, p := range spec.All[*spec.Player](game) {
		names = slices.AppendSeq(names, maps.Keys(p.Handlers))
	}
	return names
}
