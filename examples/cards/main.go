// Cards is a turn-based game with hidden hands, guilds and a shop. Try it with
//
//	go run ./examples/cards dev
package main

import (
	"embed"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/game/match"

	"github.com/muster/muster/examples/cards/gamedata"
)

//go:embed web
var web embed.FS

var game = muster.Group(
	tricks, players, guilds,
	match.Function(mode, "rivals", pairRivals),
	bot.Define(playBot, mode),
	gamedata.Bundle().Part(),
	muster.Page(web),
)

func main() { muster.Main(game) }
