package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
)

// With this timeout a lease lasts 4 s and is renewed every second.
const timeout = 6 * time.Second

func join(t *testing.T, r cluster.Registry, id string) *cluster.Member {
	t.Helper()
	m, err := cluster.Join(t.Context(), r, cluster.Entry{ID: id, Role: cluster.Battle, Capacity: 1000}, cluster.Options{Manager: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Leave(context.Background()) })
	return m
}

// pass moves the bubble's clock, and lets everything that is then due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func expectLease(t *testing.T, m *cluster.Member, wantName string, wantHeld bool) {
	t.Helper()
	if name, held := m.Lease(); name != wantName || held != wantHeld {
		t.Fatalf("lease is (%s, %v), want (%s, %v)", name, held, wantName, wantHeld)
	}
}

// tapped is a registry that calls a hook between a request's effect and its reply.
type tapped struct {
	cluster.Registry
	hook func(request string) error
}

type tappedSession struct {
	cluster.Session
	hook func(request string) error
}

func (r tapped) Open(ctx context.Context, c cluster.Client) (cluster.Session, error) {
	s, err := r.Registry.Open(ctx, c)
	return tappedSession{s, r.hook}, err
}

func (s tappedSession) Create(ctx context.Context, name string, data []byte) error {
	return errors.Join(s.Session.Create(ctx, name, data), s.hook("create"))
}

func (s tappedSession) Update(ctx context.Context, name string, data []byte) error {
	return errors.Join(s.Session.Update(ctx, name, data), s.hook("update"))
}

func (s tappedSession) Check(ctx context.Context, name string) error {
	return errors.Join(s.Session.Check(ctx, name), s.hook("check"))
}

func TestJoinRefusesABadEntryAtOnce(t *testing.T) {
	for want, self := range map[string]cluster.Entry{
		"node ID":  {ID: "a/b", Role: cluster.Login},
		"role":     {ID: "a", Role: "gate"},
		"capacity": {ID: "a", Role: cluster.Login, Capacity: -1},
		"limit":    {ID: "a", Role: cluster.Battle, Modes: []string{strings.Repeat("m", 64<<10)}},
		"strategy": {ID: "a", Role: cluster.Login},
	} {
		var opts cluster.Options
		if want == "strategy" {
			opts.Strategy = "fastest"
		}
		if _, err := cluster.Join(t.Context(), memory.New(timeout), self, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with a bad %s, Join returned %v", want, err)
		}
	}
}

func TestJoinWaitsForTheRegistryAndOutlivesItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, id := memory.New(timeout), cluster.NewID(cluster.Login)
		r.Cut(id)
		time.AfterFunc(time.Minute, func() { r.Heal(id) })
		ctx, cancel := context.WithCancel(t.Context())
		m, err := cluster.Join(ctx, r, cluster.Entry{ID: id, Role: cluster.Login}, cluster.Options{})
		cancel()
		if err != nil {
			t.Fatal(err)
		}
		pass(time.Minute)
		expectLease(t, m, id+".1", true)
		if err := m.Leave(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestLostReplyToACreateCostsNoIncarnation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var creates atomic.Int32
		m := join(t, tapped{memory.New(timeout), func(request string) error {
			if request == "create" && creates.Add(1) == 1 {
				return cluster.ErrUnavailable
			}
			return nil
		}}, "a")
		expectLease(t, m, "a.1", true)
	})
}

func TestLeaseCountsFromTheSendingOfARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(timeout)
		m := join(t, tapped{r, func(request string) error {
			if request == "check" { // sent at 1 s, answered at 3 s
				r.Cut("a")
				time.Sleep(2 * time.Second)
			}
			return nil
		}}, "a")
		pass(5*time.Second - 1)
		expectLease(t, m, "a.1", true)
		changed := m.Changed()
		pass(1)
		expectLease(t, m, "a.1", false)
		select {
		case <-changed:
		default:
			t.Error("the lapse was not announced")
		}
	})
}

func TestLateReplyDoesNotRestoreAWithdrawnLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := join(t, tapped{memory.New(timeout), func(request string) error {
			if request == "check" {
				time.Sleep(time.Second)
			}
			return nil
		}}, "a")
		pass(1500 * time.Millisecond)
		m.Withdraw()
		pass(time.Second)
		expectLease(t, m, "a.1", false)
	})
}

func TestLapsedLeaseReturnsUnderTheSameNameIfTheEntrySurvived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(timeout)
		m := join(t, r, "a")
		r.Cut("a")
		pass(timeout - 1)
		expectLease(t, m, "a.1", false)
		r.Heal("a")
		pass(timeout)
		expectLease(t, m, "a.1", true)
	})
}

func TestBlipKeepsTheLeaseButRestartsTheWaitToSettle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(timeout)
		m := join(t, r, "a")
		expectSettled := func(after time.Duration, want bool) {
			t.Helper()
			if pass(after); m.Settled() != want {
				t.Fatalf("settled is %v", !want)
			}
			expectLease(t, m, "a.1", true)
		}
		expectSettled(timeout-1, false)
		expectSettled(1, true)
		r.Cut("a")
		expectSettled(time.Second, false)
		r.Heal("a")
		expectSettled(timeout-1, false)
		expectSettled(1, true)
	})
}

func TestExpiredNodeLosesItsLeaseAtOnceAndRegistersAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := memory.New(timeout)
		m := join(t, r, "a")
		r.Expire("a")
		if name, held := m.Lease(); name == "a.1" && held {
			t.Error("the lease outlasted its entry")
		}
		pass(0)
		expectLease(t, m, "a.2", true)
	})
}

func TestReportsAreSpacedAndTheLastOneArrives(t *testing.T) {
	for name, c := range map[string]struct {
		others  int
		ability func(step int) int
		updates int32
	}{
		"ability alone":             {0, func(step int) int { return step / 10 }, 10},
		"ability alone, many nodes": {199, func(step int) int { return step / 10 }, 5},
		"hovering at Full":          {0, func(step int) int { return 999 + step%2 }, 200},
		"no change":                 {0, func(int) int { return 0 }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := memory.New(timeout)
				s, err := r.Open(t.Context(), cluster.Client{})
				for i := range c.others {
					err = errors.Join(err, s.Create(t.Context(), fmt.Sprintf("other%d.1", i), nil))
				}
				if err != nil {
					t.Fatal(err)
				}
				var updates atomic.Int32
				m := join(t, tapped{r, func(request string) error {
					if request == "update" {
						updates.Add(1)
					}
					return nil
				}}, "a")

				for step := range 1000 {
					m.SetAbility(c.ability(step))
					pass(10 * time.Millisecond)
				}
				if got := updates.Load(); got > c.updates || got < c.updates/2 {
					t.Errorf("%d reports in 10 s, want up to %d", got, c.updates)
				}
				pass(2 * time.Second)
				if seen, _ := m.Lookup("a.1"); seen.Ability != c.ability(999) {
					t.Errorf("the last report says %d, want %d", seen.Ability, c.ability(999))
				}
			})
		})
	}
}

func TestPicksThatLeadToNothingStopCounting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := join(t, memory.New(timeout), "a")
		room := func() (picks int) {
			for ; ; picks++ {
				if _, err := m.Pick(cluster.Query{Role: cluster.Battle}); err != nil {
					return picks
				}
			}
		}
		first := room()
		m.Unpick("a")
		second := room()
		pass(3 * time.Second)
		if third := room(); first != 800 || second != 1 || third != 800 {
			t.Errorf("there was room for %d, %d and %d picks, want 800, 1 and 800", first, second, third)
		}
	})
}
