package accounts

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func try(t *testing.T, s *Store, by Caller, name, password string) error {
	t.Helper()
	return second(s.Password(t.Context(), by, &musterv1.Password{Name: name, Password: password}))
}

func wantWait(t *testing.T, err error, want time.Duration) {
	t.Helper()
	if got := musterv1.Public(err); got.GetCode() != musterv1.Code_CODE_RATE_LIMITED || got.GetRetryAfterMs() != uint64(want.Milliseconds()) {
		t.Fatalf("got %v after %d ms, want a wait of %v", err, got.GetRetryAfterMs(), want)
	}
}

func TestGuessesInFlightOnTwoNodesShareOneAllowance(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		advance := stopClock(s)
		must(t, second(register(t, s, "ann", password)))
		nodes := []*Store{s, {s.shards, s.hasher, s.now}}
		for _, name := range []string{"ann", "nobody"} {
			var (
				wg      sync.WaitGroup
				checked atomic.Int64
			)
			for i := range 20 {
				wg.Go(func() {
					if err := try(t, nodes[i%2], from(1), name, "wrong"); is(err, musterv1.Code_CODE_WRONG_PASSWORD) {
						checked.Add(1)
					} else {
						wantCode(t, name, err, musterv1.Code_CODE_RATE_LIMITED)
					}
				})
			}
			wg.Wait()
			if checked.Load() != perPair.burst {
				t.Errorf("%d guesses at %s were checked", checked.Load(), name)
			}
		}
		wantWait(t, try(t, s, from(1), "ann", password), time.Minute)
		must(t, try(t, s, from(2), "ann", password))
		advance(time.Minute - time.Second)
		wantWait(t, try(t, s, from(1), "ann", password), time.Second)
		advance(time.Second)
		for range 10 { // a right password costs nothing
			must(t, try(t, s, from(1), "ann", password))
		}
	})
}

func TestOneAddressNeverKeepsAPlayerOut(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		advance := stopClock(s)
		must(t, second(register(t, s, "ann", password)))
		for range 120 {
			advance(30 * time.Second)
			_ = try(t, s, from(1), "ann", "wrong")
		}
		must(t, try(t, s, from(2), "ann", password))
	})
}

func TestManyAddressesKeepOutOnlyStrangersAndOnlyWhileTheyGoOn(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		advance := stopClock(s)
		must(t, second(register(t, s, "ann", password)))
		must(t, try(t, s, from(500), "ann", password))
		for i := range int(perName.burst) {
			wantCode(t, "a guess", try(t, s, from(i), "ann", "wrong"), musterv1.Code_CODE_WRONG_PASSWORD)
		}
		wantWait(t, try(t, s, from(501), "ann", password), perName.interval)
		must(t, try(t, s, home, "ann", password))
		must(t, try(t, s, from(500), "ann", password))
		advance(perName.interval)
		must(t, try(t, s, from(501), "ann", password))
	})
}

func TestOneNetworkCannotTryEveryName(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		advance := stopClock(s)
		inNetwork := func(i int) Caller { return Caller{Addr: fmt.Sprintf("[2001:db8::%x]:%d", i, 1000+i)} }
		must(t, second(s.Password(t.Context(), inNetwork(0), &musterv1.Password{Name: "ann", Password: password, Register: true})))
		for i := range int(perAddress.burst) {
			wantCode(t, "a guess", try(t, s, inNetwork(i), fmt.Sprint("name", i), password), musterv1.Code_CODE_WRONG_PASSWORD)
		}
		wantWait(t, try(t, s, inNetwork(999), "one more", password), perAddress.interval)
		must(t, try(t, s, inNetwork(7), "ann", password))

		must(t, s.Sweep(t.Context()))
		wantWait(t, try(t, s, inNetwork(999), "one more", password), perAddress.interval)
		advance(time.Hour)
		must(t, s.Sweep(t.Context()))
		if n := rowsIn(t, s, "guesses"); n != 1 {
			t.Errorf("%d rows are left; want the one that ann is trusted by", n)
		}
	})
}
