// Package busy makes the refusals of a cluster that has no room just now.
package busy

import (
	"math/rand/v2"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// The time to come back is random between these, so that a crowd does not return in step.
const soonestMs, latestMs = 2000, 4000

// Errorf returns a CODE_FULL that says when to try again.
func Errorf(format string, args ...any) *musterv1.Error {
	return Coded(musterv1.Code_CODE_FULL, format, args...)
}

// Coded is Errorf with another code.
func Coded(code musterv1.Code, format string, args ...any) *musterv1.Error {
	err := musterv1.Errorf(code, format, args...)
	err.RetryAfterMs = soonestMs + rand.Uint64N(latestMs-soonestMs)
	return err
}
