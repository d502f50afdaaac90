package spec

import musterv1 "github.com/muster/muster/proto/muster/v1"

// Board is a ranking that a game has defined. Each zone has its own entries.
type Board struct {
	// Name is up to 32 lower-case letters, digits and underscores.
	Name        string
	Keep        musterv1.Keep
	LowestFirst bool
}
