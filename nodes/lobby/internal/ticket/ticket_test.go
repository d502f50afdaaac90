package ticket

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestACrowdAtTheDeskIsToldWhenToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			desk, start           = NewDesk(nil), time.Now()
			crowd                 sync.WaitGroup
			served, atOnce, later atomic.Int32
			inside                = make(chan struct{}, maxSubmitting)
		)
		for range 15_000 {
			crowd.Go(func() {
				leave, err := desk.takeTurn(t.Context())
				switch waited := time.Since(start); {
				case waited > maxLine:
					t.Errorf("waited for %v", waited)
				case err == nil:
					defer leave()
					select {
					case inside <- struct{}{}:
					default:
						t.Error("one too many is under way")
						return
					}
					time.Sleep(900 * time.Millisecond) // far slower than the line was told
					<-inside
					served.Add(1)
				case musterv1.CodeOf(err) != musterv1.Code_CODE_FULL || musterv1.Public(err).GetRetryAfterMs() == 0:
					t.Errorf("refused with %v", err)
				case waited == 0:
					atOnce.Add(1)
				default:
					later.Add(1)
				}
			})
		}
		crowd.Wait()
		if served.Load() != 6*maxSubmitting || atOnce.Load() == 0 || later.Load() == 0 {
			t.Errorf("%d were served, %d refused at once, and %d later", served.Load(), atOnce.Load(), later.Load())
		}
	})
}
