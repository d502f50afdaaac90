//go:build real

package migrate

import (
	"context"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
)

// The kept databases depend on the names and the types of this game.

// diary is a player's data: a word for each thing that has happened to it.
type diary = wrapperspb.StringValue

var points = lobby.NewBoard("points", lobby.Sum)

// In a duel, whoever first calls wins. In the Lobby, a string buys the thing of that name.
var game = muster.Group(
	battle.Define("duel", battle.Config{Teams: []int{1, 1}},
		battle.OnCall(func(b *battle.Battle, _ *emptypb.Empty, p battle.PlayerID, _ *emptypb.Empty) error {
			b.AddScore(p, 3)
			b.Finish(b.RankByScore())
			return nil
		})),
	lobby.Boards(points),
	lobby.Player(
		lobby.OnCreate(func(_ *lobby.Context, d *diary) error {
			d.Value += "born"
			return nil
		}),
		lobby.OnResult(func(c *lobby.Context, d *diary, r lobby.Result) (lobby.Amounts, error) {
			d.Value += " fought"
			earned := 10 + int64(r.Own.GetScore())
			return lobby.Amounts{"gold": earned}, c.Submit(points, earned)
		}),
		lobby.Handle(func(c *lobby.Context, d *diary, thing *wrapperspb.StringValue) (*wrapperspb.BoolValue, error) {
			first, err := c.Order(lobby.Order{ID: thing.GetValue(), Reason: "shop", Change: lobby.Amounts{"gold": -4}})
			if first {
				d.Value += " " + thing.GetValue()
			}
			return wrapperspb.Bool(first), err
		})),
	account.Provider("studio", func(_ context.Context, proof string) (account.Identity, error) {
		return account.Identity{Subject: proof}, nil
	}),
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		muster.Main(game)
	}
	os.Exit(m.Run())
}
