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
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Desk counts the logins in flight, which are the node's ability.
type Desk struct {
	node     *node.Node
	accounts *accounts.Store

	mu       sync.Mutex // guards inFlight, and orders the reports
	inFlight int
}

// Serve answers kinds.Admit on n.
func Serve(n *node.Node) *Desk {
	d := &Desk{node: n, accounts: accounts.New(n.Shards)}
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
		return nil, busy.Errorf("too many players are signing in; try again in a moment")
	}
	id := kinds.InZone(m.GetAccountId(), m.GetZone())
	open := &nodev1.OpenSession{Name: m.GetName(), AfterSession: m.GetAfterSession()}
	signedIn, err := kinds.PlayerOpenSession.Ask(ctx, id, open)
	if errors.Is(err, actor.ErrNotFound) {
		if err = d.create(ctx, id, m); err == nil {
			signedIn, err = kinds.PlayerOpenSession.Ask(ctx, id, open)
		}
	}
	if err != nil {
		return nil, err
	}
	// An operator bans or deletes first and ends the session second. This is the opposite
	// order, so one of the two sees the other's work. Without its pass the session lapses.
	if err := d.accounts.Standing(ctx, m.GetAccountId()); err != nil {
		return nil, deleted(err)
	}
	return signedIn, nil
}

// create makes an account's one character in a zone.
func (d *Desk) create(ctx context.Context, id string, m *nodev1.Admit) error {
	if err := d.accounts.AddCharacter(ctx, m.GetAccountId(), m.GetZone()); err != nil {
		return deleted(err)
	}
	player := &nodev1.Player{AccountId: m.GetAccountId(), Profile: &musterv1.Profile{PlayerId: id, Name: m.GetName()}}
	if err := kinds.Player.Create(ctx, id, player); err != nil && !errors.Is(err, actor.ErrExists) {
		return err
	}
	// A deletion in between may have found no player to erase.
	ctx = context.WithoutCancel(ctx)
	if err := d.accounts.Standing(ctx, m.GetAccountId()); errors.Is(err, actor.ErrNotFound) {
		_, failure := kinds.PlayerErase.Ask(ctx, id, &nodev1.Erase{})
		d.node.Report("erase a deleted account's new player", failure)
		return deleted(err)
	}
	return nil
}

func deleted(err error) error {
	if errors.Is(err, actor.ErrNotFound) {
		return musterv1.Errorf(musterv1.Code_CODE_DELETED, "the account has just been deleted")
	}
	return err
}
