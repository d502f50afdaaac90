package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/game/battle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const cavesName = "caves"

// Under that name, the test binary is a game of its own. So it is as the stand-in of
// `muster dev`, which is started under the real name.
func init() {
	if filepath.Base(os.Args[0]) == cavesName || len(os.Args) > 1 && os.Args[1] == "standin" {
		muster.Main(caves("cave"), caves("duel")) // deploy/cluster.yaml has settings for the second
	}
}

func cavesBinary(t *testing.T) string {
	path := filepath.Join(t.TempDir(), cavesName)
	check(t, os.Symlink(must(os.Executable())(t), path))
	return path
}

// caves is a mode in which a Walk of more than a metre is refused, a Flip panics, a string
// sends its caller to "mode:NAME" or "battle:ID", and chunks go to everyone else.
func caves(name string) muster.Part {
	walkers := battle.NewClass[*pb.Walker](battle.Everyone())
	return battle.Define(name, battle.Config{Teams: []int{2}, Classes: battle.Classes{walkers}, Spectators: 1},
		battle.OnJoin(func(b *battle.Battle, _ *pb.Hall, p battle.PlayerID) { walkers.Spawn(b, p, nil) }),
		battle.OnArrive(func(b *battle.Battle, _ *pb.Hall, p battle.PlayerID, was *pb.Walker) {
			me, _ := walkers.OwnedBy(b, p)
			me.Edit().X = was.GetX()
		}),
		battle.OnOwnerCall(func(_ *battle.Battle, _ *pb.Hall, me battle.Entity[*pb.Walker], m *pb.Walk) error {
			if m.GetX() > 1 {
				return battle.Reject("too_fast")
			}
			me.Edit().X += m.GetX()
			return nil
		}),
		battle.OnCall(func(*battle.Battle, *pb.Hall, battle.PlayerID, *pb.Flip) error { panic("flipped") }),
		battle.OnCall(func(b *battle.Battle, _ *pb.Hall, p battle.PlayerID, m *wrapperspb.StringValue) error {
			kind, name, _ := strings.Cut(m.GetValue(), ":")
			me, _ := walkers.OwnedBy(b, p)
			b.Travel(p, map[string]battle.Destination{"mode": {Mode: name}, "battle": {Battle: name}}[kind], me.View())
			return nil
		}),
		battle.OnTravel(func(b *battle.Battle, _ *pb.Hall, p battle.PlayerID, trip battle.Trip) {
			if trip.Err != nil {
				b.Send(battle.Player(p), musterv1.Public(trip.Err))
			}
		}),
		battle.OnChunk(func(b *battle.Battle, _ *pb.Hall, p battle.PlayerID, c battle.Chunk) {
			b.SendChunk(battle.AllBut(p), c)
		}))
}
