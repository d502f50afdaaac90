// Package unity tests the C# SDK of client/unity under Mono. This file is the game that
// those tests and the benchmark play. It uses the arena's messages, for which there is C#.
package unity

import (
	"context"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/examples/arena"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/internal/testenv"
)

const gameName = "unity-game"

// Main turns a program that was started through Binary into the game. Call it first.
func Main() {
	// `muster dev` starts its stand-in under the program's real name, which would run the tests again.
	if filepath.Base(os.Args[0]) != gameName && (len(os.Args) < 2 || os.Args[1] != "standin") {
		return
	}
	echo := account.Provider("echo", func(_ context.Context, proof string) (account.Identity, error) {
		return account.Identity{Subject: proof}, nil
	})
	muster.Main(arena.Game(), echo, practice("range", 1), practice("race", 1, 1), crowd)
}

// Binary returns a path under which this program is the game.
func Binary(t testenv.T) string { return testenv.Alias(t, gameName) }

// Clients builds the C# that plays it: the SDK with client/unity/Tests~/Cluster, and more sources.
func Clients(t testenv.T, more ...string) testenv.CSharp {
	return testenv.CompileCSharp(t, append(more,
		"client/unity/Runtime", "client/unity/Tests~/Runner.cs", "client/unity/Tests~/Cluster", "examples/arena/unity/Generated")...)
}

var (
	fighters    = battle.NewClass[*pb.Fighter](battle.Everyone())
	bullets     = battle.NewClass[*pb.Bullet](battle.Everyone())
	scoreboards = battle.NewClass[*pb.Scoreboard](battle.Everyone())
)

// practice is a mode in which a Step moves a fighter by as much, each tick sends an unreliable Hit, and
// chunks are sent back. So is a string, unless it is an order such as "win". If anyone leaves, nobody wins.
func practice(name string, teams ...int) muster.Part {
	return battle.Define(name, battle.Config{Teams: teams, Classes: battle.Classes{fighters}, Spectators: 1},
		battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) { fighters.Spawn(b, p, nil) }),
		battle.OnLeave(func(b *battle.Battle, _ *pb.Round, _ battle.PlayerID) { b.Finish(nil) }),
		battle.OnTick(func(b *battle.Battle, _ *pb.Round) { b.SendUnreliable(battle.Everyone(), &pb.Hit{}) }),
		battle.OnChunk(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID, c battle.Chunk) {
			b.SendChunk(battle.Player(p), c)
		}),
		battle.OnOwnerCall(func(_ *battle.Battle, _ *pb.Round, f battle.Entity[*pb.Fighter], m *pb.Step) error {
			f.Edit().X += m.GetX()
			f.Edit().Y += m.GetY()
			return nil
		}),
		battle.OnCall(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID, m *wrapperspb.StringValue) error {
			switch m.GetValue() {
			case "win":
				b.Finish(battle.Winner(b.TeamOf(p)))
			case "travel":
				b.Travel(p, battle.Destination{Mode: name}, nil)
			case "refuse":
				return battle.Reject("no")
			default:
				b.Send(battle.Player(p), m)
			}
			return nil
		}))
}

const (
	crowdFighters = 20
	crowdBullets  = 10
)

// crowd is the benchmark's mode. At each tick every fighter moves, a bullet is made and another
// removed, a list changes, and an event with the player's id in it goes out.
var crowd = battle.Define("crowd", battle.Config{Teams: []int{1}, TickRate: 60, Classes: battle.Classes{fighters, bullets, scoreboards}},
	battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
		scoreboards.Spawn(b, battle.Server, &pb.Scoreboard{Scores: make([]int32, 2)})
		for range crowdFighters {
			fighters.Spawn(b, p, &pb.Fighter{Health: 3})
		}
	}),
	battle.OnTick(func(b *battle.Battle, _ *pb.Round) {
		player, tick := b.Players()[0], uint32(b.Elapsed()/b.TickDuration())
		for f := range fighters.All(b) {
			f.Edit().X, f.Edit().Y = b.Rand().Float32(), b.Rand().Float32()
		}
		for shot := range bullets.All(b) {
			if shot.View().GetFiredMs()+crowdBullets <= tick {
				shot.Remove()
			}
		}
		bullets.Spawn(b, player, &pb.Bullet{X: b.Rand().Float32(), FiredMs: tick})
		for board := range scoreboards.All(b) {
			board.Edit().Scores[tick%2] = b.Rand().Int32N(100)
		}
		b.SendUnreliable(battle.Everyone(), &pb.Hit{Shooter: string(player), Victim: string(player)})
	}))
