package seat

import (
	"testing"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAPausedPoolSeatsNobodyAndKeepsItsInstance(t *testing.T) {
	r := idleRig(t, 1)
	r.Pause(true)
	_, _, err := r.Reserve(1, nil, r.now)
	r.is(err, musterv1.Code_CODE_FULL)
	_, err = r.Add(0, r.now)
	r.is(err, musterv1.Code_CODE_FULL)
	if free, ready := r.Free(); free+ready != 0 {
		t.Errorf("it offers %d instances, %d of them ready", free, ready)
	}
	r.expect(Idle)
	r.Pause(false)
	r.reserve(1)
}
