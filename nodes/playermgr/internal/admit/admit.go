// Package admit turns a signed-in account into a player with a session.
//
// Picking a Lobby is activating the player's actor, which the actor system places
// by load. A player who is active already stays where it is, and its actor settles
// which of two logins wins.
package admit

import (
	"context"
	"errors"
	"sync"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Desk counts the logins in flight, which are the node's ability.
type Desk struct {
	node *node.Node

	mu       sync.Mutex // guards inFlight, and orders the reports
	inFlight int
}

// Serve answers kinds.Admit on n.
func Serve(n *node.Node) *Desk {
	d := &Desk{node: n}
	kinds.Admit.Serve(n.Actors, d.admit)
	return d
}

// Idle is true while no login is in flight.
func (d *Desk) Idle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.inFlight == 0
}

func (d *Desk) count(change int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inFlight += change
	d.node.Member.SetAbility(d.inFlight)
	return d.inFlight
}

func (d *Desk) admit(ctx context.Context, m *nodev1.Admit) (*musterv1.SignedIn, error) {
	defer d.count(-1)
	if d.count(+1) > d.node.Entry.Capacity {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "too many players are signing in; try again in a moment")
	}
	id := kinds.InZone(m.GetAccountId(), m.GetZone())
	player := &nodev1.Player{AccountId: m.GetAccountId(), Profile: &musterv1.Profile{PlayerId: id, Name: m.GetName()}}
	if err := kinds.Player.Create(ctx, id, player); err != nil && !errors.Is(err, actor.ErrExists) {
		return nil, err
	}
	return kinds.PlayerOpenSession.Ask(ctx, id, &nodev1.OpenSession{})
}
