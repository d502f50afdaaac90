package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Generation returns the generation of the actor directory, as of some moment
// during the call. It is 0 until it is first raised.
func (m *Member) Generation(ctx context.Context) (generation uint64, err error) {
	err = m.use(ctx, func(ctx context.Context, s Session) error {
		generation, err = freshGeneration(ctx, s)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("read the directory generation: %w", err)
	}
	return generation, nil
}

// RaiseGeneration sets the generation to one more than the greater of itself and
// floor, and returns it. No two calls get the same number while the registry keeps
// its data. A call that fails may still have raised it.
func (m *Member) RaiseGeneration(ctx context.Context, floor uint64) (raised uint64, err error) {
	err = m.use(ctx, func(ctx context.Context, s Session) error {
		for {
			stored, err := freshGeneration(ctx, s)
			if err != nil {
				return err
			}
			if max(stored, floor) == math.MaxUint64 {
				return errors.New("no greater number exists")
			}
			raised = max(stored, floor) + 1
			if swapped, err := s.SwapGeneration(ctx, stored, raised); swapped || err != nil {
				return err
			}
		}
	})
	if err != nil {
		return 0, fmt.Errorf("raise the directory generation: %w", err)
	}
	return raised, nil
}

func freshGeneration(ctx context.Context, s Session) (uint64, error) {
	if err := s.Sync(ctx); err != nil {
		return 0, err
	}
	return s.Generation(ctx)
}
