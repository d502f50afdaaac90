// Muster runs a game-server cluster, with the example game arena built in, and a bot
// for the example of a dedicated server.
package main

import (
	"github.com/muster/muster"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/examples/dedicated"
)

func main() { muster.Main(arena.Game(), dedicated.Bot()) }
