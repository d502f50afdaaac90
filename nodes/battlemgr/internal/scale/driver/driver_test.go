package driver

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// worker is named for its machine.
func worker(machine string, stance policy.Stance, battles int) policy.Worker {
	return policy.Worker{ID: "on-" + machine, Machine: machine, Stance: stance, Battles: battles}
}

func order(wanted int, workers ...policy.Worker) Order {
	return Order{Wanted: wanted, Max: 5, Workers: workers}
}

func TestAFailingDriverIsLeftAloneForLongerEachTime(t *testing.T) {
	var p Pace
	now := time.Unix(1e9, 0)
	for i, seconds := range []int{1, 2, 4, 8, 16, 32, 60, 60} {
		p.Record(order(1), Outcome{}, errors.New("no\nway \xff"+strings.Repeat("é", 5000)), now)
		now = now.Add(time.Duration(seconds) * time.Second)
		if p.Due(order(i), now.Add(-time.Millisecond)) || !p.Due(order(1), now) || p.Failures != i+1 {
			t.Fatalf("after failure %d, the next try is at %v and not %v", p.Failures, p.NextTry, now)
		}
	}
	if !strings.HasPrefix(p.LastError, "no way ?é") || len(p.LastError) > 1010 || !utf8.ValidString(p.LastError) {
		t.Errorf("the error is kept as %q", p.LastError)
	}
	if p.Record(order(1), Outcome{Unproven: true}, nil, now); p.Failures != 8 || !p.Due(order(1), now) {
		t.Errorf("a start that may fail again has left %+v", p)
	}
	if p.Record(order(1), Outcome{}, nil, now); p.Failures != 0 || p.LastError != "" {
		t.Errorf("a success has left %+v", p)
	}
}

func TestAnOrderIsRepeatedOnlyWhenItChangesOrGrowsOld(t *testing.T) {
	var p Pace
	now := time.Unix(1e9, 0)
	p.Record(order(1, worker("a", policy.Open, 1)), Outcome{}, nil, now)
	switch {
	case p.Due(order(1, worker("a", policy.Open, 7)), now.Add(time.Second)):
		t.Error("a change of load calls the driver")
	case !p.Due(order(2, worker("a", policy.Open, 1)), now), !p.Due(order(1, worker("a", policy.Closed, 0)), now), !p.Due(order(1), now):
		t.Error("a change of the order does not call the driver")
	case !p.Due(order(1, worker("a", policy.Open, 1)), now.Add(repeatEvery)):
		t.Error("an old order is not repeated")
	}
}
