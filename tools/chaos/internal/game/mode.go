package game

import (
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

// The modes differ only in their teams.
const (
	Solo  = "solo"
	Duel  = "duel"
	Pairs = "pairs"
)

// Ticks names the stream of a battle's own messages, one at each tick.
const Ticks = "ticks"

// BattleTime is long enough for checkpoints, and for a fault to find battles under way.
const BattleTime = 3 * time.Second

// mode numbers its ticks, and sends each call back to its caller. Scores are random,
// so two copies of a battle would not come to the same result.
func (g *game) mode(name string, teams ...int) muster.Part {
	skips := func(m *pb.Numbered) bool { return g.flaws.Has(flaw.Stutter) && m.GetNumber()%10 == 3 }
	return battle.Define(name, battle.Config{Teams: teams, TickRate: 10, TimeLimit: BattleTime},
		battle.OnTick(func(b *battle.Battle, s *pb.Numbered) {
			if s.Stream, s.Number = Ticks, s.Number+1; !skips(s) {
				b.Send(battle.Everyone(), s)
			}
			for _, p := range b.Players() {
				if g.flaws.Has(flaw.SecondBattle) && s.Number == 10 && name == Duel {
					b.Travel(p, battle.Destination{Mode: Solo}, nil)
				}
			}
		}),
		battle.OnCall(func(b *battle.Battle, _ *pb.Numbered, p battle.PlayerID, m *pb.Numbered) error {
			if b.AddScore(p, b.Rand().IntN(100)); !skips(m) {
				b.Send(battle.Player(p), m)
			}
			return nil
		}))
}
