package cluster

import "testing"

func TestANodeOnStandbyGetsOnlyWhatTheOthersHaveNoRoomFor(t *testing.T) {
	for _, strategy := range []Strategy{LeastLoad, RoundRobin, Random, Packed} {
		spare := worker("s", 0, 10)
		spare.Standby, spare.Build = true, "v2"
		d := newDesk(strategy, worker("a", 6, 10), spare)
		d.expect(t, normal, "aa!")
		d.expect(t, wide, "aasss")
	}
}

func TestAChangeOfStandbyAloneIsReportedAtOnce(t *testing.T) {
	var last, next record
	next.Standby = true
	if gap, needed := reportGap(last, next, 1); !needed || gap != urgentInterval {
		t.Errorf("got %v and %t", gap, needed)
	}
}
