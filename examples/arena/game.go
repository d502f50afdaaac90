// Package arena is a small top-down shooter for two teams, and an example of a
// whole game: its modes, its players with a shop and boards, a bot and a page.
//
// Three hits take a fighter down and score a point. The team with more points at
// the time limit wins. There are no draws: a tie goes to the team that dealt more
// damage, then to the one that hit first, then to a toss. A team with nobody
// left forfeits.
package arena

import (
	"embed"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/examples/arena/gamedata"
	"github.com/muster/muster/game/lobby"
)

//go:embed web/public
var web embed.FS

// Game returns the modes duel (1v1) and arena (5v5), their data, players, bot and page.
func Game() muster.Part {
	data := gamedata.Bundle().Part(theField, theSupplies, theSpawns, theWeapon)
	return muster.Group(duel, arena, data, players, lobby.Boards(wins, streaks), bot.Define(play, "duel", "arena"), muster.Page(web))
}
