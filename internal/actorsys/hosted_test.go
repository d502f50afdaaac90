package actorsys

import (
	"slices"
	"testing"
)

func TestLookingForAnActorThatWasNeverCreatedIsNoLoad(t *testing.T) {
	var reports []int
	k := &hosted{capacity: 2, report: func(active int) { reports = append(reports, active) }}
	if taken := []bool{k.admit(true), k.admit(true), k.admit(true)}; !slices.Equal(taken, []bool{true, true, false}) {
		t.Fatalf("it took %v", taken)
	}
	k.prove()
	k.dismiss(true)
	k.dismiss(false)
	if !slices.Equal(reports, []int{1, 0}) {
		t.Errorf("it reported %v", reports)
	}
}
