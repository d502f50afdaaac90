package battle_test

import (
	"slices"
	"testing"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestJoinedComesFirstThenFullStateThenEvents(t *testing.T) {
	h := newHost(t, sim.Params{}, battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
		b.Send(battle.Everyone(), &pb.Ding{})
		runners.Spawn(b, p, &pb.Runner{})
	}))
	h.join("a")
	h.expect("a: Joined +1 Ding")
	h.Tick()
	h.join("c")
	h.expect("a: +2 Ding", "c: Joined +1 +2 Ding")
}

func TestASecondLinkGetsFullStateAndNothingMeantForTheFirst(t *testing.T) {
	h := running(t, battle.OnJoin(join))
	h.ding() // refused, and not yet flushed
	h.join("a")
	h.expect("a: Joined +1 +2 +3 +4")
}

func TestStateSetBeforeAnEventArrivesAheadOfItAndOfTheResponse(t *testing.T) {
	h := running(t, battle.OnJoin(join), onDing(func(b *battle.Battle) {
		r, _ := runners.OwnedBy(b, "b")
		r.Edit().Coins++
		b.Send(battle.Player("c"), &pb.Note{})
		b.Send(battle.Team(0), &pb.Grab{})
		b.Send(battle.Everyone(), &pb.Ding{})
	}))
	h.Call("a", h.request(7, 0, &pb.Ding{}))
	h.expect("a: +2 Grab Ding ok", "b: +2 Grab Ding", "c: +2 Note Ding", "d: +2 Ding")
}

func TestOnlyChangedEntitiesAreSentAndOncePerTick(t *testing.T) {
	h := running(t, battle.OnJoin(join), onDing(func(b *battle.Battle) {
		for r := range runners.All(b) {
			r.Edit().X = 0 // as it was
		}
		r, _ := runners.Get(b, 3)
		r.Edit().Coins++
	}))
	h.Tick()
	h.expect()
	h.ding()
	h.ding()
	h.expect()
	h.Tick()
	h.expect("a: +3", "b: +3", "c: +3", "d: +3")
	h.Tick()
	h.expect()
}

func TestAnEntityComesIntoViewAndLeavesItAsTheViewerMoves(t *testing.T) {
	h := running(t, battle.OnJoin(join),
		battle.OnStart(func(b *battle.Battle, _ *pb.Round) { coins.Spawn(b, battle.Server, &pb.Coin{X: 50, Z: 25}) }),
		onDing(func(b *battle.Battle) {
			r, _ := runners.OwnedBy(b, "a")
			r.Edit().X += 25
		}))
	for _, a := range []string{"a: +2", "a: +1 +2", "a: +2 -1"} {
		h.ding()
		h.Tick()
		h.expect(a, "b: +2", "c: +2", "d: +2")
	}
}

func TestAnOwnerOnlyEntityFollowsItsOwner(t *testing.T) {
	h := running(t, onDing(func(b *battle.Battle) {
		if note, ok := notes.OwnedBy(b, "a"); ok {
			note.SetOwner("c")
			return
		}
		notes.Spawn(b, "a", &pb.Note{})
		notes.Spawn(b, battle.Server, &pb.Note{})
	}))
	h.ding()
	h.Tick()
	h.expect("a: +1")
	h.ding()
	h.Tick()
	h.expect("a: -1", "c: +1")
}

func TestAllVisitsOldestFirstWhileTheLoopSpawnsAndRemoves(t *testing.T) {
	var visited []uint32
	h := running(t, battle.OnJoin(join), onDing(func(b *battle.Battle) {
		for r := range runners.All(b) {
			visited = append(visited, r.ID())
			if next, ok := runners.Get(b, r.ID()+1); ok {
				next.Remove()
			}
			runners.Spawn(b, battle.Server, r.View())
		}
		if _, ok := coins.Get(b, 1); ok {
			t.Error("a runner was found as a coin")
		}
	}))
	h.ding()
	h.Tick()
	if !slices.Equal(visited, []uint32{1, 3}) {
		t.Errorf("visited %v", visited)
	}
	if got := h.flush()["a"]; got != "+5 +6 -2 -4" {
		t.Errorf("sent %q", got)
	}
}

func TestAuditFindsAWriteThroughView(t *testing.T) {
	h := running(t, battle.OnJoin(join), onDing(func(b *battle.Battle) {
		r, _ := runners.Get(b, 1)
		r.View().Coins++
	}))
	if err := h.Audit(); err != nil {
		t.Fatal(err)
	}
	h.ding()
	if h.Audit() == nil {
		t.Error("the write went unnoticed")
	}
}

func TestTheSeedDecidesTheBattle(t *testing.T) {
	frames := func(seed uint64) (all []string) {
		h := newHost(t, sim.Params{Seed: seed}, battle.OnStart(start), battle.OnJoin(join), battle.OnTimer(timeUp))
		h.join("a", "c")
		h.Flush(func(_ string, f *musterv1.Frame, _ bool) { all = append(all, f.String()) })
		return all
	}
	if first := frames(1); !slices.Equal(first, frames(1)) || slices.Equal(first, frames(2)) {
		t.Error("want the same frames from one seed, and others from another")
	}
}
