// Package pipeline turns tickets into matches: match functions propose at once, and an
// evaluator chooses. Muster's queues and the Open Match API both go through it.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

// Rank puts the highest score first and NaN last, and keeps the order of equals.
func Rank[P any](proposals []P, score func(P) float64) {
	slices.SortStableFunc(proposals, func(a, b P) int { return cmp.Compare(score(b), score(a)) })
}

// Disjoint keeps each proposal that claims nothing that an earlier kept one does. After
// Rank, that is the default evaluator.
func Disjoint[P any, K comparable](proposals []P, claims func(P) iter.Seq[K]) []P {
	var kept []P
	taken := map[K]bool{}
	free := func(p P) bool {
		for claim := range claims(p) {
			if taken[claim] {
				return false
			}
		}
		return true
	}
	for _, p := range proposals {
		if free(p) {
			kept = append(kept, p)
			for claim := range claims(p) {
				taken[claim] = true
			}
		}
	}
	return kept
}

// Errors of Call.
var (
	ErrOverran  = errors.New("it did not finish in time")
	ErrPanicked = errors.New("it panicked")
)

// Call runs f on a goroutine of its own and waits for it until ctx ends, whatever f does.
// What f returns after the deadline does not count.
func Call[R any](ctx context.Context, f func(context.Context) (R, error)) (R, error) {
	type outcome struct {
		result R
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("it ended its goroutine")}
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("%w: %v\n%s", ErrPanicked, cause, debug.Stack())
			}
			done <- o
		}()
		o.result, o.err = f(ctx)
	}()
	select {
	case o := <-done:
		// A remote function is told the deadline, and may react to it before ctx does.
		deadline, has := ctx.Deadline()
		if late := has && !time.Now().Before(deadline); !late && (o.err == nil || ctx.Err() == nil) {
			return o.result, o.err
		}
	case <-ctx.Done():
	}
	var none R
	return none, ErrOverran
}
