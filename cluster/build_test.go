package cluster

import (
	"testing"
	"time"
)

func TestBuildsAreOrderedAsVersions(t *testing.T) {
	builds := []string{
		"(devel)", "v0.0.0-20260101000000-ffffffffffff", "v0.0.0-20261225153000-0123456789ab+dirty", "v1.2.3",
		"v1.2.4-0.20261225153000-0123456789ab", "v1.2.4-rc2", "v1.2.4-rc10", "1.2.4", "v1.10.0", "2026.12.3",
	}
	for i, older := range builds {
		for _, newer := range builds[i+1:] {
			if compareBuilds(older, newer) >= 0 || compareBuilds(newer, older) <= 0 {
				t.Errorf("%s is not older than %s", older, newer)
			}
		}
	}
	if compareBuilds("", "(devel)") != 0 || compareBuilds("v1.02+a", "1.2+b") != 0 {
		t.Error("the same build differs from itself")
	}
}

func TestNewBattlesGoToTheNewestBuildUntilItIsBusy(t *testing.T) {
	nodes := []Entry{
		{ID: "new", Role: Battle, State: Serving, Build: "v2", Capacity: 10, Ability: 6, Band: Middle},
		{ID: "old", Role: Battle, State: Serving, Build: "v1", Capacity: 10},
	}
	p := picker{tallies: map[string]*tally{"new": {}, "old": {}}}
	for i, want := range []string{"new", "new", "old", "old"} {
		if got, err := p.pick(nodes, Query{Role: Battle}, time.Time{}, time.Hour); err != nil || got.ID != want {
			t.Fatalf("pick %d went to %q, %v", i+1, got.ID, err)
		}
	}
}
