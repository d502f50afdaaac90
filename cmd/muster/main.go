// Muster starts games and generates their code. It also runs a cluster, with the example
// game arena built in, and a bot for the example of a dedicated server.
package main

import (
	"os"

	"github.com/muster/muster"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/examples/dedicated"
	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/cli/tools"
)

func main() {
	os.Exit(cli.Program{Name: "muster", Game: muster.Group(arena.Game(), dedicated.Bot()), Tools: tools.All()}.Main(os.Args[1:]))
}
