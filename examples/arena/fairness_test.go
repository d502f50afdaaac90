package arena

import (
	"errors"
	"testing"
	"time"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle/battletest"
)

func TestAShotIsJudgedByWhatTheShooterSaw(t *testing.T) {
	const lag = 250 * time.Millisecond
	for claimed, wantHealth := range map[time.Duration]uint32{lag: maxHealth - 1, 0: maxHealth} {
		b, one, two := faceOff(t)
		b.Run(shieldTime)
		walkTo(t, b, one, vec{17.5, 7.5})
		seen := at(me(two))
		b.Run(2 * lag)
		call(t, two, &pb.Steer{Y: 1}, nil)
		b.Run(lag - 50*time.Millisecond)

		one.Lag = claimed
		call(t, one, &pb.Shoot{Aim: float32(seen.minus(at(me(one))).angle())}, nil)
		b.Run(time.Second)
		if me(two).Health != wantHealth {
			t.Errorf("looking %v back: the target has %d health, want %d", claimed, me(two).Health, wantHealth)
		}
	}
}

func TestNoMixOfStepsAndSteeringIsFasterThanWalking(t *testing.T) {
	b := battletest.Start(t, Game(), "duel", battletest.Options{})
	b.Run(time.Second)
	p := b.Players[0]
	from, refused := at(me(p)), 0
	call(t, p, &pb.Steer{Y: 1}, nil)
	const ticks = 10
	for range ticks {
		for range 5 {
			if errors.Is(p.Input(battletest.Own[*pb.Fighter](p).ID, &pb.Step{Y: 100}), errTooSoon) {
				refused++
			}
		}
		b.Tick()
	}
	if walked, most := at(me(p)).distance(from), walkSpeed*((ticks+1)/20.0+catchUp.Seconds()); walked > most+0.01 || walked < most-1 || refused == 0 {
		t.Errorf("walked %v of at most %v, with %d steps refused", walked, most, refused)
	}
}

func TestOnlyItsOwnerKnowsAFightersAmmunition(t *testing.T) {
	p := battletest.Start(t, Game(), "duel", battletest.Options{}).Players[0]
	if all := battletest.Entities[*pb.Fighter](p); all[0].State.Ammo != startAmmo || all[1].State.Ammo != 0 {
		t.Errorf("the first player sees %v", all)
	}
}
