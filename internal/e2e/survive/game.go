// Package survive tests that battles outlive their workers. This file is the game that
// those tests and the benchmark play.
package survive

import (
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/examples/arena"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	gameName = "survive-game"
	// otherName is a build whose modes have another tick rate.
	otherName = "survive-other"
	// HeavyBytes is the size of the private state of the mode "heavy".
	HeavyBytes = 16 << 10
)

// Main turns a program that was started through Binary into the game. Call it first.
func Main() {
	switch name := filepath.Base(os.Args[0]); {
	// `muster dev` starts its stand-in under the program's real name, which would run the tests again.
	case name == gameName, len(os.Args) > 1 && os.Args[1] == "standin":
		muster.Main(arena.Game(), Heavy, count("count", battle.Config{}), count("pinned", battle.Config{Pinned: true}),
			count("slow", battle.Config{Teams: []int{1, 1}, TickRate: 1}),
			count("tally", battle.Config{Teams: []int{5, 5}, TimeLimit: tallyTicks * time.Second / 20}), bot.Define(tally, "tally"))
	case name == otherName:
		muster.Main(arena.Game(), count("count", battle.Config{TickRate: 10}))
	}
}

// Binary returns a path under which this program is the game.
func Binary(t testenv.T) string { return testenv.Alias(t, gameName) }

var (
	walkers = battle.NewClass[*pb.Walker](battle.Everyone())
	ballast = battle.NewClass[*wrapperspb.BytesValue](battle.OwnerOnly())
)

// Heavy is the mode "heavy": ten walkers who all move at every tick, and a private state
// of which every byte changes within a second.
var Heavy = battle.Define("heavy", battle.Config{Teams: []int{5, 5}, Classes: battle.Classes{walkers}},
	battle.OnStart(func(_ *battle.Battle, s *wrapperspb.BytesValue) { s.Value = make([]byte, HeavyBytes) }),
	battle.OnJoin(func(b *battle.Battle, _ *wrapperspb.BytesValue, p battle.PlayerID) { walkers.Spawn(b, p, nil) }),
	battle.OnTick(func(b *battle.Battle, s *wrapperspb.BytesValue) {
		const slices = 16
		slice := int(b.Elapsed()/b.TickDuration()) % slices
		for i := slice * HeavyBytes / slices; i < (slice+1)*HeavyBytes/slices; i++ {
			s.Value[i] += byte(i) | 1
		}
		for w := range walkers.All(b) {
			w.Edit().X += b.Rand().Float32()
		}
	}))

// count is a mode that notices any message that is lost, doubled or out of order. Each tick
// sends everyone its number. A UInt32Value must be its caller's next number, is kept as
// the walker's x, and is sent back. A Walk adds to the walker's y, chunks are sent back,
// and if anyone leaves nobody wins. A string is an order, such as "finish".
func count(name string, c battle.Config) muster.Part {
	type state = *wrapperspb.UInt64Value
	if c.Classes, c.Spectators = (battle.Classes{walkers, ballast}), 1; c.Teams == nil {
		c.Teams = []int{21}
	}
	return battle.Define(name, c,
		battle.OnJoin(func(b *battle.Battle, _ state, p battle.PlayerID) { walkers.Spawn(b, p, nil) }),
		battle.OnLeave(func(b *battle.Battle, _ state, _ battle.PlayerID) { b.Finish(nil) }),
		battle.OnTravel(func(b *battle.Battle, _ state, _ battle.PlayerID, trip battle.Trip) {
			b.Send(battle.Everyone(), musterv1.Public(trip.Err))
		}),
		battle.OnTimer(func(b *battle.Battle, _ state, m *wrapperspb.StringValue) {
			b.Travel(battle.PlayerID(m.GetValue()), battle.Destination{Mode: name}, nil)
		}),
		battle.OnTick(func(b *battle.Battle, s state) {
			s.Value++
			b.Send(battle.Everyone(), s)
		}),
		battle.OnCall(func(b *battle.Battle, _ state, p battle.PlayerID, m *wrapperspb.UInt32Value) error {
			me, _ := walkers.OwnedBy(b, p)
			if float32(m.GetValue()) != me.View().GetX()+1 {
				return battle.Reject("out_of_order")
			}
			me.Edit().X++
			b.Send(battle.Player(p), m)
			return nil
		}),
		battle.OnCall(func(b *battle.Battle, _ state, p battle.PlayerID, m *pb.Walk) error {
			me, _ := walkers.OwnedBy(b, p)
			me.Edit().Y += m.GetY()
			return nil
		}),
		battle.OnChunk(func(b *battle.Battle, _ state, p battle.PlayerID, c battle.Chunk) { b.SendChunk(battle.Player(p), c) }),
		battle.OnCall(func(b *battle.Battle, _ state, p battle.PlayerID, m *wrapperspb.StringValue) error {
			switch m.GetValue() {
			case "finish":
				b.Finish(battle.Winner(b.TeamOf(p)))
			case "open":
				b.SetBackfill(true)
			case "travel":
				b.After(time.Second, wrapperspb.String(string(p)))
			case "bloat":
				for range 100 {
					ballast.Spawn(b, battle.Server, wrapperspb.Bytes(make([]byte, 15<<10)))
				}
			case "crash": // after the next checkpoint
				b.After(1500*time.Millisecond, &pb.Flip{})
			}
			return nil
		}),
		battle.OnTimer(func(*battle.Battle, state, *pb.Flip) { os.Exit(3) }))
}
