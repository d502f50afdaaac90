package cluster

import (
	"math"
	"testing"
)

func TestBandsRiseAtTheirThresholdsAndFallBelowThem(t *testing.T) {
	band := Low
	for _, step := range []struct {
		ability int
		want    Band
	}{
		{49, Low}, {50, Middle}, {45, Middle}, {44, Low}, {49, Low},
		{79, Middle}, {80, High}, {75, High}, {74, Middle}, {79, Middle},
		{100, Full}, {99, High}, {math.MaxInt, Full}, {46, Middle}, {0, Low},
	} {
		from := band
		if band = band.next(step.ability, 100); band != step.want {
			t.Fatalf("from %v at %d%%: %v, want %v", from, step.ability, band, step.want)
		}
	}
}

func TestNodeWithoutCapacityIsAlwaysLow(t *testing.T) {
	if got := Low.next(1e6, 0); got != Low {
		t.Errorf("band is %v", got)
	}
}

func TestBandsAreWrittenAndReadInLowerCase(t *testing.T) {
	for band, name := range map[Band]string{0: "unknown", Low: "low", Middle: "middle", High: "high", Full: "full"} {
		text, _ := band.MarshalText()
		var back Band
		if err := back.UnmarshalText(text); string(text) != name || back != band || err != nil {
			t.Errorf("band %d is written %q and read as %d, %v", band, text, back, err)
		}
	}
	if err := new(Band).UnmarshalText([]byte("busy")); err == nil {
		t.Error("an unknown name was read")
	}
}
