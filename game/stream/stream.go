// Package stream gives a game a say in the battles that an engine instance plays and
// streams. The apps themselves are settings, and work without any of this.
//
//	func main() { muster.Main(stream.OnLaunch("race", pickTrack), stream.OnResult("race", score)) }
//
// Both handlers run on the battle's actor, on the worker that has the instance, and
// may send to the game's own actors.
package stream

import (
	"fmt"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Battle is one use of an instance.
type Battle struct {
	// App is the stream app's name. The battle's id is the context's.
	App string
	// Players came from a Lobby's room. Visitors from the entrance are not among them.
	Players []*musterv1.Participant
	// Values reach the instance, even a warm one: as a UIInteraction from the host's
	// page, and in the answer to a GET of its result URL. They start as those of a
	// visitor's query that the app's `parameters` allow. Viewers can read them.
	Values map[string]string
	// Args follow the app's command, one argument each, and cost the start of a new
	// process. An engine reads its command line as one text, so check what goes in.
	Args []string
}

// Result is what a battle means for its players. The zero value records nothing.
type Result struct {
	// Scores are by player id; a player who is left out has 0. The highest wins, if
	// only one player has it.
	Scores map[string]int32
}

// OnLaunch lets launch change a battle's Values and Args before it gets an instance.
// An error refuses the battle. A worker that turns out to be full has called it in vain.
func OnLaunch(app string, launch func(*actor.Context, *Battle) error) actor.Part {
	return spec.Provide(fmt.Sprintf("OnLaunch of %q", app), seat.Hook[func(*actor.Context, *Battle) error]{App: app, Handle: launch})
}

// OnResult gives result the JSON that an instance POSTs to its result URL, which ends
// the battle. It runs at most once. The Result is recorded and delivered to the
// players like that of any battle; an error is logged, and nothing is recorded.
func OnResult(app string, result func(c *actor.Context, b *Battle, report []byte) (Result, error)) actor.Part {
	return spec.Provide(fmt.Sprintf("OnResult of %q", app), seat.Hook[func(*actor.Context, *Battle, []byte) (Result, error)]{App: app, Handle: result})
}
