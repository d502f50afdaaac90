package battle_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestATravellerArrivesWithItsStateOrStaysWhereItWas(t *testing.T) {
	var story []string
	mode := battle.Define("m", battle.Config{Teams: []int{1, 1}, Classes: allKinds}, battle.OnJoin(join),
		battle.OnCall(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID, _ *pb.Ding) error {
			if !b.Travel(p, battle.Destination{Mode: "m"}, &pb.Grab{Coin: 7}) || b.Travel(p, battle.Destination{Mode: "m"}, nil) {
				t.Error("want the first trip to start, and no second")
			}
			return nil
		}),
		battle.OnArrive(func(b *battle.Battle, _ *pb.Round, p battle.PlayerID, m *pb.Grab) {
			r, _ := runners.OwnedBy(b, p)
			r.Edit().Coins = m.Coin
		}),
		battle.OnTravel(func(_ *battle.Battle, _ *pb.Round, _ battle.PlayerID, trip battle.Trip) {
			if trip.Err != nil {
				trip.Battle = musterv1.CodeOf(trip.Err).Name()
			}
			story = append(story, trip.Battle)
		}),
		battle.OnLeave(func(_ *battle.Battle, _ *pb.Round, p battle.PlayerID) { story = append(story, fmt.Sprint(p, " left")) }))
	home := battletest.Start(t, mode, "m", battletest.Options{})
	away := battletest.Start(t, mode, "m", battletest.Options{ID: "away", Teams: []int{1, 0}})
	full := kit(t, battle.Config{Teams: []int{1}}, onDing(nil))
	unready := battletest.Start(t, battle.Define("m", battle.Config{Teams: []int{2}}, onDing(nil)), "m", battletest.Options{Teams: []int{1}})

	p := home.Players[1]
	var there *battletest.Player
	for _, to := range []*battletest.Battle{nil, full, unready, away} {
		if err := p.Call(0, &pb.Ding{}); err != nil {
			t.Fatal(err)
		}
		if err := p.Call(0, &pb.Ding{}); musterv1.CodeOf(err) != musterv1.Code_CODE_CONFLICT {
			t.Errorf("a call on the way: %v", err)
		}
		if to == nil {
			p.FailTravel()
		} else {
			there, _ = p.Arrive(to)
		}
	}
	if want := []string{"unavailable", "full", "unknown_message", "away", "p2 left"}; !slices.Equal(story, want) {
		t.Fatalf("got %q, want %q", story, want)
	}
	if coins := battletest.Own[*pb.Runner](there).State.Coins; coins != 7 || there.Team != 1 || p.Closed() == nil {
		t.Errorf("arrived in team %d with %d coins; the old link is %v", there.Team, coins, p.Closed())
	}
	if told := battletest.Events[*musterv1.Arrived](away.Players[0]); len(told) != 1 {
		t.Errorf("the resident was told %v", told)
	}
}

func TestOfAnArrivalAndAWithdrawalOnlyTheFirstSucceeds(t *testing.T) {
	for _, arriveFirst := range []bool{true, false} {
		h := running(t, onDing(nil))
		trip := &nodev1.Trip{PlayerId: "x", FromBattle: "b0", Number: 1}
		if err := h.Invite(&nodev1.Invite{Player: &musterv1.Participant{PlayerId: "x"}, Trip: trip}); err != nil {
			t.Fatal(err)
		}
		var arrival error
		if arriveFirst {
			arrival = h.Join("x")
		}
		withdrawal := h.Withdraw(trip)
		if !arriveFirst {
			arrival = h.Join("x")
		}
		if (arrival == nil) != arriveFirst || (withdrawal == nil) == arriveFirst {
			t.Errorf("the arrival gave %v and the withdrawal %v", arrival, withdrawal)
		}
	}
}

func TestAPlaceThatIsKeptForOneTravellerIsNotGivenToAnother(t *testing.T) {
	h := running(t, onDing(nil)) // with one free place
	invite := func(id string) error {
		return h.Invite(&nodev1.Invite{Player: &musterv1.Participant{PlayerId: id}, Trip: &nodev1.Trip{PlayerId: id}})
	}
	if first, second := invite("x"), invite("y"); first != nil || musterv1.CodeOf(second) != musterv1.Code_CODE_FULL {
		t.Fatalf("got %v and %v", first, second)
	}
	for h.Elapsed() < 3*sim.TripTimeout {
		h.Tick()
	}
	if err := invite("y"); err != nil {
		t.Errorf("after the first has lapsed: %v", err)
	}
}
