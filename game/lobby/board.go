package lobby

import (
	"fmt"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Board is a ranking. Each zone has its own entries, season by season.
type Board struct{ def spec.Board }

// Keep says what becomes of a player's score when it submits another.
type Keep musterv1.Keep

// What a board keeps.
const (
	Best   = Keep(musterv1.Keep_KEEP_BEST)
	Latest = Keep(musterv1.Keep_KEEP_LATEST)
	Sum    = Keep(musterv1.Keep_KEEP_SUM)
)

// NewBoard declares a board; pass it to muster.Main through [Boards]. Its name is stored
// with the scores: up to 32 lower-case letters, digits and underscores.
func NewBoard(name string, keep Keep) Board {
	return Board{spec.Board{Name: name, Keep: musterv1.Keep(keep)}}
}

// LowestFirst returns the board with a lower score as the better one, as with lap times.
func (b Board) LowestFirst() Board {
	b.def.LowestFirst = true
	return b
}

// Boards makes these boards part of the game.
func Boards(boards ...Board) actor.Part {
	parts := make([]actor.Part, len(boards))
	for i, b := range boards {
		var value any = b.def
		if err := b.def.Check(); err != nil {
			value = err
		}
		parts[i] = spec.Provide(fmt.Sprintf("board %q", b.def.Name), value)
	}
	return spec.Group(parts...)
}
