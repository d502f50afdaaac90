package spec

import (
	"errors"
	"fmt"
	"regexp"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Board is a ranking that a game has defined. Each zone has its own entries.
type Board struct {
	// Name is up to 32 lower-case letters, digits and underscores.
	Name        string
	Keep        musterv1.Keep
	LowestFirst bool
}

var boardName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

// Check says what is wrong with b.
func (b Board) Check() error {
	if !boardName.MatchString(b.Name) {
		return fmt.Errorf("a board's name is 1 to 32 lower-case letters, digits and underscores, not %q", b.Name)
	}
	if b.Keep < musterv1.Keep_KEEP_BEST || b.Keep > musterv1.Keep_KEEP_SUM {
		return errors.New("a board keeps the best score, the latest or the sum")
	}
	return nil
}
