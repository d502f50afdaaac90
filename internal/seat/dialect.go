package seat

import (
	"errors"
	"strconv"
	"strings"
)

// Dialect is the signalling of a range of engine versions. Later ones are greater.
type Dialect int

// Each is named for the first version that speaks it.
const (
	Dialect427 Dialect = iota + 1
	Dialect50
	Dialect52
	Dialect55
)

// String returns the first version that speaks the dialect.
func (d Dialect) String() string {
	return map[Dialect]string{Dialect427: "4.27", Dialect50: "5.0", Dialect52: "5.2", Dialect55: "5.5"}[d]
}

// UnmarshalText takes an engine's version.
func (d *Dialect) UnmarshalText(text []byte) error {
	after, five := strings.CutPrefix(string(text), "5.")
	minor, err := strconv.ParseUint(after, 10, 8)
	switch {
	case string(text) == "4.27":
		*d = Dialect427
	case !five || err != nil:
		return errors.New(`expected the engine's version: "4.27", or "5.0" and up`)
	case minor < 2:
		*d = Dialect50
	case minor < 5:
		*d = Dialect52
	default:
		*d = Dialect55
	}
	return nil
}
