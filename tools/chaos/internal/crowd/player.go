package crowd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

// player is one device's session.
type player struct {
	*client.Session
	crowd   *Crowd
	account string
	// The stream of pushes that it asks for, and how far. Only its chores use them.
	stream string
	pushed uint64
}

func (c *Crowd) login(ctx context.Context, account string) (*player, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	e := history.Event{Kind: history.Login, Start: c.log.Now(), Account: account}
	s, err := client.Login(ctx, loginAddr, client.External(game.Provider, account), client.WithDialer(c.dial))
	if err != nil {
		return nil, c.log.Add(e, err)
	}
	p := &player{Session: s, crowd: c, account: account, stream: c.id("pushes")}
	c.bots.Go(p.listen)
	e.Player, e.Session = s.PlayerID(), s.SessionID()
	return p, c.log.Add(e, nil)
}

func (p *player) close() {
	if p != nil {
		p.Close()
	}
}

// listen takes the Lobby's events until the session ends.
func (p *player) listen() {
	heard := p.crowd.newStreams(p.PlayerID(), "the Lobby")
	defer heard.flush()
	for {
		event, err := p.Next(context.Background())
		if err != nil {
			return
		}
		switch event := event.(type) {
		case *pb.Numbered:
			heard.add(event)
		case *musterv1.SignedIn: // a new link
			heard.flush()
		}
	}
}

// do records one request. It is put down to a session only if that was the player's throughout.
func (p *player) do(ctx context.Context, e history.Event, request func(context.Context, *history.Event) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	session := p.SessionID()
	e.Start, e.Account, e.Player = p.crowd.log.Now(), p.account, p.PlayerID()
	err := request(ctx, &e)
	if session == p.SessionID() {
		e.Session = session
	}
	return p.crowd.log.Add(e, err)
}

func (p *player) call(ctx context.Context, e history.Event, m proto.Message) error {
	return p.do(ctx, e, func(ctx context.Context, _ *history.Event) error { return p.Call(ctx, m, nil) })
}

func (p *player) spend(ctx context.Context, order string) error {
	return p.call(ctx, history.Event{Kind: history.Spend, ID: order}, &pb.Spend{OrderId: order})
}

func (p *player) append(ctx context.Context, vault int, entry string) error {
	return p.do(ctx, history.Event{Kind: history.Append, Object: fmt.Sprint("v", vault), ID: entry}, func(ctx context.Context, e *history.Event) error {
		answer := new(pb.Vault)
		err := p.Call(ctx, &pb.Append{Vault: e.Object, Entry: entry}, answer)
		e.Number, e.Value = answer.GetLength(), answer.GetBeforeLast()
		return err
	})
}

func (p *player) touch(ctx context.Context, baton int) error {
	return p.do(ctx, history.Event{Kind: history.Touch, Object: fmt.Sprint("b", baton)}, func(ctx context.Context, e *history.Event) error {
		answer := new(pb.Baton)
		err := p.Call(ctx, &pb.Touch{Baton: e.Object}, answer)
		e.Value = answer.GetActivation()
		return err
	})
}

func (p *player) burst(ctx context.Context) error {
	const count = 5
	err := p.call(ctx, history.Event{Kind: history.Burst, ID: p.stream}, &pb.Burst{Stream: p.stream, After: p.pushed, Count: count})
	if p.pushed += count; err != nil { // those may or may not come
		p.stream, p.pushed = p.crowd.id("pushes"), 0
	}
	return err
}

// say speaks to the world or the party, or with a player's id to that one.
func (p *player) say(ctx context.Context, chat client.Chat, to string) error {
	return p.do(ctx, history.Event{Kind: history.Say, ID: p.crowd.id("line")}, func(ctx context.Context, e *history.Event) error {
		if to != "" {
			chat, e.Kind, e.Object = client.DirectChat(to), history.Whisper, history.Between(to, e.Player)
		}
		line, err := p.Say(ctx, chat, e.ID)
		e.Number = line.GetNumber()
		return err
	})
}

// chore does one thing that players do in a Lobby. A write that fails is sent again under
// its id, and so is some that did not.
func (p *player) chore(ctx context.Context, r *rand.Rand, chat client.Chat, friend string) {
	id, object := p.crowd.id("w"), r.IntN(shared)
	persist := func(write func() error) {
		if write() != nil || r.IntN(10) == 0 {
			_ = write()
		}
	}
	switch r.IntN(8) {
	case 0, 1:
		persist(func() error { return p.spend(ctx, id) })
	case 2, 3:
		persist(func() error { return p.append(ctx, object, id) })
	case 4, 5:
		_ = p.touch(ctx, object)
	case 6:
		_ = p.burst(ctx)
	default:
		_ = p.say(ctx, chat, []string{"", friend}[r.IntN(2)])
	}
}

// shopper returns the visits of one account. Each signs in on a device, or on two at once,
// while the last one is still signed in, and then uses them all.
func (c *Crowd) shopper(account string) func(*rand.Rand) {
	var last *player
	return func(r *rand.Rand) {
		devices := make([]*player, 1+r.IntN(2), 3)
		var logins sync.WaitGroup
		for i := range devices {
			logins.Go(func() { devices[i], _ = c.login(c.ctx, account) })
		}
		logins.Wait()
		devices, last = append(devices, last), nil
		var using sync.WaitGroup
		for _, p := range devices {
			if p != nil {
				own := rand.New(rand.NewPCG(r.Uint64(), 0))
				using.Go(func() { p.shop(own) })
			}
		}
		using.Wait()
		for _, p := range devices {
			if last == nil && p != nil && p.Err() == nil {
				last = p
				context.AfterFunc(c.ctx, p.Close)
			} else {
				p.close()
			}
		}
	}
}

func (p *player) shop(r *rand.Rand) {
	c := p.crowd
	// Short, so that the next login also finds this session in the middle of a fault.
	ctx, cancel := context.WithTimeout(c.ctx, 4*time.Second)
	defer cancel()
	_ = p.call(ctx, history.Event{Kind: history.Say}, &musterv1.JoinWorld{})
	friend, _ := c.shoppers.Swap(p.PlayerID()).(string)
	if friend == p.PlayerID() {
		friend = ""
	}
	for n := 4 + r.IntN(20); n > 0 && ctx.Err() == nil && p.Err() == nil && c.rest(r, 100*time.Millisecond); n-- {
		p.chore(ctx, r, client.WorldChat(), friend)
	}
}

// streams gathers the numbered messages of one generation of a link.
type streams struct {
	crowd        *Crowd
	player, from string
	start        time.Duration
	numbers      map[string][]uint64
	own          string // a stream that is known to begin with 1
}

func (c *Crowd) newStreams(player, from string) *streams {
	return &streams{crowd: c, player: player, from: from, start: c.log.Now(), numbers: map[string][]uint64{}}
}

func (s *streams) add(m *pb.Numbered) {
	s.numbers[m.GetStream()] = append(s.numbers[m.GetStream()], m.GetNumber())
}

// flush ends the generation.
func (s *streams) flush() {
	for id, numbers := range s.numbers {
		e := history.Event{Kind: history.Received, Start: s.start, Player: s.player, Object: s.from, ID: id, Numbers: numbers}
		if id == s.own {
			e.Number = 1
		}
		_ = s.crowd.log.Add(e, nil)
	}
	clear(s.numbers)
	s.start = s.crowd.log.Now()
}
