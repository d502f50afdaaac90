package mustertest

import (
	"errors"
	"io"
	"math"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/swarm"
)

// Login signs a guest in until the test ends. The same name is the same player, whose earlier
// session then ends.
func (c *Cluster) Login(name string, options ...client.Option) *client.Session {
	c.t.Helper()
	if c.devices[name] == "" {
		c.devices[name] = client.NewDeviceID()
	}
	s, err := client.Login(c.ctx, c.Addr(), client.Guest(c.devices[name], name), append([]client.Option{client.WithBuild(math.MaxUint32)}, options...)...)
	c.check("sign in as "+name, err)
	c.t.Cleanup(s.Close)
	return s
}

// Play queues the players, and returns the battle of each, in their order. With any bots, they
// must fill whole battles. It answers no ready check.
func (c *Cluster) Play(mode string, players ...*client.Session) []*client.Battle {
	c.t.Helper()
	for _, s := range players {
		c.check("queue for "+mode, s.Queue(c.ctx, mode))
	}
	return c.Join(players...)
}

// Join is [Cluster.Play] for players who have queued already, or whose party or room has.
func (c *Cluster) Join(players ...*client.Session) []*client.Battle {
	c.t.Helper()
	battles := make([]*client.Battle, len(players))
	for i, s := range players {
		place, err := s.Assignment(c.ctx)
		c.check("wait for a battle", err)
		battles[i], err = s.Join(c.ctx, place)
		c.check("join a battle", err)
		c.t.Cleanup(battles[i].Close)
	}
	return battles
}

// Await takes b's updates until holds is true, which it tries first and after each.
// The test fails if the battle ends before.
func (c *Cluster) Await(b *client.Battle, holds func() bool) {
	c.t.Helper()
	for !holds() {
		_, err := b.Next(c.ctx)
		if errors.Is(err, io.EOF) {
			if holds() {
				return
			}
			c.t.Fatalf("mustertest: the battle has ended, and what is awaited does not hold; its result is %v", b.Result())
		}
		c.check("await", err)
	}
}

// AddBot has the game's bot queue for one battle, as an opponent, and returns at once.
// The test fails if the bot does.
func (c *Cluster) AddBot(mode string) {
	c.t.Helper()
	brain := c.brain(mode)
	// A test may well end in mid-battle.
	ctx, addr := c.t.Context(), c.Addr()
	c.bots.Go(func() {
		if err := swarm.Play(ctx, addr, client.Guest(client.NewDeviceID(), "Bot"), mode, "", brain); err != nil && ctx.Err() == nil {
			c.t.Errorf("mustertest: a bot of %s: %v", mode, err)
		}
	})
}

// Autoplay has the game's bot take over these battles, and returns when all have their results.
func (c *Cluster) Autoplay(battles ...*client.Battle) {
	c.t.Helper()
	all, ctx := errgroup.WithContext(c.ctx)
	for _, b := range battles {
		brain := c.brain(b.Mode())
		all.Go(func() error { return swarm.PlayOut(ctx, b, brain) })
	}
	c.check("autoplay", all.Wait())
}

func (c *Cluster) brain(mode string) swarm.Brain {
	c.t.Helper()
	brain, ok := swarm.BrainFor(c.game, mode)
	if !ok {
		c.t.Fatalf("mustertest: the game has no bot for mode %q; give it one with bot.Define", mode)
	}
	return brain
}

// RunBots is `muster bots`: each of the game's bots signs in, plays one battle to its end and finds
// the result in its profile. The test fails unless all do.
func (c *Cluster) RunBots(mode string, players int) {
	c.t.Helper()
	o := swarm.Options{Addr: c.Addr(), Mode: mode, Players: players, Dedicated: swarm.DedicatedBrainFor(c.game, mode)}
	o.Brain, _ = swarm.BrainFor(c.game, mode)
	c.check("bots", swarm.Check(c.ctx, o))
	if report := swarm.Run(c.ctx, o); report.Failed > 0 {
		var text strings.Builder
		c.check("bots", report.WriteText(&text))
		c.t.Fatalf("mustertest: bots: %s", &text)
	}
}
