package allocate

import (
	"testing"

	"github.com/muster/muster/cluster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAModesSlotsBoundItsRoomAndNoOtherModes(t *testing.T) {
	worker := func(slots int) cluster.Entry {
		return cluster.Entry{Role: cluster.Battle, State: cluster.Serving, Capacity: 10, Modes: []string{"siege", "duel"}, Slots: map[string]int{"siege": slots}}
	}
	for mode, want := range map[string]int{"siege": 0 + 3 + 10, "duel": 30} {
		if free, refusal := (Need{Mode: mode}).Room([]cluster.Entry{worker(0), worker(3), worker(50)}); free != want || refusal != nil {
			t.Errorf("%s has room for %d, and %v", mode, free, refusal)
		}
	}
	if _, refusal := (Need{Mode: "siege"}).Room([]cluster.Entry{worker(0)}); refusal.GetCode() != musterv1.Code_CODE_FULL {
		t.Errorf("with every slot taken: %v", refusal)
	}
}
