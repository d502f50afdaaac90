package history

import (
	"fmt"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Digest tells one result of a battle from another.
func Digest(r *musterv1.Result) string {
	text := fmt.Sprintf("%s %q at %d, won by %v", r.GetEnding(), r.GetReason(), r.GetEndedUnixMs(), r.GetWinners())
	for _, s := range r.GetStandings() {
		text += fmt.Sprintf(", %s has %d", s.GetPlayerId(), s.GetScore())
	}
	return text
}

// Between names the direct chat of two players.
func Between(a, b string) string { return min(a, b) + " " + max(a, b) }
