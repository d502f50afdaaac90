package match_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/game/match"
)

// A match function is a plain function, so a test can call it with a round of its own.
// The game passes match.Function("duel", "language", sameLanguage) to muster.Main.
func ExampleFunc() {
	sameLanguage := func(_ context.Context, r *match.Round) (proposals []match.Proposal, _ error) {
		for _, language := range []string{"en", "fr"} {
			pool := r.Pool(func(t *match.Ticket) bool { return t.Strings["language"] == language })
			for pair := range slices.Chunk(pool, 2) {
				if len(pair) == 2 {
					proposals = append(proposals, match.Proposal{Teams: [][]*match.Ticket{pair[:1], pair[1:]}})
				}
			}
		}
		return proposals, nil
	}

	speaks := func(id, language string) *match.Ticket {
		return &match.Ticket{ID: id, Strings: map[string]string{"language": language}}
	}
	proposals, _ := sameLanguage(context.Background(), &match.Round{Tickets: []*match.Ticket{speaks("ada", "en"), speaks("zoé", "fr"), speaks("bob", "en")}})
	for _, p := range proposals {
		fmt.Println(p.Teams[0][0].ID, "plays", p.Teams[1][0].ID)
	}
	// Output: ada plays bob
}
