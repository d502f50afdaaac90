package battle_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestABattleThatIsRestoredAfterEveryTickGoesOnTheSame(t *testing.T) {
	busy := battle.Define("m", battle.Config{Teams: []int{2, 1}, Classes: allKinds, TimeLimit: 4 * time.Second, Spectators: 1, Backfill: true},
		battle.OnStart(func(_ *battle.Battle, s *pb.Chest) { s.Stock = map[string]uint32{} }),
		battle.OnTick(func(b *battle.Battle, s *pb.Chest) {
			stir(b, runners, &pb.Runner{}, 1)
			stir(b, letters, &pb.Note{}, 1)
			stir(b, chests, &pb.Chest{Gold: 1}, 6)
			for e := range runners.All(b) {
				if was, ok := e.Ago(200 * time.Millisecond); ok {
					s.Gold += was.GetCoins() + 1
				}
			}
			if timer := b.After(time.Duration(b.Rand().IntN(1000))*time.Millisecond, &pb.Note{Text: b.Shared("map")}); timer%3 == 0 {
				b.Cancel(timer - 1)
			}
		}),
		battle.OnTimer(func(b *battle.Battle, s *pb.Chest, m *pb.Note) {
			s.Stock[m.GetText()]++ // a map that was empty when it was saved
			b.AddScore(b.Players()[b.Rand().IntN(len(b.Players()))], 1)
			b.Send(battle.Everyone(), m)
		}))
	for seed := range uint64(5) {
		battletest.CheckRestore(t, busy, "m", battletest.Options{Seed: seed, Shared: map[string]string{"map": "dunes"}}, func(b *battletest.Battle) {
			_, err := b.Watch()
			b.Run(time.Second)
			b.Players[0].Leave()
			newcomer, refusal := b.Fill(0)
			if b.Run(time.Second); err != nil || refusal != nil || newcomer.Join() != nil {
				t.Fatal("a spectator or a newcomer was refused", err, refusal)
			}
			if b.Run(time.Hour); b.Result().GetStandings()[0].GetScore() == 0 {
				t.Errorf("the result is %v", b.Result())
			}
		})
	}
}

// verdict takes a test's failure in its place.
type verdict struct {
	testing.TB
	failure string
}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestTheKitFindsStateThatIsKeptInTheWrongPlace(t *testing.T) {
	var (
		ticks uint32
		mine  *pb.Runner
	)
	for name, hooks := range map[string][]battle.Hook[*pb.Chest]{
		"a variable": {
			battle.OnStart(func(*battle.Battle, *pb.Chest) { ticks = 0 }),
			battle.OnTick(func(_ *battle.Battle, s *pb.Chest) { ticks++; s.Gold = ticks }),
		},
		"a pointer into an entity": {
			battle.OnJoin(func(b *battle.Battle, _ *pb.Chest, p battle.PlayerID) {
				mine = runners.Spawn(b, p, &pb.Runner{}).Edit()
			}),
			battle.OnTick(func(b *battle.Battle, s *pb.Chest) {
				for e := range runners.All(b) {
					e.Edit().Coins++
				}
				s.Gold = mine.GetCoins()
			}),
		},
		"a message in two places": {
			battle.OnStart(func(_ *battle.Battle, s *pb.Chest) { coin := &pb.Coin{}; s.Coins = []*pb.Coin{coin, coin} }),
			battle.OnTick(func(_ *battle.Battle, s *pb.Chest) { s.Coins[0].X++ }),
		},
	} {
		v, done := &verdict{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			mode := battle.Define("m", battle.Config{Teams: []int{1}, Classes: allKinds}, hooks...)
			battletest.CheckRestore(v, mode, "m", battletest.Options{}, func(b *battletest.Battle) { b.Run(time.Second) })
		}()
		if <-done; !strings.Contains(v.failure, "at 100ms") || !strings.Contains(v.failure, "the private state") {
			t.Errorf("%s: the kit said %q", name, v.failure)
		}
	}
}

func TestAMoveResendsOnlyWhatAClientHasNotAcknowledged(t *testing.T) {
	h := running(t, battle.OnJoin(join), onDing(func(b *battle.Battle) {
		first, _ := runners.Get(b, 1)
		second, _ := runners.Get(b, 2)
		first.Edit().Coins++
		second.Remove()
	}))
	h.ding() // which is not committed yet
	h.reload(true)
	h.Tick()
	h.expect("a: +1 -2", "b: +1 -2", "c: +1 -2", "d: +1 -2")
	h.Tick()
	h.expect()
	if got := h.ClassTraffic(h.Mode().Classes[0]).Count; got != 8 {
		t.Errorf("%d records were sent, and not two to each player", got)
	}
}

func TestACheckpointOfAStillBattleDiffersOnlyInItsTickAndBringsItsPlayersBack(t *testing.T) {
	joins := 0
	h := running(t, battle.OnJoin(func(b *battle.Battle, s *pb.Round, p battle.PlayerID) { joins++; join(b, s, p) }),
		onDing(func(b *battle.Battle) { b.Travel("a", battle.Destination{Mode: "m"}, nil) }))
	first, _ := h.Save(false)
	h.Tick()
	h.flush()
	second, _ := h.Save(false)
	if first.Tick++; !proto.Equal(first, second) {
		t.Errorf("got\n%v\n%v", first, second)
	}
	h.ding()
	h.reload(false)
	h.Rewound()
	h.join("a")
	h.expect("a: Joined +1 +2 +3 +4")
	h.Call("a", h.request(1, 0, &pb.Ding{})) // the trip that was being arranged has failed
	if h.expect("a: ok"); joins != 4 {
		t.Errorf("OnJoin ran %d times", joins)
	}
}

func TestABuildThatWouldLoseAnythingOfABattleRefusesIt(t *testing.T) {
	h := running(t, battle.OnStart(start), battle.OnJoin(join), battle.OnTimer(timeUp))
	unknown := protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1)
	for want, change := range map[string]func(*nodev1.SavedBattle){
		"format 2":             func(s *nodev1.SavedBattle) { s.Format++ },
		"tick rate":            func(s *nodev1.SavedBattle) { s.TickRate++ },
		"classes":              func(s *nodev1.SavedBattle) { s.Classes = s.Classes[1:] },
		"is no coins.v1.Coin":  func(s *nodev1.SavedBattle) { s.State.TypeUrl = "coins.v1.Coin" },
		"Round has no field":   func(s *nodev1.SavedBattle) { s.State.Value = unknown },
		"Runner has no field":  func(s *nodev1.SavedBattle) { s.Entities[0].Past[0].State = unknown },
		"no hook for a coins":  func(s *nodev1.SavedBattle) { s.Timers[0].Message.TypeUrl = "coins.v1.Ding" },
		"has no class":         func(s *nodev1.SavedBattle) { s.Entities[0].Class = 9 },
		"repeated or in no te": func(s *nodev1.SavedBattle) { s.Players[1].Participant = &musterv1.Participant{PlayerId: "a"} },
	} {
		saved, _ := h.Save(false)
		change(saved)
		if _, err := sim.Load(h.Mode(), sim.Params{}, saved); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	game, _ := spec.Assemble(mode)
	rules := spec.All[*sim.Mode](game)[0]
	b := sim.New(rules, sim.Params{Roster: []*musterv1.Participant{{PlayerId: "a"}}})
	_ = b.Join("a")
	b.Flush(func(string, *musterv1.Frame, bool) {})
	saved, _ := b.Save(true)
	data, _ := proto.Marshal(saved)
	for i := range data {
		f.Add(append(append(data[:i:i], data[i]^3), data[i+1:]...))
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		if s := new(nodev1.SavedBattle); proto.Unmarshal(data, s) == nil {
			if b, err := sim.Load(rules, sim.Params{Log: slog.New(slog.DiscardHandler)}, s); err == nil {
				b.Tick()
				b.Flush(func(string, *musterv1.Frame, bool) {})
			}
		}
	})
}
