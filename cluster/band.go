package cluster

import (
	"fmt"
	"slices"
)

// Band is a coarse measure of a node's ability over its capacity. The zero value means unknown.
type Band int

// The bands, in rising order.
const (
	Low    Band = iota + 1 // under 50%
	Middle                 // under 80%
	High                   // under 100%
	Full
)

const (
	middlePercent = 50
	highPercent   = 80
	// A node falls out of Middle or High only this far below where it entered.
	hysteresisPercent = 5
)

var bandNames = []string{"unknown", "low", "middle", "high", "full"}

// String returns the band's name in lower case.
func (b Band) String() string {
	if b < Low || b > Full {
		return bandNames[0]
	}
	return bandNames[b]
}

// MarshalText returns the band's name in lower case.
func (b Band) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (b *Band) UnmarshalText(text []byte) error {
	i := slices.Index(bandNames, string(text))
	if i < 0 {
		return fmt.Errorf("band %q must be one of %v", text, bandNames[Low:])
	}
	*b = Band(i)
	return nil
}

// next returns the band of a node that was in b and now has this ability. Full
// has no hysteresis, so that nobody is refused while there is room.
func (b Band) next(ability, capacity int) Band {
	reaches := func(band Band, percent float64) bool {
		if b >= band {
			percent -= hysteresisPercent
		}
		return 100*float64(ability) >= percent*float64(capacity)
	}
	switch {
	case capacity <= 0:
		return Low
	case ability >= capacity:
		return Full
	case reaches(High, highPercent):
		return High
	case reaches(Middle, middlePercent):
		return Middle
	}
	return Low
}
