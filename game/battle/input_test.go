package battle_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func kit(t *testing.T, config battle.Config, hooks ...hook) *battletest.Battle {
	t.Helper()
	config.Classes = allKinds
	return battletest.Start(t, battle.Define("m", config, hooks...), "m", battletest.Options{})
}

func TestInputsAreHandledOnceAndInOrderAndAFloodWaitsItsTurn(t *testing.T) {
	var handled []uint32
	h := running(t, battle.OnCall(func(_ *battle.Battle, _ *pb.Round, _ battle.PlayerID, m *pb.Grab) error {
		handled = append(handled, m.Coin)
		return nil
	}))
	report := func(from, to uint32) {
		r := new(musterv1.Report)
		for n := from; n <= to; n++ {
			r.Calls = append(r.Calls, &musterv1.Call{Input: n, Message: h.request(0, 0, &pb.Grab{Coin: n}).Message})
		}
		h.Report("a", r)
	}
	report(2, 3) // after a gap
	report(1, 2)
	report(1, 100)
	if len(handled) != sim.MaxCalls {
		t.Errorf("%d inputs were handled in one tick", len(handled))
	}
	h.Tick()
	report(60, 100)
	if len(handled) != 100 || !slices.IsSorted(handled) || len(slices.Compact(handled)) != 100 {
		t.Errorf("handled %v", handled)
	}
}

func TestABadInputIsRefusedByNameAndDoesNotHoldUpTheNext(t *testing.T) {
	b := kit(t, battle.Config{Teams: []int{2}}, battle.OnJoin(join),
		battle.OnOwnerCall(func(_ *battle.Battle, _ *pb.Round, r battle.Entity[*pb.Runner], m *pb.Coin) error {
			r.Edit().X = m.X
			return nil
		}))
	p := b.Players[0]
	got := []error{p.Input(2, &pb.Coin{}), p.Input(1, &pb.Ding{}), p.Input(1, &pb.Coin{X: float32(math.NaN())}), p.Input(1, &pb.Coin{X: 3})}
	for i, want := range []musterv1.Code{musterv1.Code_CODE_FORBIDDEN, musterv1.Code_CODE_UNKNOWN_MESSAGE, musterv1.Code_CODE_INVALID} {
		if musterv1.CodeOf(got[i]) != want {
			t.Errorf("input %d: got %v, want %v", i+1, got[i], want)
		}
	}
	if x := battletest.Own[*pb.Runner](p).State.X; got[3] != nil || x != 3 {
		t.Errorf("the good input gave %v and x = %v", got[3], x)
	}
}

func TestAValidatorRefusesBeforeTheHandlerAndMayDisconnect(t *testing.T) {
	var handled, left int
	b := kit(t, battle.Config{Teams: []int{2}},
		battle.OnValidate(func(_ *battle.Battle, _ *pb.Round, _ battle.PlayerID, m *pb.Grab) error {
			return []error{nil, battle.Reject("no"), battle.Disconnect("cheat")}[m.Coin]
		}),
		battle.OnCall(func(*battle.Battle, *pb.Round, battle.PlayerID, *pb.Grab) error { handled++; return nil }),
		battle.OnLeave(func(*battle.Battle, *pb.Round, battle.PlayerID) { left++ }))
	p := b.Players[0]
	for coin, want := range []error{nil, battle.Reject("no"), battle.Reject("cheat")} {
		if err := p.Call(0, &pb.Grab{Coin: uint32(coin)}); !errors.Is(err, want) || (p.Closed() != nil) != (coin == 2) {
			t.Errorf("got %v, want %v; closed with %v", err, want, p.Closed())
		}
	}
	if handled != 1 || left != 1 || p.Join() == nil || b.Result() != nil {
		t.Errorf("%d handled, %d left, result %v", handled, left, b.Result())
	}
}

func TestARejectionFollowsTheAuthoritativeStateOnItsChannel(t *testing.T) {
	h := running(t, battle.OnJoin(join), battle.OnOwnerCall(grab), battle.OnTick(func(b *battle.Battle, _ *pb.Round) {
		r, _ := runners.Get(b, 1)
		r.Edit().X++
	}))
	h.Tick()
	h.Flush(func(string, *musterv1.Frame, bool) {}) // lost
	h.Call("a", h.request(0, 1, &pb.Grab{}))
	h.expect("a: +1 rejected")
}

func TestAHandlerReadsEntitiesAsTheCallerSawThemUpToTheLimit(t *testing.T) {
	var seen string
	b := kit(t, battle.Config{Teams: []int{1}, Rewind: 200 * time.Millisecond}, battle.OnJoin(join),
		battle.OnTick(func(b *battle.Battle, _ *pb.Round) {
			r, _ := runners.Get(b, 1)
			if r.Edit().X++; r.View().X == 19 {
				runners.Spawn(b, battle.Server, &pb.Runner{})
			}
		}),
		onDing(func(b *battle.Battle) {
			old, _ := runners.Get(b, 1)
			young, _ := runners.Get(b, 2)
			was, _ := old.Seen()
			_, existed := young.Seen()
			seen = fmt.Sprint(was.X, b.Lag(), existed)
		}))
	b.Run(950 * time.Millisecond)
	p := b.Players[0]
	for lag, want := range map[time.Duration]string{
		0: "20 0s true", -time.Hour: "20 0s true", 50 * time.Millisecond: "19 50ms true", 150 * time.Millisecond: "17 150ms false", time.Hour: "16 200ms false",
	} {
		if p.Lag = lag; p.Call(0, &pb.Ding{}) != nil || seen != want {
			t.Errorf("%v behind: saw %q, want %q", lag, seen, want)
		}
	}
}

func TestEachAudienceGetsItsEventsAndChunksOnEitherChannel(t *testing.T) {
	for want, to := range map[string]battle.Audience{
		"1234s": battle.Everyone(), "2": battle.Player("p2"), "14": battle.Players("p4", "p1", "stranger"), "34": battle.Team(1),
		"234s": battle.AllBut("p1"), "s": battle.Spectators(), "23s": battle.Near(&pb.Coin{X: 15}, 5), "": battle.Team(-1),
	} {
		var stats battle.Stats
		b := kit(t, battle.Config{Teams: []int{2, 2}, Spectators: 1},
			battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
				runners.Spawn(b, p, &pb.Runner{X: float32(10 * slices.Index(b.Players(), p))})
			}),
			battle.OnChunk(func(b *battle.Battle, _ *pb.Round, _ battle.PlayerID, c battle.Chunk) {
				b.Send(to, &pb.Ding{})
				b.SendUnreliable(to, &pb.Ding{})
				b.SendChunk(to, c)
				stats = b.Stats()
			}))
		watcher, err := b.Watch()
		if err != nil {
			t.Fatal(err)
		}
		b.Players[0].SendChunk(battle.Chunk{Channel: 3, Data: []byte("hi")})
		b.Tick()
		for i, p := range append(b.Players, watcher) {
			n := strings.Count(want, "1234s"[i:i+1])
			if dings := len(battletest.Events[*pb.Ding](p)); dings != 2*n || len(p.Chunks()) != n {
				t.Errorf("audience %q: %s got %d events and the chunks %v", want, p.ID, dings, p.Chunks())
			}
		}
		if got := stats.Events["coins.v1.Ding"].Count; int(got) != 2*len(want) {
			t.Errorf("audience %q: %d events were counted", want, got)
		}
	}
}

func TestASpectatorSeesNoSecretsMakesNoCallsAndKeepsNoBattleAlive(t *testing.T) {
	if _, err := kit(t, battle.Config{Teams: []int{1}}, onDing(nil)).Watch(); musterv1.CodeOf(err) != musterv1.Code_CODE_FORBIDDEN {
		t.Errorf("watching a mode without spectators: %v", err)
	}
	b := kit(t, battle.Config{Teams: []int{1}, Spectators: 1}, onDing(nil), battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
		chests.Spawn(b, p, &pb.Chest{X: 1000, Secret: "s"})
	}))
	watcher, err := b.Watch()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.Watch(); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
		t.Errorf("a second spectator: %v", err)
	}
	if seen := battletest.Entities[*pb.Chest](watcher); len(seen) != 1 || seen[0].State.Secret != "" {
		t.Errorf("the spectator sees %v", seen)
	}
	if err := watcher.Call(0, &pb.Ding{}); musterv1.CodeOf(err) != musterv1.Code_CODE_FORBIDDEN {
		t.Errorf("a spectator's call: %v", err)
	}
	b.Players[0].Leave()
	if r := b.Result(); r.GetEnding() != musterv1.Ending_ENDING_ABANDONED || len(r.Standings) != 1 {
		t.Errorf("the result is %v", r)
	}
}

func TestAPanicInARuleOfRelevancyIsAFault(t *testing.T) {
	broken := battle.NewClass[*pb.Note](battle.When(func(*battle.Battle, battle.PlayerID, battle.Entity[*pb.Note]) bool { panic("boom") }))
	h := hostOf(t, battle.Config{Classes: battle.Classes{broken}}, sim.Params{},
		battle.OnStart(func(b *battle.Battle, _ *pb.Round) { broken.Spawn(b, battle.Server, nil) }))
	h.join("a")
	if h.expect("a: Joined"); h.Result().GetEnding() != musterv1.Ending_ENDING_FAULT {
		t.Errorf("the result is %v", h.Result())
	}
}

func TestAFloodOfChunksDoesNotEndABattleThatRelaysThem(t *testing.T) {
	h := running(t, battle.OnChunk(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID, c battle.Chunk) {
		b.SendChunk(battle.AllBut(p), c)
	}))
	for range 2 * sim.MaxEvents {
		h.Chunk("a", &musterv1.Chunk{})
	}
	if h.Tick(); h.Result() != nil {
		t.Errorf("the result is %v", h.Result())
	}
}
