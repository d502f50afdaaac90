package battle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestANewcomerTakesTheFreePlaceAndIsInTheResult(t *testing.T) {
	var joined []string
	mode := battle.Define("m", battle.Config{Teams: []int{1, 1}, TimeLimit: time.Hour, Backfill: true},
		battle.OnJoin(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
			joined = append(joined, fmt.Sprintf("%s %s %v %s", p, b.Role(p), b.Rating(p).GetMean(), b.Shared("map")))
		}), onDing(func(b *battle.Battle) { b.Finish(battle.Winner(1)) }))
	b := battletest.Start(t, mode, "m", battletest.Options{
		Shared: map[string]string{"map": "dunes"},
		Roles:  map[battle.PlayerID]string{"p1": "tank", "p2": "healer", "p4": "healer"}, Ratings: map[battle.PlayerID]float64{"p4": 1700},
	})
	if _, err := b.Fill(1); b.Vacant() || musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
		t.Fatalf("a full battle: vacant %v, %v", b.Vacant(), err)
	}
	b.Players[1].Leave()
	absent, err := b.Fill(1)
	if err != nil || b.Vacant() {
		t.Fatalf("the free place: vacant %v, %v", b.Vacant(), err)
	}
	if b.Run(sim.PlaceKept); !b.Vacant() || absent.Join() == nil {
		t.Fatal("the place of a player who never came is still kept")
	}
	newcomer, err := b.Fill(1)
	if err != nil || newcomer.Join() != nil || newcomer.Call(0, &pb.Ding{}) != nil {
		t.Fatalf("the newcomer could not play: %v", err)
	}
	if want := []string{"p1 tank 1500 dunes", "p2 healer 1500 dunes", "p4 healer 1700 dunes"}; !slices.Equal(joined, want) {
		t.Errorf("got %q, want %q", joined, want)
	}
	standings := b.Result().GetStandings()
	if s := standings[1]; len(standings) != 3 || s.GetPlayerId() != "p4" || s.GetRole() != "healer" || s.GetRating().GetMean() != 1700 {
		t.Errorf("the standings are %v", standings)
	}
}

func TestAFillIsTakenWholeAndOnce(t *testing.T) {
	wanted := true
	h := running(t, onDing(func(b *battle.Battle) { b.SetBackfill(wanted) }))
	h.Leave("b")
	fill := func(match string, want musterv1.Code, roster ...*musterv1.Participant) {
		t.Helper()
		if err := h.Fill(match, roster); musterv1.CodeOf(err) != want {
			t.Fatalf("match %s: got %v, want %v", match, err, want)
		}
	}
	const taken = musterv1.Code_CODE_UNSPECIFIED
	x, y := &musterv1.Participant{PlayerId: "x"}, &musterv1.Participant{PlayerId: "y", Team: 3}
	fill("1", musterv1.Code_CODE_CONFLICT, x)
	h.ding()
	fill("2", musterv1.Code_CODE_FULL, x, &musterv1.Participant{PlayerId: "z"})
	fill("3", musterv1.Code_CODE_CONFLICT, x, &musterv1.Participant{PlayerId: "c", Team: 3})
	fill("4", musterv1.Code_CODE_INVALID, x, &musterv1.Participant{PlayerId: "z", Team: 4})
	if h.MayJoin("x") {
		t.Fatal("a refused match has a place")
	}
	fill("5", taken, x, y)
	h.join("x")
	wanted = false
	h.ding()
	fill("5", taken, x, y)
	if h.join("y"); len(h.Roster()) != 6 || h.MayJoin("b") || h.MayYetPlay("b") || !h.MayYetPlay("y") {
		t.Errorf("the roster is %v", h.Roster())
	}
}

func TestAVacancyIsToldAtEachChangeAndOnceASecondUntilItCloses(t *testing.T) {
	h := hostOf(t, battle.Config{Backfill: true}, sim.Params{}, onDing(func(b *battle.Battle) { b.SetBackfill(true) }))
	h.join("a", "b", "c")
	var told []string
	run := func(d time.Duration) {
		for end := h.Elapsed() + d; h.Elapsed() < end; {
			h.Tick()
			if v := h.Vacancy(); v != nil {
				told = append(told, fmt.Sprint(v.GetVersion(), len(v.GetHolders()), v.GetFormer(), v.GetClosed()))
			}
		}
	}
	if run(time.Second); told != nil {
		t.Fatalf("a battle that no queue began told %q", told)
	}
	h.ding()
	run(1500 * time.Millisecond)
	h.Leave("b")
	run(500 * time.Millisecond)
	if want := []string{"1 4 [] false", "2 4 [] false", "3 3 [b] false"}; !slices.Equal(told, want) {
		t.Fatalf("got %q, want %q", told, want)
	}

	run(sim.PlaceKept) // d never came
	if err := h.Fill("1", []*musterv1.Participant{{PlayerId: "x", Team: 2}}); err != nil {
		t.Fatal(err)
	}
	if err := h.Join("d"); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL || !h.MayYetPlay("d") {
		t.Errorf("the latecomer got %v", err)
	}
	h.Abort(musterv1.Ending_ENDING_FINISHED)
	if last, more := h.Vacancy(), h.Vacancy(); !last.GetClosed() || more != nil {
		t.Errorf("at the end it told %v and %v", last, more)
	}
}
