package main

import (
	"errors"
	"testing"

	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
)

func TestTheSwitchWorksOnlyInReachAndOnlyThoseNearbyHearItGoOff(t *testing.T) {
	b := battletest.Start(t, mode, "switch", battletest.Options{})
	near, far := b.Players[0], b.Players[1]
	walker := battletest.Own[*pb.Walker](near).ID
	expect := func(p *battletest.Player, on bool, fanfares, clicks int) {
		t.Helper()
		gotOn := battletest.Entities[*pb.Switch](p)[0].State.On
		gotFanfares, gotClicks := len(battletest.Events[*pb.Fanfare](p)), len(battletest.Events[*pb.Click](p))
		if gotOn != on || gotFanfares != fanfares || gotClicks != clicks {
			t.Errorf("%s sees on=%v after %d fanfares and %d clicks; want %v, %d, %d", p.ID, gotOn, gotFanfares, gotClicks, on, fanfares, clicks)
		}
	}

	for range 8 {
		if err := near.Call(walker, &pb.Flip{}); !errors.Is(err, battle.Reject("too_far")) {
			t.Fatalf("flipping from afar: %v", err)
		}
		if err := near.Input(walker, &pb.Walk{X: 1}); err != nil {
			t.Fatal(err)
		}
	}
	expect(far, false, 0, 0)

	for i, on := range []bool{true, false} {
		if err := near.Call(walker, &pb.Flip{}); err != nil {
			t.Fatal(err)
		}
		expect(near, on, 1, i)
		expect(far, on, 1, 0)
	}
}
