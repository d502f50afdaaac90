package accounts

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// reference is a published test vector of argon2id, for "password" and "somesalt".
const reference = "$argon2id$v=19$m=64,t=2,p=1$c29tZXNhbHQ$Bo1ismRVk2qm6+YAYLCmWHDb+j3fjUH3"

func TestAHashOfAnotherCostStillChecks(t *testing.T) {
	stored, err := parseHash(reference)
	if err != nil || stored.encode() != reference {
		t.Fatalf("read %s, %v", stored.encode(), err)
	}
	for _, guess := range []string{"password", "Password"} {
		if right, err := newHasher().check(t.Context(), stored, guess); err != nil || right != (guess == "password") {
			t.Errorf("%q: %v, %v", guess, right, err)
		}
	}
}

func TestADamagedHashIsNeverRun(t *testing.T) {
	for _, edit := range [][2]string{
		{"argon2id", "argon2i"}, {"m=64", "m=4000000000"}, {"t=2", "t=0"}, {"t=2", "t=99999"}, {"p=1", "p=0"}, {"p=1", "p=256"},
		{"c29t", "!"}, {reference[strings.LastIndex(reference, "$"):], "$"}, {reference, ""},
	} {
		if _, err := parseHash(strings.Replace(reference, edit[0], edit[1], 1)); err == nil {
			t.Errorf("accepted %q for %q", edit[1], edit[0])
		}
	}
}

func TestHashingIsBoundedAndAFloodIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release := newHasher(), make(chan struct{})
		var started atomic.Int64
		h.idKey = func(_, salt []byte, _, _ uint32, _ uint8, _ uint32) []byte {
			started.Add(1)
			<-release
			return salt
		}
		ctx, cancel := context.WithCancel(t.Context())
		outcomes := make(chan error)
		for range cap(h.admitted) + 1 {
			go func() {
				_, err := h.hash(ctx, password)
				outcomes <- err
			}()
		}
		synctest.Wait()
		if n := started.Load(); n != int64(cap(h.running)) {
			t.Errorf("%d hashes run at once", n)
		}
		wantCode(t, "one too many", <-outcomes, musterv1.Code_CODE_RATE_LIMITED)
		cancel()
		for range cap(h.admitted) - cap(h.running) {
			wantCode(t, "a caller that left", <-outcomes, musterv1.Code_CODE_UNAVAILABLE)
		}
		close(release)
		for range cap(h.running) {
			wantCode(t, "a running hash", <-outcomes, musterv1.Code_CODE_UNSPECIFIED)
		}
		first, _ := h.hash(t.Context(), password)
		if second, err := h.hash(t.Context(), password); err != nil || first.encode() == second.encode() {
			t.Errorf("after the flood, two hashes share a salt or fail: %v", err)
		}
	})
}
