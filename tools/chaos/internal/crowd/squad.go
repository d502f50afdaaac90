package crowd

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

const (
	queueTimeout  = 30 * time.Second
	battleTimeout = 90 * time.Second
)

// squad is new players who form a party, if there are several, and play battle after battle.
// They leave for good at the first ticket whose end they do not learn, so that each player
// has at most one such, and the check can account for every battle.
func (c *Crowd) squad(r *rand.Rand, mode string, size int) {
	ctx, cancel := context.WithCancel(c.ctx)
	var (
		members []*player
		chores  sync.WaitGroup
	)
	defer func() {
		cancel()
		chores.Wait()
		for _, p := range members {
			p.close()
		}
	}()
	for range size {
		p, err := c.login(ctx, c.id(mode))
		if err != nil {
			return
		}
		members = append(members, p)
	}
	chat := client.WorldChat()
	if size > 1 {
		if chat = client.PartyChat(); c.party(ctx, members) != nil {
			return
		}
	} else if members[0].call(ctx, history.Event{Kind: history.Say}, &musterv1.JoinWorld{}) != nil {
		return
	}
	for i, p := range members {
		own, friend := rand.New(rand.NewPCG(r.Uint64(), 0)), ""
		if size > 1 {
			friend = members[(i+1)%size].PlayerID()
		}
		chores.Go(func() {
			for ctx.Err() == nil && p.Err() == nil && c.rest(own, 500*time.Millisecond) {
				p.chore(ctx, own, chat, friend)
			}
		})
	}
	for n := 1 + r.IntN(8); n > 0 && (size == 1 || len(members[0].Party().GetMembers()) == size); n-- {
		places, err := c.queue(ctx, mode, members)
		if err != nil {
			return
		}
		var playing sync.WaitGroup
		for i, p := range members {
			playing.Go(func() { p.play(places[i], func() {}) })
		}
		playing.Wait()
	}
}

func ids(members []*player) (ids []string) {
	for _, p := range members {
		ids = append(ids, p.PlayerID())
	}
	return ids
}

func (c *Crowd) party(ctx context.Context, members []*player) error {
	return members[0].do(ctx, history.Event{Kind: history.Party, Players: ids(members)}, func(ctx context.Context, _ *history.Event) error {
		for _, p := range members[1:] {
			party, err := members[0].InviteToParty(ctx, p.PlayerID())
			if err != nil {
				return err
			}
			if _, err := p.JoinParty(ctx, party.GetPartyId()); err != nil {
				return err
			}
		}
		for len(members[0].Party().GetMembers()) < len(members) && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		return ctx.Err()
	})
}

// queue has the first member ask for a match, and waits for everyone's place.
func (c *Crowd) queue(ctx context.Context, mode string, members []*player) (places []*musterv1.Assigned, err error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	e := history.Event{Kind: history.Ticket, Start: c.log.Now(), Players: ids(members)}
	queued, err := members[0].Search(ctx, mode, nil)
	e.ID = queued.GetTicketId()
	for i := 0; i < len(members) && err == nil; i++ {
		var place *musterv1.Assigned
		if place, err = members[i].Assignment(ctx); err == nil {
			places, e.Battles = append(places, place), append(e.Battles, place.GetBattleId())
		}
	}
	return places, c.log.Add(e, err)
}

// play stays to the end of the battle, even past the end of the run. It calls ticked at each tick.
func (p *player) play(place *musterv1.Assigned, ticked func()) {
	c := p.crowd
	ctx, cancel := context.WithTimeout(context.Background(), battleTimeout)
	defer cancel()
	e := history.Event{Kind: history.Play, Start: c.log.Now(), Player: p.PlayerID(), Object: place.GetBattleId()}
	b, err := p.Join(ctx, place)
	if err != nil {
		_ = c.log.Add(e, err)
		return
	}
	defer b.Close()
	heard := c.newStreams(p.PlayerID(), "battle "+b.ID())
	defer heard.flush()
	var sent uint64
	restart := func() { heard.own, sent = c.id("echoes"), 0 }
	for restart(); err == nil; {
		var u client.Update
		u, err = b.Next(ctx)
		m, _ := u.Event.(*pb.Numbered)
		switch {
		case u.Restored, u.Travelled:
			heard.flush()
			restart()
		case m.GetStream() == game.Ticks:
			heard.add(m)
			ticked()
			// Ticks that were held up come all at once, and a battle takes only so many calls.
			if e.Number++; sent < uint64(len(heard.numbers[heard.own]))+8 {
				if sent++; b.Send(0, &pb.Numbered{Stream: heard.own, Number: sent}) != nil {
					sent--
				}
			}
		case m != nil:
			heard.add(m)
		}
	}
	if errors.Is(err, io.EOF) {
		err, e.Object, e.Value = nil, b.Result().GetBattleId(), history.Digest(b.Result())
	}
	_ = c.log.Add(e, err)
}
