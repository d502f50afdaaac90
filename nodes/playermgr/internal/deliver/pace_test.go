package deliver

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABurstOfResultsTakesTurnsAndOneThatHangsMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPace(), time.Now()
		var burst sync.WaitGroup
		last := func(players int, d time.Duration) {
			burst.Go(func() {
				if err := p.run(t.Context(), players, func() error { time.Sleep(d); return nil }); err != nil {
					t.Error(err)
				}
			})
		}
		for range 5 * atOnce {
			last(2, 10*time.Millisecond)
		}
		if burst.Wait(); time.Since(began) != 100*time.Millisecond {
			t.Errorf("ten turns took %v", time.Since(began))
		}

		last(10*atOnce, time.Hour)
		synctest.Wait()
		began = time.Now()
		hurried, cancel := context.WithTimeout(t.Context(), maxHold/2)
		defer cancel()
		if err := p.run(hurried, 1, func() error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("one that could not wait got %v", err)
		}
		if err := p.run(t.Context(), 1, func() error { return nil }); err != nil || time.Since(began) != maxHold {
			t.Errorf("the next waited %v, and got %v", time.Since(began), err)
		}
		burst.Wait()
	})
}
