package host

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCheckpointsComeUpToAFifthSoonerAndSpreadOut(t *testing.T) {
	least, most := time.Second, time.Duration(0)
	for range 1000 {
		wait := jittered(time.Second)
		least, most = min(least, wait), max(most, wait)
	}
	if least <= 800*time.Millisecond || least > 850*time.Millisecond || most < 950*time.Millisecond || most > time.Second {
		t.Errorf("the waits run from %v to %v", least, most)
	}
}

func TestACueEndsAtItsOwnBattlesTickOrAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cue Cue
		time.AfterFunc(10*time.Millisecond, func() { cue.ticked("other") })
		time.AfterFunc(20*time.Millisecond, func() { cue.ticked("mine") })
		for _, want := range []time.Duration{20 * time.Millisecond, time.Second} {
			start := time.Now()
			if cue.Await("mine", time.Second); time.Since(start) != want {
				t.Errorf("waited %v, not %v", time.Since(start), want)
			}
		}
		cue.ticked("mine") // nobody waits
	})
}
