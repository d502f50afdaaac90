package seat

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	connectTimeout = 10 * time.Second
	grace          = 4 * time.Second
	startTimeout   = 2 * time.Minute
)

// rig is a pool with a clock.
type rig struct {
	*Pool
	t   *testing.T
	now time.Time
}

func testApp(slots, warm, viewers int) App {
	return App{Command: []string{"old"}, BitrateMbps: 10, Slots: slots, Warm: warm, Viewers: viewers, StartTimeout: startTimeout, ConnectTimeout: connectTimeout, ReconnectGrace: grace}
}

func defaultBudget() (b Budget) {
	b.Defaults()
	return b
}

func roomy() *Machine { return NewMachine(defaultBudget()) }

func newRig(t *testing.T, slots, warm, viewers int) *rig {
	now := time.Unix(1, 0)
	return &rig{Pool: NewPool(testApp(slots, warm, viewers), roomy(), now), t: t, now: now}
}

// idleRig has one instance, which is ready.
func idleRig(t *testing.T, viewers int) *rig {
	r := newRig(t, 1, 1, viewers)
	r.Ready(0, r.now)
	r.expect(Idle, "start 0")
	return r
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.Advance(r.now)
}

func (r *rig) reserve(viewers int) []ID {
	r.t.Helper()
	_, seats, err := r.Reserve(viewers, nil, r.now)
	r.is(err, musterv1.Code_CODE_UNSPECIFIED)
	return seats
}

func (r *rig) refuses(viewers int, want musterv1.Code) {
	r.t.Helper()
	_, _, err := r.Reserve(viewers, nil, r.now)
	r.is(err, want)
}

func (r *rig) connect(id ID) {
	r.t.Helper()
	err := r.Connect(id, r.now)
	r.is(err, musterv1.Code_CODE_UNSPECIFIED)
}

func (r *rig) is(err error, want musterv1.Code) {
	r.t.Helper()
	if musterv1.CodeOf(err) != want {
		r.t.Fatalf("got %v, want %v", err, want)
	}
}

// expect checks the state of slot 0 and the actions since the last check.
func (r *rig) expect(state State, want ...string) {
	r.t.Helper()
	var got []string
	for _, a := range r.Actions() {
		if a.Verb == Evict {
			got = append(got, fmt.Sprintf("evict %d %s", a.Seat, a.Reason.GetCode().Name()))
		} else {
			got = append(got, fmt.Sprint(map[Verb]string{Start: "start ", Stop: "stop ", Release: "release ", Warn: "warn "}[a.Verb], a.Slot))
		}
	}
	if r.State(0) != state || !slices.Equal(got, want) {
		r.t.Fatalf("got %v after %q, want %v after %q", r.State(0), got, state, want)
	}
}

func TestSparesThatNoShowsLeaveBeyondWarmAreStopped(t *testing.T) {
	r := newRig(t, 3, 1, 1)
	r.Ready(0, r.now)
	r.reserve(1)
	r.Ready(1, r.now)
	r.wait(connectTimeout)
	r.expect(Idle, "start 0", "start 1", "evict 1 pass_expired", "release 0")
	if at := r.Deadline(); !at.Equal(r.now.Add(connectTimeout)) {
		t.Fatalf("the next deadline is %v", at)
	}
	r.wait(connectTimeout - 1)
	r.expect(Idle)
	r.wait(1)
	r.Exited(1, r.now)
	r.wait(time.Hour)
	r.expect(Idle, "stop 1")
}

func TestAnUnusedReservationLapsesAndItsInstanceIsKept(t *testing.T) {
	r := idleRig(t, 1)
	a := r.reserve(1)[0]
	r.wait(connectTimeout - 1)
	r.expect(Connecting)
	r.refuses(1, musterv1.Code_CODE_FULL)
	r.wait(1)
	r.expect(Idle, "evict 1 pass_expired", "release 0")

	b := r.reserve(1)[0]
	err := r.Connect(a, r.now)
	r.is(err, musterv1.Code_CODE_PASS_EXPIRED)
	r.connect(b)
	r.expect(Active)
}

func TestAViewerAtTheDeadlineIsRefusedEvenIfTheTimerIsLate(t *testing.T) {
	r := idleRig(t, 1)
	id := r.reserve(1)[0]
	err := r.Connect(id, r.Deadline())
	r.is(err, musterv1.Code_CODE_PASS_EXPIRED)
}

func TestADroppedViewersSeatIsHeldForTheGraceThenTheInstanceIsReplaced(t *testing.T) {
	r := idleRig(t, 1)
	id := r.reserve(1)[0]
	r.connect(id)
	r.wait(time.Hour)
	r.Disconnect(id, r.now)
	r.wait(grace - 1)
	r.connect(id)
	r.wait(time.Hour)
	r.expect(Active)

	r.Disconnect(id, r.now)
	r.wait(grace)
	r.expect(Draining, "evict 1 pass_expired", "release 0", "stop 0")
	r.Exited(0, r.now)
	r.expect(Starting, "start 0")
}

func TestASlotCanBeReservedWhileItsUsedInstanceStops(t *testing.T) {
	r := idleRig(t, 1)
	first := r.reserve(1)[0]
	r.connect(first)
	r.Remove(first, musterv1.Errorf(musterv1.Code_CODE_FINISHED, ""), r.now)
	r.expect(Draining, "evict 1 finished", "release 0", "stop 0")

	r.connect(r.reserve(1)[0])
	r.Ready(0, r.now) // late news of the old process
	r.Lost(0, r.now)
	r.expect(Draining)
	r.Exited(0, r.now)
	r.expect(Starting, "start 0")
	r.Ready(0, r.now)
	r.expect(Active)
}

func TestAColdSlotStartsOnDemandAndTheTimeoutCountsFromReady(t *testing.T) {
	r := newRig(t, 2, 0, 1)
	r.expect(Cold)
	r.reserve(1)
	r.wait(5 * connectTimeout)
	r.expect(Starting, "start 0")
	r.Ready(0, r.now)
	r.wait(connectTimeout - 1)
	r.expect(Connecting)
	r.wait(1)
	r.expect(Idle, "evict 1 pass_expired", "release 0")

	id := r.reserve(1)[0]
	r.connect(id)
	r.Disconnect(id, r.now)
	r.wait(grace)
	r.Exited(0, r.now)
	r.expect(Cold, "evict 2 pass_expired", "release 0", "stop 0")
}

func TestAViewerWhoLeavesBeforeTheInstanceIsReadyHasNotUsedIt(t *testing.T) {
	r := newRig(t, 1, 0, 1)
	id := r.reserve(1)[0]
	r.connect(id)
	r.Disconnect(id, r.now)
	r.wait(grace)
	r.Ready(0, r.now)
	r.expect(Idle, "start 0", "evict 1 pass_expired", "release 0")
}

func TestAWarmSpareIsKeptWhileSlotsLast(t *testing.T) {
	r := newRig(t, 3, 1, 1)
	r.expect(Starting, "start 0")
	r.reserve(1)
	r.expect(Starting, "start 1")
	r.reserve(1)
	r.expect(Starting, "start 2")
	r.reserve(1)
	r.expect(Starting)
	r.refuses(1, musterv1.Code_CODE_FULL)
}

func TestAReadyInstanceIsPreferredToAStartingOne(t *testing.T) {
	r := newRig(t, 3, 2, 1)
	r.Ready(1, r.now)
	if slot, _, err := r.Reserve(1, nil, r.now); slot != 1 || err != nil {
		t.Fatalf("got slot %d, %v", slot, err)
	}
}

func TestSeatsOfOneInstanceLapseOneByOne(t *testing.T) {
	r := idleRig(t, 3)
	r.refuses(0, musterv1.Code_CODE_INVALID)
	r.refuses(4, musterv1.Code_CODE_INVALID)
	seats := r.reserve(2)
	r.refuses(1, musterv1.Code_CODE_FULL)
	r.connect(seats[0])
	r.wait(connectTimeout)
	r.expect(Active, "evict 2 pass_expired")
	r.Disconnect(seats[0], r.now)
	r.wait(grace)
	r.expect(Draining, "evict 1 pass_expired", "release 0", "stop 0")
}

func TestEveryFailureEndsTheReservation(t *testing.T) {
	for name, fail := range map[string]func(*rig){
		"late": func(r *rig) { r.wait(startTimeout) },
		"exit": func(r *rig) { r.Exited(0, r.now) },
		"lost": func(r *rig) { r.Ready(0, r.now); r.Lost(0, r.now) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, 1, 1)
			r.connect(r.reserve(1)[0])
			fail(r)
			r.expect(Unhealthy, "start 0", "stop 0", "evict 1 unavailable", "release 0")
			r.refuses(1, musterv1.Code_CODE_FULL)
		})
	}
}

func TestACrashLoopBacksOffUntilAnInstanceLasts(t *testing.T) {
	r := newRig(t, 2, 1, 1)
	r.expect(Starting, "start 0")
	crash := func(after time.Duration, wantSeconds float64) {
		t.Helper()
		r.Ready(0, r.now)
		r.wait(after)
		r.Exited(0, r.now)
		r.wait(time.Duration(wantSeconds*float64(time.Second)) - 1)
		r.expect(Unhealthy, "stop 0")
		r.wait(1)
		r.expect(Starting, "start 0")
	}
	for _, seconds := range []float64{0.5, 1, 2, 4, 8, 16, 30, 30} {
		crash(time.Second, seconds)
	}
	crash(time.Minute, 0.5)
}

func TestCloseEvictsEveryoneAndStartsNothing(t *testing.T) {
	r := idleRig(t, 1)
	r.reserve(1)
	r.Close(r.now)
	r.Exited(0, r.now)
	r.expect(Cold, "evict 1 shutting_down", "release 0", "stop 0")
	r.refuses(1, musterv1.Code_CODE_FULL)
}

func TestNoOrderOfEventsSharesAProcessOrLosesAReservation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots := rapid.IntRange(1, 3).Draw(t, "slots")
		now := time.Unix(1, 0)
		budget := defaultBudget()
		budget.GPUs, budget.GPUEncoders = []string{"0"}, rapid.IntRange(1, 3).Draw(t, "encoders")
		machine := NewMachine(budget)
		p := NewPool(testApp(slots, rapid.IntRange(0, slots).Draw(t, "warm"), 2), machine, now)
		type model struct{ running, stopped, used, reserved bool }
		models := make([]model, slots)
		must := func(ok bool, what string) {
			if !ok {
				t.Fatalf("%s: %+v", what, models)
			}
		}
		apply := func(*rapid.T) {
			for _, a := range p.Actions() {
				switch m := &models[a.Slot]; a.Verb {
				case Start:
					must(!m.running, "two processes in a slot")
					*m = model{running: true, reserved: m.reserved}
				case Stop:
					must(!m.stopped, "stopped twice")
					m.stopped = true
				case Release:
					must(m.reserved, "released twice")
					m.reserved = false
				case Evict:
					must(m.reserved, "evicted after the release")
				}
			}
			running := 0
			for i := range models {
				if models[i].running {
					running++
				}
				models[i].used = models[i].used || p.State(i) == Active
			}
			must(running == machine.gpus[0].encoders && running <= budget.GPUEncoders, "the encoders are miscounted")
			must(p.Deadline().IsZero() || p.Deadline().After(now), "a deadline was left behind")
		}
		anySlot := rapid.IntRange(0, slots-1)
		anySeat := func(t *rapid.T) ID { return p.lastID - ID(rapid.Uint64Range(0, 3).Draw(t, "age")) }
		t.Repeat(map[string]func(*rapid.T){
			"": apply,
			"reserve": func(t *rapid.T) {
				free, _ := p.Free()
				slot, _, err := p.Reserve(rapid.IntRange(1, 2).Draw(t, "viewers"), rapid.SliceOfN(rapid.Just("-map"), 0, 1).Draw(t, "args"), now)
				must((free > 0) == (err == nil), "Free and Reserve disagree")
				if err == nil {
					m := &models[slot]
					must(!m.reserved && (!m.used || m.stopped), "an instance was handed out twice")
					m.reserved = true
				}
			},
			"change": func(t *rapid.T) {
				app := testApp(rapid.IntRange(1, slots).Draw(t, "slots"), 1, 2)
				app.Command = []string{rapid.SampledFrom([]string{"old", "new"}).Draw(t, "command")}
				p.Configure(app, now)
			},
			"connect":    func(t *rapid.T) { _ = p.Connect(anySeat(t), now) },
			"disconnect": func(t *rapid.T) { p.Disconnect(anySeat(t), now) },
			"ready":      func(t *rapid.T) { p.Ready(anySlot.Draw(t, "slot"), now) },
			"lost":       func(t *rapid.T) { p.Lost(anySlot.Draw(t, "slot"), now) },
			"exit": func(t *rapid.T) {
				if slot := anySlot.Draw(t, "slot"); models[slot].running {
					models[slot].running = false
					p.Exited(slot, now)
				}
			},
			"wait": func(t *rapid.T) {
				now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, connectTimeout, startTimeout}).Draw(t, "time"))
				p.Advance(now)
			},
		})
		p.Close(now)
		apply(t)
		for _, m := range models {
			must(!m.reserved && (!m.running || m.stopped), "something outlived Close")
		}
	})
}
