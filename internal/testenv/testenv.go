// Package testenv gives tests and benchmarks what they need from the machine:
// throw-away servers, free ports, a relay that can fail, and the muster binary.
//
// Everything listens on loopback and ends at the test's cleanup. On Linux the
// servers also die with the test process. A missing program fails the test and
// says what to install; nothing is skipped.
package testenv

import (
	"os"
	"time"
)

// T is the part of testing.TB that this package needs. Fatalf must not return.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Cleanup(func())
}

// Eventually calls check until it returns nil, and fails the test with its last
// error once timeout has passed. It works inside a synctest bubble.
func Eventually(t T, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		left := time.Until(deadline)
		if left <= 0 {
			t.Fatalf("still not so after %v: %v", timeout, err)
		}
		time.Sleep(min(pause, left))
	}
}

// Size returns full when TEST_FULL_SIZE is set, as by `make accept`, and
// otherwise a tenth of it, rounded up.
func Size(full int) int {
	if os.Getenv("TEST_FULL_SIZE") != "" {
		return full
	}
	return (full + 9) / 10
}
