package battle_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// summary gives the ending, the winners, and each standing as rank, player and score.
func summary(r *musterv1.Result) string {
	text := fmt.Sprint(r.GetEnding(), r.GetWinners())
	for _, s := range r.GetStandings() {
		text += fmt.Sprintf(" %d%s=%d", s.GetRank(), s.GetPlayerId(), s.GetScore())
	}
	return text
}

func TestTimersFireByTickThenInTheOrderSetAndBeforeOnTick(t *testing.T) {
	var fired []string
	h := running(t,
		battle.OnStart(func(b *battle.Battle, _ *pb.Round) {
			note := &pb.Note{}
			for _, d := range []time.Duration{math.MaxInt64, 101 * time.Millisecond, 100 * time.Millisecond, 51 * time.Millisecond, -time.Hour} {
				note.Text = d.String()
				b.After(d, note)
			}
			b.Cancel(b.After(0, &pb.Note{Text: "cancelled"}))
		}),
		battle.OnTimer(func(_ *battle.Battle, _ *pb.Round, m *pb.Note) { fired = append(fired, m.Text) }),
		battle.OnTick(func(b *battle.Battle, _ *pb.Round) { fired = append(fired, fmt.Sprint("@", b.Elapsed())) }))
	h.Tick()
	h.Tick()
	if want := []string{"-1h0m0s", "@50ms", "100ms", "51ms", "@100ms", "101ms", "@150ms"}; !slices.Equal(fired, want) {
		t.Errorf("got %v, want %v", fired, want)
	}
}

func TestTeamsAreRankedByTheirSumAndATieForFirstIsADraw(t *testing.T) {
	for want, scores := range map[string][4]int{
		"ENDING_FINISHED [a b] 1b=3 1a=2 2c=4 3d=0":               {2, 3, 4, 0},
		"ENDING_FINISHED [] 1c=5 1b=3 1a=2 3d=1":                  {2, 3, 5, 1},
		"ENDING_FINISHED [d] 1d=-1 2a=-1 2b=-1 2c=-2":             {-1, -1, -2, -1},
		"ENDING_FINISHED [c] 1c=2147483647 2a=0 2b=0 3d=-1000000": {0, 0, math.MaxInt, -1e6},
	} {
		h := running(t, onDing(func(b *battle.Battle) {
			for i, p := range b.Players() {
				b.AddScore(p, scores[i])
			}
			b.Finish(b.RankByScore())
		}))
		h.ding()
		if got := summary(h.Result()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFinishLetsTheHookEndAndThenNothingRuns(t *testing.T) {
	ticks := 0
	h := running(t,
		battle.OnTick(func(*battle.Battle, *pb.Round) { ticks++ }),
		battle.OnLeave(func(*battle.Battle, *pb.Round, battle.PlayerID) { t.Error("OnLeave ran after the end") }),
		onDing(func(b *battle.Battle) {
			b.Finish(battle.Winner(1))
			b.Finish(battle.Winner(2))
			b.AddScore("a", 1)
			notes.Spawn(b, "a", &pb.Note{})
		}))
	h.ding()
	h.expect("a: +1")
	h.Tick()
	h.Leave("a")
	if got, want := summary(h.Result()), "ENDING_FINISHED [c] 1c=0 2a=1 2b=0 2d=0"; got != want || ticks != 1 {
		t.Errorf("got %s after %d ticks, want %s after 1", got, ticks, want)
	}
	if code := musterv1.CodeOf(h.Join("b")); code != musterv1.Code_CODE_FINISHED {
		t.Errorf("joining after the end: %v", code)
	}
}

func TestTheConfiguredTimeLimitFinishesTheBattleAsOnRankSays(t *testing.T) {
	h := newHost(t, sim.Params{TimeLimit: time.Second}, battle.OnRank(func(b *battle.Battle, _ *pb.Round) battle.Ranking {
		if b.Elapsed() != time.Second || b.TimeLimit() != time.Second {
			t.Errorf("ranked after %v of %v", b.Elapsed(), b.TimeLimit())
		}
		return battle.Ranking{{3}, {2}, {0}} // team 3 has no players
	}))
	h.join("a")
	for range 20 {
		h.Tick()
	}
	if got, want := summary(h.Result()), "ENDING_FINISHED [d] 1d=0 2a=0 2b=0 3c=0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABattleIsAbandonedWhenItsLastPlayerLeaves(t *testing.T) {
	var left []battle.PlayerID
	h := newHost(t, sim.Params{}, battle.OnLeave(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
		left = append(left, p)
		b.AddScore(p, len(left))
	}))
	h.join("a")
	h.Leave("a") // the others may still come
	h.Leave("a")
	h.Leave("b") // never joined
	if again, stranger := h.Join("a"), h.Join("x"); musterv1.CodeOf(again) != musterv1.Code_CODE_CONFLICT || musterv1.CodeOf(stranger) != musterv1.Code_CODE_FORBIDDEN {
		t.Errorf("joining again: %v; as a stranger: %v", again, stranger)
	}
	h.join("c")
	h.Tick()
	h.Leave("c")
	if got, want := summary(h.Result()), "ENDING_ABANDONED [c] 1c=2 2a=1 2b=0 3d=0"; got != want || len(left) != 2 {
		t.Errorf("got %s after %v left, want %s", got, left, want)
	}
}

func TestABattleThatNobodyJoinsHasNoWinner(t *testing.T) {
	h := newHost(t, sim.Params{}, battle.OnRank(func(*battle.Battle, *pb.Round) battle.Ranking { return battle.Winner(0) }))
	h.Tick()
	if got, want := summary(h.Result()), "ENDING_ABANDONED [] 1a=0 1b=0 1c=0 1d=0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnBeginRunsOnceAheadOfTimersAndKnowsWhoNeverCame(t *testing.T) {
	var seen []string
	mode := battle.Define("m", battle.Config{Teams: []int{1, 1}},
		battle.OnStart(func(b *battle.Battle, _ *pb.Round) { b.After(0, &pb.TimeUp{}) }),
		battle.OnBegin(func(b *battle.Battle, _ *pb.Round) { seen = append(seen, fmt.Sprint(b.Present("p1"), b.Present("p2"))) }),
		battle.OnTimer(func(*battle.Battle, *pb.Round, *pb.TimeUp) { seen = append(seen, "timer") }))
	b := battletest.New(t, mode, "m", battletest.Options{})
	if err := b.Players[1].Join(); err != nil || len(seen) > 0 {
		t.Fatalf("before the clock: %q, %v", seen, err)
	}
	if b.Run(time.Second); !slices.Equal(seen, []string{"false true", "timer"}) {
		t.Errorf("got %q", seen)
	}
}
