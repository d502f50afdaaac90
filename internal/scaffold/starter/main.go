// This program is every node of the game's cluster, and its tools. Try `go run . dev`.
package main

import (
	"embed"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
)

//go:embed web
var web embed.FS

var game = muster.Group(duel, bot.Define(play, "duel"), muster.Page(web))

func main() { muster.Main(game) }
