package turnstile

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const maxLine = 2 * time.Second

func hintOf(err error) time.Duration {
	return time.Duration(musterv1.Public(err).GetRetryAfterMs()) * time.Millisecond
}

func TestACrowdThatHeedsItsHintsGetsInAtFullPaceAndNeverWaitsLongInside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const (
			players, places = 9000, 64
			work            = 80 * time.Millisecond
		)
		var (
			stile                  = New(places, maxLine, "testing")
			all                    sync.WaitGroup
			mu                     sync.Mutex
			inside, most, refusals int
			longest                time.Duration
		)
		note := func(f func()) { mu.Lock(); defer mu.Unlock(); f() }
		start := time.Now()
		for range players {
			all.Go(func() {
				for {
					asked := time.Now()
					leave, err := stile.Enter(t.Context())
					if err == nil {
						note(func() { inside++; most, longest = max(most, inside), max(longest, time.Since(asked)) })
						time.Sleep(work)
						note(func() { inside-- })
						leave()
						return
					}
					if note(func() { refusals++ }); time.Since(asked) > 0 || hintOf(err) < maxLine || hintOf(err) > maxHint {
						t.Errorf("refused after %v with %v, to come back in %v", time.Since(asked), err, hintOf(err))
						return
					}
					time.Sleep(hintOf(err))
				}
			})
		}
		all.Wait()
		took, least := time.Since(start), players*work/places
		if most != places || longest > maxLine+work || refusals == 0 || refusals > 2*players || took > least+maxHint/2 {
			t.Fatalf("%d were inside at once, one waited %v, %d were refused, and it took %v where %v is the least", most, longest, refusals, took, least)
		}
	})
}

func TestTheLineKeepsItsOrderAndThoseWhoLeaveItTakeNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stile := New(1, maxLine, "testing")
		leave, _ := stile.Enter(t.Context())
		impatient, giveUp := context.WithCancel(t.Context())
		var served []int
		for i, ctx := range []context.Context{t.Context(), impatient, t.Context(), t.Context()} {
			go func() {
				if leave, err := stile.Enter(ctx); err == nil {
					served = append(served, i)
					leave()
				}
			}()
			synctest.Wait()
		}
		giveUp()
		leave()
		leave()
		if synctest.Wait(); !slices.Equal(served, []int{0, 2, 3}) || stile.inside != 0 {
			t.Fatalf("served %v, and %d places are taken", served, stile.inside)
		}
	})
}

func TestASignInThatHangsHoldsUpOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stile, start := New(1, maxLine, "testing"), time.Now()
		hanging, _ := stile.Enter(t.Context())
		leave, err := stile.Enter(t.Context())
		if err != nil || time.Since(start) != maxHold {
			t.Fatalf("after %v: %v", time.Since(start), err)
		}
		hanging()
		if stile.inside != 1 {
			t.Fatalf("%d places are taken", stile.inside)
		}
		leave()
	})
}
