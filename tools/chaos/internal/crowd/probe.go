package crowd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/tools/chaos/internal/game"
)

// veteran stays signed in through every fault, and does nothing but probes.
type veteran struct {
	account string
	player  *player
}

// Probe tries one service until it works or ctx ends. It is for one caller at a time.
type Probe func(ctx context.Context) error

// Probes returns, by name, what must work for the cluster to be in service.
func (c *Crowd) Probes() map[string]Probe {
	probes := map[string]Probe{
		"a new player's battle": c.overlapping(c.probeBattle),
		"a stream seat":         c.overlapping(func(ctx context.Context) error { return c.view(ctx, func() {}) }),
	}
	for i, v := range c.veterans {
		probes[fmt.Sprintf("%s's writes", v.account)] = func(ctx context.Context) (err error) {
			for ctx.Err() == nil {
				if err = c.probeWrites(ctx, v, i); err == nil {
					return nil
				}
				time.Sleep(100 * time.Millisecond)
			}
			return errors.Join(err, ctx.Err())
		}
	}
	return probes
}

// overlapping begins a try every second, as new people would come, so that one who is
// unlucky does not hide that the service is back. None is cut short until one succeeds.
func (c *Crowd) overlapping(try Probe) Probe {
	return func(ctx context.Context) (last error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		outcomes := make(chan error)
		for next := time.After(0); ; {
			select {
			case <-next:
				next = time.After(time.Second)
				c.bots.Go(func() {
					select {
					case outcomes <- try(ctx):
					case <-ctx.Done():
					}
				})
			case last = <-outcomes:
				if last == nil {
					return nil
				}
			case <-ctx.Done():
				return errors.Join(last, ctx.Err())
			}
		}
	}
}

// probeBattle returns at the battle's first tick, and leaves the player to finish it.
func (c *Crowd) probeBattle(ctx context.Context) error {
	p, err := c.login(ctx, c.id("newcomer"))
	if err != nil {
		return err
	}
	places, err := c.queue(ctx, game.Solo, []*player{p})
	if err != nil {
		p.close()
		return err
	}
	outcome := make(chan error, 2)
	c.bots.Go(func() {
		defer p.close()
		p.play(places[0], sync.OnceFunc(func() { outcome <- nil }))
		outcome <- errors.New("the battle never ticked")
	})
	return <-outcome
}

func (c *Crowd) probeWrites(ctx context.Context, v *veteran, object int) (err error) {
	if v.player == nil || v.player.Err() != nil {
		if v.player, err = c.login(ctx, v.account); err != nil {
			return err
		}
	}
	if err = v.player.spend(ctx, c.id("w")); err == nil {
		err = v.player.append(ctx, object, c.id("w"))
	}
	if err == nil {
		err = v.player.touch(ctx, object)
	}
	return err
}
