// Package arena is a small top-down shooter for two teams, and an example of a
// whole game: its modes, a bot and a page.
//
// Three hits take a fighter down and score a point. The team with more points at
// the time limit wins. There are no draws: a tie goes to the team that dealt more
// damage, then to the one that hit first, then to a toss. A team with nobody
// left forfeits.
package arena

import (
	"embed"
	"io/fs"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
)

//go:embed web/public
var web embed.FS

// Game returns the modes duel (1v1) and arena (5v5), their bot and their page.
func Game() muster.Part {
	page, err := fs.Sub(web, "web/public")
	if err != nil {
		panic(err) // only for a malformed path
	}
	return muster.Group(duel, arena, bot.Define(play, "duel", "arena"), muster.Page(page))
}
