// Muster runs a game-server cluster, with the example game arena built in.
package main

import (
	"github.com/muster/muster"
	"github.com/muster/muster/examples/arena"
)

func main() { muster.Main(arena.Game()) }
