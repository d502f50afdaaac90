package operators

import (
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
)

// A player's data counts its results, and a client's number is a score.
type number = *wrapperspb.Int64Value

var (
	best   = lobby.NewBoard("best", lobby.Best)
	earned = lobby.NewBoard("earned", lobby.Sum)
)

func pay(won bool) int64 {
	if won {
		return 1000
	}
	return 1
}

var game = muster.Group(
	lobby.Boards(best, earned),
	lobby.Player(
		lobby.Handle(func(c *lobby.Context, _, score number) (actor.None, error) {
			return nil, c.Submit(best, score.GetValue())
		}),
		lobby.OnResult(func(c *lobby.Context, results number, r lobby.Result) (lobby.Amounts, error) {
			time.Sleep(20 * time.Millisecond) // so that more kills fall inside a delivery
			results.Value++
			return lobby.Amounts{"gold": pay(r.Won)}, c.Submit(earned, pay(r.Won))
		}),
	),
	// deploy/cluster.yaml has settings for this name.
	battle.Define("duel", battle.Config{Teams: []int{1, 1}},
		battle.OnStart(func(b *battle.Battle, _ number) { b.After(100*time.Millisecond, &emptypb.Empty{}) }),
		battle.OnTimer(func(b *battle.Battle, _ number, _ *emptypb.Empty) { b.Finish(battle.Winner(b.Rand().IntN(2))) }),
	),
)

// Any command counts, since `muster dev` also runs its own binary as the stand-in stream.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		muster.Main(game)
	}
	os.Exit(m.Run())
}
