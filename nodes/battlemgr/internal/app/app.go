// Package app is the actor of one stream app. It gives visitors their seats, one at
// a time.
package app

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// However many visitors wait, the workers are asked for a seat only this often.
const askAgainAfter = 200 * time.Millisecond

// Serve hosts the stream apps' actors on n.
func Serve(n *node.Node, newBattle allocate.Func) error {
	visit := func(c *actor.Context, app *nodev1.App, _ *nodev1.Visit) (*musterv1.Assigned, error) {
		if time.Now().UnixMilli() < app.GetFullUntilUnixMs() {
			return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "%s has no free seat", c.ID())
		}
		battle, err := newBattle(c, &nodev1.Allocate{Mode: c.ID(), Roster: []*musterv1.Participant{{}}})
		if err != nil {
			app.FullUntilUnixMs = time.Now().Add(askAgainAfter).UnixMilli()
			return nil, err
		}
		return battle.GetPlaces()[0], nil
	}
	if err := n.Actors.Host(kinds.AppVisit.Handle(visit)); err != nil {
		return err
	}
	n.Actors.KeepAwake(kinds.App.Spec.Name, n.Modes.Names(true)...)
	return nil
}
