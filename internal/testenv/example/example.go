// Package example lets a runnable example use the test kits, which take a test.
package example

import (
	"context"
	"fmt"
	"os"
	"testing"
)

// T has the methods of a test that the kits call. A failure panics.
type T struct {
	testing.TB
	ctx      context.Context
	cancel   context.CancelFunc
	cleanups []func()
}

// Test stands in for the t of a test, until End.
func Test() *T {
	t := new(T)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// End runs the cleanups.
func (t *T) End() {
	t.cancel()
	for i := len(t.cleanups) - 1; i >= 0; i-- {
		t.cleanups[i]()
	}
}

// Helper does nothing.
func (*T) Helper() {}

// Failed is false, since a failure would have panicked.
func (*T) Failed() bool { return false }

// Context ends at End.
func (t *T) Context() context.Context { return t.ctx }

// Cleanup adds a step to End.
func (t *T) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Fatal panics.
func (*T) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Fatalf panics.
func (*T) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// Errorf panics.
func (t *T) Errorf(format string, args ...any) { t.Fatalf(format, args...) }

// TempDir is removed at End.
func (t *T) TempDir() string {
	dir, err := os.MkdirTemp("", "muster-example-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
