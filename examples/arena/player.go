package arena

import (
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/actor"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/lobby"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	coins = "coins"

	defeatPay  = 10
	victoryPay = 25
	dailyBonus = 50
)

var (
	wins    = lobby.NewBoard("wins", lobby.Sum)
	streaks = lobby.NewBoard("streak", lobby.Best)

	players = lobby.Player(lobby.OnResult(reward), lobby.Handle(getShop), lobby.Handle(buy), lobby.Handle(wear), lobby.Handle(claimBonus))

	paints = []*pb.Paint{
		{Name: "lime", Colour: "#b6f24a", Price: 30},
		{Name: "violet", Colour: "#b58cff", Price: 60},
		{Name: "gold", Colour: "#ffc233", Price: 150},
	}
)

// reward leaves a player as it was if the battle was cut short.
func reward(c *lobby.Context, l *pb.Locker, r lobby.Result) (lobby.Amounts, error) {
	switch {
	case r.GetEnding() != musterv1.Ending_ENDING_FINISHED:
		return nil, nil
	case !r.Won:
		l.Streak = 0
		return lobby.Amounts{coins: defeatPay}, c.Push(l)
	}
	l.Streak++
	return lobby.Amounts{coins: victoryPay}, errors.Join(c.Submit(wins, 1), c.Submit(streaks, int64(l.Streak)), c.Push(l))
}

func getShop(_ *lobby.Context, l *pb.Locker, _ *pb.GetShop) (*pb.Shop, error) {
	return &pb.Shop{Paints: paints, Locker: l}, nil
}

func buy(c *lobby.Context, l *pb.Locker, m *pb.Buy) (*pb.Locker, error) {
	i := slices.IndexFunc(paints, func(p *pb.Paint) bool { return p.Name == m.Paint })
	if i < 0 {
		return nil, lobby.Reject("no_such_paint")
	}
	// The prefix keeps a client's ids apart from the game's own.
	first, err := c.Order(lobby.Order{ID: "buy:" + m.OrderId, Reason: m.Paint + " paint", Change: lobby.Amounts{coins: -int64(paints[i].Price)}})
	if err != nil || !first {
		return l, err
	}
	if slices.Contains(l.Paints, m.Paint) {
		return nil, lobby.Reject("owned") // which also undoes the order
	}
	l.Paints, l.Worn = append(l.Paints, m.Paint), m.Paint
	return l, nil
}

func wear(_ *lobby.Context, l *pb.Locker, m *pb.Wear) (*pb.Locker, error) {
	if m.Paint != "" && !slices.Contains(l.Paints, m.Paint) {
		return nil, lobby.Reject("not_owned")
	}
	l.Worn = m.Paint
	return l, nil
}

// claimBonus needs no saved date, since the day is the order's id.
func claimBonus(c *lobby.Context, _ *pb.Locker, _ *pb.ClaimBonus) (actor.None, error) {
	today := time.Now().UTC().Format(time.DateOnly)
	first, err := c.Order(lobby.Order{ID: "bonus:" + today, Reason: "daily bonus", Change: lobby.Amounts{coins: dailyBonus}})
	if err == nil && !first {
		err = lobby.Reject("claimed")
	}
	return nil, err
}
