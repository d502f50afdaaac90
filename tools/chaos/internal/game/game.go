// Package game is what the nodes of a chaos run play. Its answers and its saved state
// show what became of each request.
package game

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

// Names that the bots and the checks share with the game.
const (
	Provider  = "chaos"
	VaultKind = "vault"
	Coins     = "coins"  // spent one at a time
	Medals    = "medals" // each result pays one
)

// idle is short, so that actors come and go during a run and none outlasts it.
const idle = 2 * time.Second

var (
	vault    = actor.NewKind[*pb.Vault](VaultKind, actor.Durable(), actor.IdleAfter(idle))
	appendTo = actor.NewMethod[*pb.Append, *pb.Vault](vault)
	baton    = actor.NewKind[*pb.Baton]("baton", actor.IdleAfter(idle))
	touch    = actor.NewMethod[*pb.Touch, *pb.Baton](baton)
	// Twins outlast the gaps between touches, however slow the machine.
	twin      = actor.NewKind[*pb.Baton]("twin")
	touchTwin = actor.NewMethod[*pb.Touch, *pb.Baton](twin)
)

type game struct {
	flaws flaw.Set
	calls atomic.Uint64 // of forwarding handlers, for TwinActors
}

// New returns the game, with these of its parts broken.
func New(flaws flaw.Set) muster.Part {
	g := &game{flaws: flaws}
	return muster.Group(
		g.mode(Solo, 1), g.mode(Duel, 1, 1), g.mode(Pairs, 2, 2), account.Provider(Provider, g.identify),
		appendTo.Handle(addEntry), baton.OnStart(pickUp), touch.Handle(showBaton),
		twin.OnStart(pickUp), touchTwin.Handle(showBaton), leaks(flaws),
		lobby.Player(lobby.OnCreate(welcome), lobby.OnResult(g.reward),
			lobby.Handle(g.spend), lobby.Handle(g.forwardAppend), lobby.Handle(g.forwardTouch), lobby.Handle(g.burst)))
}

// identify believes anyone.
func (g *game) identify(_ context.Context, proof string) (account.Identity, error) {
	if g.flaws.Has(flaw.SplitIdentity) {
		proof += rand.Text()
	}
	return account.Identity{Subject: proof}, nil
}

func welcome(c *lobby.Context, _ *pb.Purse) error {
	_, err := c.Order(lobby.Order{ID: "welcome", Change: lobby.Amounts{Coins: 1 << 40}})
	return err
}

func (g *game) spend(c *lobby.Context, p *pb.Purse, m *pb.Spend) (*pb.Purse, error) {
	if g.flaws.Has(flaw.ForgetfulShop) && p.Spends == 1 {
		return p, nil
	}
	first, err := c.Order(lobby.Order{ID: m.GetOrderId(), Change: lobby.Amounts{Coins: -1}})
	if first {
		p.Spends++
	}
	return p, errors.Join(err, leak(c, g.flaws))
}

func (g *game) reward(c *lobby.Context, p *pb.Purse, r lobby.Result) (pay lobby.Amounts, err error) {
	p.Results++
	if g.flaws.Has(flaw.DoublePay) {
		_, err = c.Order(lobby.Order{ID: r.GetBattleId(), Change: lobby.Amounts{Medals: 1}})
	}
	return lobby.Amounts{Medals: 1}, err
}

func (g *game) burst(c *lobby.Context, _ *pb.Purse, m *pb.Burst) (_ actor.None, err error) {
	for i := range uint64(m.GetCount()) {
		if g.flaws.Has(flaw.Stutter) && i == 1 {
			i = 0
		}
		err = errors.Join(err, c.Push(&pb.Numbered{Stream: m.GetStream(), Number: m.GetAfter() + i + 1}))
	}
	return nil, err
}

func (g *game) owner(id string) string {
	if g.flaws.Has(flaw.TwinActors) && g.calls.Add(1)%3 == 0 {
		return id + "-twin"
	}
	return id
}

func (g *game) forwardAppend(c *lobby.Context, _ *pb.Purse, m *pb.Append) (*pb.Vault, error) {
	return appendTo.Ask(actor.WithOperation(c, m.GetEntry()), g.owner(m.GetVault()), m)
}

func addEntry(_ *actor.Context, v *pb.Vault, m *pb.Append) (*pb.Vault, error) {
	v.Length, v.Last, v.BeforeLast = v.Length+1, m.GetEntry(), v.Last
	return v, nil
}

func (g *game) forwardTouch(c *lobby.Context, _ *pb.Purse, m *pb.Touch) (*pb.Baton, error) {
	if g.flaws.Has(flaw.TwinActors) {
		return touchTwin.Ask(c, g.owner(m.GetBaton()), m)
	}
	return touch.Ask(c, m.GetBaton(), m)
}

func pickUp(c *actor.Context, b *pb.Baton) error {
	b.Activation = c.Address().Node + "/" + rand.Text()[:8]
	return nil
}

func showBaton(_ *actor.Context, b *pb.Baton, _ *pb.Touch) (*pb.Baton, error) { return b, nil }
