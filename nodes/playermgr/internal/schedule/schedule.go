// Package schedule hosts the scheduler, which does what must happen once in a cluster.
//
// Each chore is an actor of its own, so a slow one holds up no other. Every PlayerMgr
// keeps them awake, and one that loses its node goes on elsewhere. Its last turn may
// then overlap the first of its successor, so a chore keeps its progress in MySQL and
// is safe to repeat.
package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// pause is the longest from the end of one turn to the next.
const pause = time.Second

// Chores are by the id of their actor. A kinds.SchedulerTick to it brings a turn forward.
type Chores map[string]func(*actor.Context)

// Host lets n run the chores.
func Host(n *node.Node, chores Chores) error {
	later := func(c *actor.Context, _ actor.None) error {
		return kinds.SchedulerTick.After(c, "turn", pause, &nodev1.Tick{})
	}
	turn := func(c *actor.Context, _ actor.None, _ *nodev1.Tick) (actor.None, error) {
		defer func() { n.Report("schedule "+c.ID(), later(c, nil)) }() // also after a panic
		if chore := chores[c.ID()]; chore != nil {
			chore(c)
		}
		return nil, nil
	}
	if err := n.Actors.Host(kinds.Scheduler.OnStart(later), kinds.SchedulerTick.Handle(turn)); err != nil {
		return err
	}
	n.Actors.KeepAwake(kinds.Scheduler.Spec.Name, slices.Collect(maps.Keys(chores))...)
	return nil
}
