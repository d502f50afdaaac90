package pipeline

import (
	"context"
	"errors"
	"testing"
	"time"
)

// unrung is a context whose deadline has passed before its timer has fired.
type unrung struct{ context.Context }

func (unrung) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestWhatAFunctionReturnsAfterItsDeadlineIsAnOverrun(t *testing.T) {
	for _, own := range []error{nil, errors.New("deadline exceeded")} {
		got, err := Call(unrung{t.Context()}, func(context.Context) (int, error) { return 1, own })
		if got != 0 || !errors.Is(err, ErrOverran) {
			t.Errorf("after the function's %v, got %d, %v", own, got, err)
		}
	}
}
